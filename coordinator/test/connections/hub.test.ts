/** What goes into the tables and out to slow clients. */
import { CLOSE } from '@sotto/shared/wire/frames';
import { expect, test } from 'vitest';
import { Rig, ROWS, split } from './rig.ts';

const mailbox = (fill) => new Uint8Array(256).fill(fill);
const hex = (fill) => Buffer.from(mailbox(fill)).toString('hex');

test("a client's uploads reach its own row and no other, even after it has left", async () => {
  const rig = new Rig();
  const [ada, bo] = [rig.join(), rig.join()];
  ada.send({ type: 'upload', tick: 1600, mailbox: mailbox(1) });
  for (const tick of [1600, 1601]) bo.send({ type: 'upload', tick, mailbox: mailbox(2) });
  expect((await rig.pass()).map((row) => [hex(1), hex(2)].indexOf(row))).toEqual([0, 1, -1, -1]);
  bo.leave();
  const cy = rig.join();
  bo.send({ type: 'upload', tick: 1602, mailbox: mailbox(2) });
  expect(await rig.pass()).not.toContain(hex(2));
  expect(await rig.pass()).not.toContain(hex(2));
  cy.send({ type: 'upload', tick: 1603, mailbox: mailbox(3) });
  expect((await rig.pass())[1]).toBe(hex(3));
});

test.each([
  [0, [true, false, false]],
  [1, [false, true, false]],
  [2, [false, false, false]],
])('an upload that is %d ticks late stands in these tables: %j', async (late, expected) => {
  const rig = new Rig();
  const ada = rig.join();
  const seen = [];
  for (let i = 0; i < 3; i++) {
    if (i === late) ada.send({ type: 'upload', tick: 1600, mailbox: mailbox(1) });
    seen.push((await rig.pass())[0] === hex(1));
  }
  expect(seen).toEqual(expected);
});

test('empty rows and missing tokens are fresh random bytes', async () => {
  const rig = new Rig();
  const ada = rig.join();
  ada.send({ type: 'token', round: 100, token: new Uint8Array(8).fill(1) });
  const rows = [];
  for (let i = 0; i < 34; i++) rows.push(...(await rig.pass()));
  expect(new Set(rows).size).toBe(34 * ROWS);
  expect(new Set(Buffer.from(rows.join(''), 'hex')).size).toBe(256);
  const tokens = ada.got('dial').flatMap((frame) => split(frame.tokens));
  expect(tokens[0]).toBe('01'.repeat(8));
  expect(new Set(tokens).size).toBe(3 * ROWS);
});

test('a slow reader loses answers but not dial tables, and one that never reads is cut off', async () => {
  const rig = new Rig();
  const [slow, other] = [rig.join(), rig.join()];
  slow.queuedBytes = 20_000;
  await rig.pass(5);
  slow.queuedBytes = 0;
  await rig.pass();
  expect(slow.got('answer').map(({ beat }) => beat.tick)).toEqual([1605]);
  expect(slow.got('dial')).toHaveLength(1);
  slow.queuedBytes = 5 * 2 ** 20;
  await rig.pass();
  expect(slow.closed).toMatchObject({ code: CLOSE.tooSlow });
  expect(other.got('answer')).toHaveLength(7);
});

test('15 s of silence ends a connection, before or after auth', async () => {
  const rig = new Rig();
  const clients = [rig.connect(), rig.join()];
  await rig.pass(125);
  expect(clients.map(({ closed }) => closed)).toEqual([undefined, undefined]);
  await rig.pass();
  expect(clients.map(({ closed }) => closed?.code)).toEqual([CLOSE.tooSlow, CLOSE.tooSlow]);
});

test('whoever finds no row waits until the table has grown, and may send nothing meanwhile', async () => {
  const rig = new Rig();
  const [patient, hasty] = Array.from({ length: ROWS + 2 }, () => rig.join()).slice(ROWS);
  expect(patient.frames.map(({ type }) => type)).toEqual(['hello', 'waiting']);
  hasty.send({ type: 'upload', tick: 1600, mailbox: mailbox(1) });
  expect(hasty.closed).toEqual({
    code: CLOSE.badFrame,
    reason: expect.stringContaining('before the welcome'),
  });
  await rig.pass(5 * 16);
  expect(patient.got('welcome')).toMatchObject([{ plan: { rows: 8, queryRows: 8 } }]);
});

test('uploads that come early each stand in their own tick', async () => {
  const rig = new Rig();
  const ada = rig.join();
  const upload = (fill) => ada.send({ type: 'upload', tick: 1600 + fill, mailbox: mailbox(fill) });
  for (const fill of [0, 1, 2]) upload(fill);
  for (let fill = 0; fill < 8; fill++) {
    expect((await rig.pass())[0]).toBe(hex(fill));
    upload(fill + 3);
  }
});
