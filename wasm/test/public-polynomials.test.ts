/**
 * Checks the known answers for the public polynomials against Node's SHAKE-256 and the rule in
 * docs/matrix-pir.md. workers/test checks the C++ against the same file.
 */

import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';

const MODULUS = 0x1ffffe0001;
const DEGREE = 2048;

const vectors = readFileSync(new URL('../../shared/native/public_polynomials.txt', import.meta.url), 'utf8')
  .split('\n')
  .filter((line) => /^\d/.test(line))
  .map((line) => line.split(' ').map(Number) as [kind: number, index: number, ...expected: number[]]);

function expand(kind: number, index: number): { coefficients: number[]; rejected: number } {
  const suffix = Buffer.of(kind, 0, 0, 0, 0);
  suffix.writeUInt32LE(index, 1);
  const stream = createHash('shake256', { outputLength: 10 * DEGREE })
    .update('sotto/matrix-pir/v1/public-polynomial')
    .update(suffix)
    .digest();
  const coefficients: number[] = [];
  let taken = 0;
  while (coefficients.length < DEGREE) {
    const candidate = stream.readUIntLE(5 * taken++, 5) % 2 ** 37;
    if (candidate < MODULUS) coefficients.push(candidate);
  }
  return { coefficients, rejected: taken - DEGREE };
}

it.each(vectors)('has the right answer for kind %i, index %i', (kind, index, ...expected) => {
  const { coefficients } = expand(kind, index);
  const checksum = coefficients.reduce((sum, coefficient) => (31 * sum + coefficient) % MODULUS);
  expect([coefficients[0], coefficients.at(-1), checksum]).toEqual(expected);
});

it('includes a polynomial whose expansion rejects a candidate', () => {
  expect(vectors.some(([kind, index]) => expand(kind, index).rejected > 0)).toBe(true);
});
