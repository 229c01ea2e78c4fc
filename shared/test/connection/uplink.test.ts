/** What is staged changes the content of frames, and nothing else about them. */
import { expect, test } from 'vitest';
import { Uplink } from '../../src/connection/uplink.ts';
import { PROFILES } from '../../src/plan.ts';

const plan = { ...PROFILES.talk, rows: 64, queryRows: 128 };
const SIZES = { mailbox: 256, token: 8, key: 24_576, selector: 512 };
/** The ticks that carry round 10's query. */
const TICKS = Array.from({ length: 16 }, (_, i) => 149 + i);
const payload = (frame) => frame.mailbox ?? frame.token ?? frame.piece ?? frame.selector;
const shape = (frames) =>
  JSON.stringify(frames, (_key, value) => (value instanceof Uint8Array ? value.length : value));

function run(kinds, { ticks = TICKS, extraBytes = 0, offset = 0 } = {}) {
  const uplink = new Uplink();
  const sent = ticks.map((tick) => {
    for (const kind of kinds) {
      const at = (kind === 'mailbox' ? tick : 10) + offset;
      uplink.stage({ kind, at, bytes: new Uint8Array(SIZES[kind] + extraBytes).fill(1) });
    }
    return uplink.frames(plan, tick);
  });
  const frames = sent.flatMap((out) => out.frames);
  const staged = frames.filter((frame) => payload(frame).every((byte) => byte === 1));
  return { frames, staged, spoiled: sent.flatMap((out) => out.spoiled ?? []) };
}

const ALL = Object.keys(SIZES);

test('the frames are the same with and without staged content', () => {
  const [idle, busy] = [run([]), run(ALL)];
  expect(shape(idle.frames)).toBe(shape(busy.frames));
  expect(busy.staged).toHaveLength(16 + 16 + 1 + 1);
  expect(new Set(idle.frames.map((frame) => payload(frame).slice(0, 8).join())).size).toBe(34);
});

test.each([{ extraBytes: 1 }, { offset: -1 }])(
  'content of the wrong size or time is replaced: %o',
  (wrong) => {
    const { frames, staged } = run(ALL, wrong);
    expect(staged).toEqual([]);
    expect(shape(frames)).toBe(shape(run([]).frames));
  },
);

test('a query with a random part is reported', () => {
  expect([ALL, ['key'], ['selector']].map((kinds) => run(kinds).spoiled)).toEqual([[], [10], [10]]);
});

test('the key catches up after skipped ticks', () => {
  const pieces = run(ALL, { ticks: [152, 164] }).frames.filter(({ type }) => type === 'key');
  expect(pieces.map(({ offset, piece }) => [offset, piece.length])).toEqual([
    [0, 6144],
    [6144, 18_432],
  ]);
});
