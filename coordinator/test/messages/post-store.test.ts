/** What the server keeps of messages, on a real database. */
import { randomBytes } from '@sotto/shared/bytes';
import { CARD_BYTES, KNOCK_BYTES, LABEL_BYTES, ROW_TUPLES, TUPLE_BYTES } from '@sotto/shared/messages/plan';
import { chunks } from '@sotto/shared/wire/formats';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { PostStore } from '../../src/messages/post-store.ts';
import { openDatabase } from '../../src/storage/database.ts';
import { localJournal } from '../../src/storage/journal.ts';
import { scratch } from '../support.ts';
import { hex, labelsIn } from './post-client.ts';

function storage(maxSlots) {
  const database = openDatabase(scratch());
  onTestFinished(() => database.close());
  const open = () =>
    new PostStore({ database, journal: localJournal, maxSlots, now: () => 0, deposited: () => undefined });
  return { database, open };
}

const keyOf = (account) => new Uint8Array(32).fill(account);

test('however much an account sends, it has one row, one knock and one card, and the file stops growing', async () => {
  const { database, open } = storage(1);
  const store = open();
  const { slot } = await store.enter(keyOf(1), 0);
  expect(await store.enter(keyOf(2), 0)).toBeUndefined();
  const pages = [];
  for (let timeMs = 1; timeMs <= 600; timeMs++) {
    await store.add('deposit', [{ slot, timeMs, bytes: randomBytes(TUPLE_BYTES) }]);
    await store.add('knock', [{ slot, timeMs, bytes: randomBytes(KNOCK_BYTES) }]);
    await store.claim(slot, randomBytes(CARD_BYTES));
    pages.push(database.pragma('page_count', { simple: true }));
  }
  const count = (table) => database.prepare(`SELECT count(*) FROM ${table}`).pluck().get();
  expect(['slots', 'tuples', 'knocks', 'cards'].map(count)).toEqual([1, ROW_TUPLES, 1, 1]);
  expect(pages.at(-1)).toBe(pages[100]);
});

test("through deposits, expiry, deletion and restarts, each row has its owner's last tuples and no others", async () => {
  const { open } = storage(4);
  const deeds = fc.constantFrom('deposit', 'deposit', 'deposit', 'erase', 'expire', 'restart');
  const steps = fc.array(fc.tuple(deeds, fc.nat(3), fc.nat(20)), { minLength: 20, maxLength: 40 });
  const model = new Map();
  const dropped = new Set();
  const bodyOf = (tuple) => hex(tuple.subarray(LABEL_BYTES));
  let [store, timeMs] = [open(), 100];

  function keep(held, kept) {
    for (const { bytes } of held.tuples)
      if (!kept.some((one) => one.bytes === bytes)) dropped.add(bodyOf(bytes));
    held.tuples = kept;
  }
  async function deposit(account, count) {
    const { slot } = await store.enter(keyOf(account), 0);
    const held = model.get(account) ?? { slot, tuples: [] };
    model.set(account, held);
    for (let i = 0; i < count; i++) {
      const entry = { slot, timeMs: ++timeMs, bytes: randomBytes(TUPLE_BYTES) };
      await store.add('deposit', [entry]);
      keep(held, [...held.tuples, entry].slice(-ROW_TUPLES));
    }
  }
  async function erase(account) {
    const held = model.get(account);
    await store.erase(keyOf(account));
    model.delete(account);
    if (!held) return;
    keep(held, []);
    // One that was on its way is not kept for the slot's next holder.
    await store.add('deposit', [{ slot: held.slot, timeMs, bytes: randomBytes(TUPLE_BYTES) }]);
  }
  async function expire(cutoffMs) {
    await store.expire(cutoffMs);
    for (const held of model.values())
      keep(
        held,
        held.tuples.filter((entry) => entry.timeMs >= cutoffMs),
      );
  }

  const property = fc.asyncProperty(steps, async (run) => {
    for (const [deed, account, amount] of run) {
      if (deed === 'deposit') await deposit(account, amount);
      else if (deed === 'erase') await erase(account);
      else if (deed === 'expire') await expire(timeMs - 2 * amount);
      else store = open();
      for (const { slot, tuples } of model.values()) {
        const bodies = chunks(store.backlog.copy(slot, 1), TUPLE_BYTES).map(bodyOf);
        expect(tuples.filter(({ bytes }) => !bodies.includes(bodyOf(bytes)))).toEqual([]);
        expect(bodies.filter((body) => dropped.has(body) || /^0+$/.test(body))).toEqual([]);
        expect(labelsIn({ labels: store.backlog.labels(slot) })).toEqual(
          tuples.map(({ bytes }) => hex(bytes.subarray(0, LABEL_BYTES))),
        );
      }
    }
  });
  await fc.assert(property, { seed: 1, numRuns: 10, endOnFailure: true });
  expect(dropped.size).toBeGreaterThan(200);
});
