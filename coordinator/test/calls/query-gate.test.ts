import { PROFILES } from '@sotto/shared/plan';
import { expect, test } from 'vitest';
import { QueryGate } from '../../src/calls/query-gate.ts';

/** How many of the crowd's queries each tick took in. */
function intake(clients, bytes) {
  const gate = new QueryGate(PROFILES.talk);
  const installed = [];
  for (let client = 0; client < clients; client++) gate.pass(client, bytes, () => installed.push(client));
  const totals = [installed.length];
  while (installed.length < clients && totals.length < 100) {
    gate.open();
    totals.push(installed.length);
  }
  expect(installed).toEqual([...Array(clients).keys()]);
  return totals.map((total, tick) => total - (totals[tick - 1] ?? 0));
}

test('a few go at once, a crowd over some ticks, and any crowd within half a round', () => {
  expect(intake(300, 30_000)).toEqual([300]);
  expect(intake(1000, 30_000)).toEqual([400, 400, 200]);
  expect(intake(30_000, 30_000).length).toBeLessThanOrEqual(1 + PROFILES.talk.roundTicks / 2);
});

test("a client's queries keep their order, and go with the client", () => {
  const gate = new QueryGate(PROFILES.talk);
  const installed = [];
  const pass = (client, name) => gate.pass(client, 2 ** 30, () => installed.push(name));
  expect([pass('a', 'a1'), pass('b', 'b1'), pass('c', 'c1'), pass('b', 'b2')]).toEqual([
    true,
    false,
    false,
    false,
  ]);
  gate.forget('c');
  for (let tick = 0; tick < 3; tick++) gate.open();
  expect(installed).toEqual(['a1', 'b1', 'b2']);
});
