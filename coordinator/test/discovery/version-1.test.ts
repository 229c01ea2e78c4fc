/** What the first release with contact discovery stored and sent must open for good. Never make the fixture anew. */
import { readFileSync } from 'node:fs';
import { Finder } from '@sotto/shared/discovery/finder';
import { piecesOf } from '@sotto/shared/discovery/pieces';
import { addressOfMatch, findCard } from '@sotto/shared/messages/cards';
import { expect, onTestFinished, test } from 'vitest';
import { PrfWorker } from '../../src/discovery/prf-worker.ts';

const fixture = JSON.parse(readFileSync(new URL('version-1.json', import.meta.url), 'utf8'));
const hex = (bytes) => Buffer.from(bytes).toString('hex');
const unhex = (text) => Uint8Array.from(Buffer.from(text, 'hex'));

/** Its server plays the fixture's replies. */
function finderOn(stored, sent = []) {
  const replies = ['', ...fixture.replies];
  function connect(listener) {
    const reply = () => queueMicrotask(() => listener.frame(...piecesOf(unhex(replies.shift()))));
    reply();
    return { send: (frame) => reply(sent.push(hex(frame.subarray(4)))), close: () => undefined };
  }
  return new Finder({
    host: { connect, setTimer: () => () => undefined },
    store: { read: async (name) => unhex(stored[name]), write: async () => undefined },
    ticket: async () => 'ticket',
  });
}

test('a stored filter is brought up to date, and a stored value opens its card', async () => {
  const sent = [];
  const { matches, spent, quota } = await finderOn(fixture.stored, sent).check(fixture.book);
  expect([sent, spent, quota]).toEqual([fixture.requests, 0, { left: 100, most: 16_384, perDay: 200 }]);
  expect(matches.map(({ identifier }) => identifier)).toEqual(['ada@example.org', 'zoë@example.org']);
  const [ada, zoe] = matches.map(({ cardSecret }) =>
    findCard(addressOfMatch(cardSecret), unhex(fixture.card)),
  );
  expect([ada.name, zoe]).toEqual(['Ada', undefined]);
});

test('records of another version are refused', async () => {
  const values = `02${fixture.stored.values.slice(2)}`;
  await expect(finderOn({ ...fixture.stored, values }).check(fixture.book)).rejects.toThrow(
    'format 2, not 1',
  );
});

test("a seed gives the values that are in servers' databases", async () => {
  const worker = new PrfWorker();
  onTestFinished(() => worker.close());
  for (const [epoch, [suite, value]] of Object.entries(fixture.adaBySuite).entries())
    expect(
      (await worker.evaluate({ epoch, suite, seed: unhex(fixture.seed) }, ['ada@example.org'])).map(hex),
    ).toEqual([value]);
});
