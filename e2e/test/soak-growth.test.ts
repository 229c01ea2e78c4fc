import { expect, test } from 'vitest';
import { growthOf } from '../soak/growth.ts';

const readings = (at) => Array.from({ length: 30 }, (_, lap) => at(lap));

test('warming up and a passing peak are not growth', () => {
  const warming = readings((lap) => (lap === 27 ? 900 : Math.min(200, 100 + 12 * lap)));
  expect(growthOf(warming)).toEqual({ middle: 200, last: 200, share: 0 });
});

test('a steady leak is', () => {
  expect(growthOf(readings((lap) => 200 + 2 * lap)).share).toBeCloseTo(0.087, 2);
});

test('two readings are refused', () => {
  expect(() => growthOf([1, 2])).toThrow('too few');
});
