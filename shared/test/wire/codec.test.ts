/** The codec against vectors that were written from the format, and against arbitrary bytes. */
import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { pack, randomBytes, u8, u48 } from '../../src/bytes.ts';
import { clientFrames, serverFrames } from '../../src/wire/codec.ts';

const codecs = { client: clientFrames, server: serverFrames };
const unhex = (text) => Uint8Array.from(Buffer.from(text.replaceAll(' ', ''), 'hex'));
const { valid, invalid } = JSON.parse(
  readFileSync(new URL('vectors.json', import.meta.url), 'utf8'),
  (_key, value) => (value?.hex === undefined ? value : unhex(value.hex)),
);

test.each(valid)('reads and writes $frame.type', ({ from, bytes, frame }) => {
  expect(codecs[from].decode(unhex(bytes))).toEqual(frame);
  expect(codecs[from].encode(frame)).toEqual(unhex(bytes));
});

test.each(invalid)('refuses from a $from: $why', ({ from, bytes, error }) => {
  expect(() => codecs[from].decode(unhex(bytes))).toThrow(expect.objectContaining({ name: error }));
});

test('any bytes give a frame that survives a round trip, or a typed error', () => {
  const edits = fc.array(fc.tuple(fc.nat(), fc.nat(255)), { maxLength: 12 });
  const mutated = fc.tuple(fc.constantFrom(...valid), edits).map(([{ bytes }, changes]) => {
    const out = unhex(bytes);
    for (const [at, value] of changes) out[at % out.length] = value;
    return out;
  });
  const decoded = new Set();
  const property = fc.property(fc.oneof(mutated, fc.uint8Array({ maxLength: 140 })), (bytes) => {
    for (const codec of [clientFrames, serverFrames]) {
      let frame = null;
      try {
        frame = codec.decode(bytes);
      } catch (error) {
        expect(['FormatError', 'PlanError']).toContain(error.name);
        continue;
      }
      decoded.add(frame.type);
      expect(codec.decode(codec.encode(frame))).toEqual(frame);
    }
  });
  fc.assert(property, { seed: 1, numRuns: 3000 });
  expect(decoded.size).toBe(valid.length);
});

test("a beat's times are rounded and clamped to their fields", () => {
  const through = (ageMs, slackMs) =>
    serverFrames.decode(
      serverFrames.encode({ type: 'beat', beat: { tick: 1, uploadTick: 1, ageMs, slackMs } }),
    ).beat;
  expect(through(-3, -1e6)).toMatchObject({ ageMs: 0, slackMs: -32_768 });
  expect(through(1e6, 1e6)).toMatchObject({ ageMs: 65_535, slackMs: 32_767 });
  expect(through(1.6, -1.6)).toMatchObject({ ageMs: 2, slackMs: -2 });
});

test.each([u8(256), u8(-1), u8(0.5), u8(Number.NaN), u48(2 ** 48)])(
  '%d is not packed in %d bytes',
  (...field) => {
    expect(() => pack([field])).toThrow(RangeError);
  },
);

test('random bytes go on past the most that one draw gives', () => {
  expect(randomBytes(70_000).slice(-32)).not.toEqual(new Uint8Array(32));
});
