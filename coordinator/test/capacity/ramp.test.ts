import { PROFILES } from '@sotto/shared/plan';
import { expect, test } from 'vitest';
import { Ramp } from '../../src/capacity/ramp.ts';

/** Everyone who may come does. The round's long tick takes `msPerUser`, and the others a third of that. */
function rush(ramp, modelled, msPerUser) {
  let users = 0;
  for (let tick = 0; tick < 2000; tick++) {
    users = Math.max(users, Math.min(modelled, ramp.limit(modelled)));
    ramp.observe(users, (users * msPerUser) / (tick % 16 ? 3 : 1));
  }
  return users;
}

test('a rush stops while the long tick is still in time, however much the model promises', () => {
  const users = rush(new Ramp(PROFILES.talk), 1500, 0.08);
  expect(users * 0.08).toBeGreaterThan(60);
  expect(users * 0.08).toBeLessThan(70);
});

test("a machine that keeps up reaches the model's figure", () => {
  expect(rush(new Ramp(PROFILES.talk), 1500, 0.03)).toBe(1500);
});

test('a machine that has slowed takes no more than it has', () => {
  const ramp = new Ramp(PROFILES.talk);
  rush(ramp, 1500, 0.03);
  for (let tick = 0; tick < 80; tick++) ramp.observe(1000, 100);
  expect(ramp.limit(1500)).toBeCloseTo(1000, -1);
});
