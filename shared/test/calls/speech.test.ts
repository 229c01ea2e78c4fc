/** How much speech a mailbox holds, and which packets go into it. */
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { open, seal, speechFormat } from '../../src/calls/mailbox.ts';
import { SpeechQueue } from '../../src/calls/speech-queue.ts';
import { PROFILES } from '../../src/plan.ts';

test.each([
  [PROFILES.talk, { packetMs: 20, packetsPerTick: 6, packetBytes: 37, bitsPerSecond: 14_800 }],
  [PROFILES.crowd, { packetMs: 60, packetsPerTick: 4, packetBytes: 56 }],
  [
    { tickMs: 60, mailboxBytes: 2048 },
    { packetMs: 20, bitsPerSecond: 32_000 },
  ],
  [
    { tickMs: 80, mailboxBytes: 96 },
    { packetMs: 40, packetBytes: 33 },
  ],
  [
    { tickMs: 120, mailboxBytes: 120 },
    { packetMs: 60, bitsPerSecond: 6000 },
  ],
])('the format for %o', (profile, format) => {
  expect(speechFormat(profile)).toMatchObject(format);
});

test('there is no format under 6 kbit/s', () => {
  expect(speechFormat({ tickMs: 120, mailboxBytes: 119 })).toBeUndefined();
  expect(speechFormat({ tickMs: 480, mailboxBytes: 96 })).toBeUndefined();
});

test('a full tick of any format fits its mailbox', () => {
  const key = new Uint8Array(32);
  const property = fc.property(
    fc.integer({ min: 3, max: 120 }),
    fc.integer({ min: 96, max: 2048 }),
    (steps, mailboxBytes) => {
      const format = speechFormat({ tickMs: 20 * steps, mailboxBytes });
      fc.pre(format !== undefined);
      const packets = Array(format.packetsPerTick).fill(new Uint8Array(format.packetBytes).fill(5));
      const content = {
        kind: 'speech',
        leaving: false,
        muted: false,
        held: [1, 2, 3, 4],
        sequence: 65_535,
        packets,
      };
      expect(open(key, 1, seal(key, 1, content, mailboxBytes))).toEqual(content);
    },
  );
  fc.assert(property, { seed: 4 });
});

const FORMAT = speechFormat(PROFILES.talk);

function queueOf(count) {
  const queue = new SpeechQueue();
  for (let i = 0; i < count; i++) queue.push(Uint8Array.of(i));
  return queue;
}

test.each([
  [2, [0, 1], []],
  [8, [0, 1, 2, 3, 4, 5], [6, 7]],
  [20, [13, 14, 15, 16, 17, 18], [19]],
])('of %d packets the queue sends %j, then %j, numbered without a gap', (count, ...expected) => {
  const queue = queueOf(count);
  const taken = [queue.take(FORMAT), queue.take(FORMAT)];
  expect(taken.map(({ packets }) => packets.map(([id]) => id))).toEqual(expected);
  expect(taken[1].sequence).toBe((taken[0].sequence + expected[0].length) % 65_536);
});

test('an oversized packet keeps its place, empty', () => {
  const queue = queueOf(1);
  queue.push(new Uint8Array(38));
  queue.push(new Uint8Array(37));
  expect(queue.take(FORMAT).packets.map(({ length }) => length)).toEqual([1, 0, 37]);
});
