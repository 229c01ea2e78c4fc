import fc from 'fast-check';
import { expect, test } from 'vitest';
import { AnswerEncoder } from '../../src/wire/answer-encoder.ts';
import { serverFrames } from '../../src/wire/codec.ts';

test('an encoder that is used again and again gives the bytes that the codec does', () => {
  const commons = [
    new Uint8Array(),
    new Uint8Array(8).fill(1),
    new Uint8Array(8).fill(2),
    new Uint8Array(16),
  ];
  const tick = fc.integer({ min: 0, max: 2 ** 48 - 1 });
  const ms = fc.integer({ min: -100_000, max: 100_000 });
  const channel = fc.record({
    tag: fc.integer({ min: 0, max: 2 ** 32 - 1 }),
    own: fc.uint8Array({ minLength: 4, maxLength: 4 }),
  });
  const answers = fc.record({
    type: fc.constant('answer'),
    beat: fc.record({ tick, ageMs: ms, uploadTick: tick, slackMs: ms }),
    channels: fc.array(channel, { maxLength: 2 }),
    common: fc.constantFrom(...commons),
  });
  const encoder = new AnswerEncoder();
  fc.assert(
    fc.property(answers, (answer) => {
      expect(encoder.encode(answer)).toEqual(serverFrames.encode(answer));
    }),
    { numRuns: 1000 },
  );
});
