/** The Double Ratchet, under any order of writing and reading. */
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { randomBytes } from '../../src/bytes.ts';
import { decrypt, encrypt, RATCHET_OVERHEAD, startRatchet } from '../../src/messages/ratchet.ts';

function pair(secret = randomBytes(32)) {
  return [true, false].map((leads) => ({ ratchet: startRatchet(secret, leads) }));
}

function write(side, byte) {
  const [ratchet, piece] = encrypt(side.ratchet, Uint8Array.of(byte));
  side.ratchet = ratchet;
  return piece;
}

function read(side, piece) {
  const [ratchet = side.ratchet, plain] = decrypt(side.ratchet, piece) ?? [];
  side.ratchet = ratchet;
  return plain?.[0];
}

test('either side can write first, or both at once, and each piece opens once', () => {
  const steps = fc.array(fc.tuple(fc.nat(1), fc.boolean()), { minLength: 16, maxLength: 24 });
  const property = fc.property(steps, (run) => {
    const sides = pair();
    const coming = [[], []];
    for (const [index, [who, writes]] of run.entries()) {
      if (writes) coming[1 - who].push([index, write(sides[who], index)]);
      else if (coming[who].length > 0) {
        const [byte, piece] = coming[who].shift();
        expect(piece).toHaveLength(1 + RATCHET_OVERHEAD);
        expect([read(sides[who], piece), read(sides[who], piece)]).toEqual([byte, undefined]);
      }
    }
  });
  fc.assert(property, { seed: 1, numRuns: 12 });
});

test('a piece that is changed, cut, early, reflected or from another pair does not open, and harms nothing', () => {
  const [ada, bo] = pair();
  const [first, second] = [write(ada, 1), write(ada, 2)];
  const changed = [0, 31, 32, 48].map((at) => first.with(at, first[at] ^ 0x80));
  const wrong = [...changed, first.subarray(0, 48), first.subarray(0, 5), new Uint8Array(49), second];
  for (const piece of [...wrong, write(pair()[0], 1)]) expect(read(bo, piece)).toBeUndefined();
  expect([read(ada, first), read(bo, first), read(bo, second)]).toEqual([undefined, 1, 2]);
});

test('a stolen state opens what comes next, and nothing once both sides have answered', () => {
  const [ada, bo] = pair();
  const thief = { ...bo };
  const stolen = [1, 2, 3].map((byte) => {
    const piece = write(ada, byte);
    expect([read(bo, piece), read(ada, write(bo, 0))]).toEqual([byte, 0]);
    return read(thief, piece);
  });
  expect(stolen).toEqual([1, undefined, undefined]);
});
