import { expect, test } from 'vitest';
import { BatchCode, COPIES, stripeRowsFor } from '../../src/reads/batch-code.ts';

/** Draws distinct rows below `rows`, the same in every run. */
function drawer(rows: number) {
  let state = 1;
  return (count: number) => {
    const drawn = new Set<number>();
    while (drawn.size < count) {
      state = (state * 48_271) % (2 ** 31 - 1);
      drawn.add(state % rows);
    }
    return [...drawn];
  };
}

const bucketsOf = (code: BatchCode, row: number) =>
  Array.from({ length: COPIES }, (_, copy) => code.bucketOf(row, copy));
const kept = (code: BatchCode, rows: number[]) =>
  new Set(code.place(rows).filter((row) => row !== undefined));

test('every place in every bucket belongs to exactly one row', () => {
  const code = new BatchCode(7);
  const places = Array.from({ length: 700 }, (_, row) =>
    bucketsOf(code, row).map((bucket) => bucket * 100 + code.positionOf(row)),
  );
  expect(places.flat().sort((a, b) => a - b)).toEqual(Array.from({ length: 2100 }, (_, place) => place));
});

test('the places are fixed, as clients and servers must agree on them', () => {
  const code = new BatchCode(stripeRowsFor(64));
  expect(
    [0, 1000, 2 ** 24 - 1].map((row) => [code.positionOf(row), ...bucketsOf(code, row)]),
  ).toMatchInlineSnapshot(`
    [
      [
        0,
        27,
        34,
        63,
      ],
      [
        35,
        11,
        51,
        68,
      ],
      [
        599186,
        11,
        36,
        57,
      ],
    ]
  `);
});

test('it leaves a row out only if no arrangement holds it beside the more urgent ones', () => {
  const code = new BatchCode(2);
  const fits = ([row, ...rest]: number[], used: number[] = []): boolean =>
    row === undefined ||
    bucketsOf(code, row).some((bucket) => !used.includes(bucket) && fits(rest, [...used, bucket]));
  const draw = drawer(1000);
  let earlyLosses = 0;
  for (let trial = 0; trial < 1000; trial++) {
    const rows = draw(7);
    const best: number[] = [];
    for (const row of rows) if (fits([...best, row])) best.push(row);
    expect(kept(code, rows)).toEqual(new Set(best));
    expect(code.place(rows).every((row, at) => row === undefined || bucketsOf(code, row).includes(at))).toBe(
      true,
    );
    if (!best.includes(rows[5] as number)) earlyLosses++;
  }
  expect(earlyLosses).toBeGreaterThan(0);
});

test.for([3, 4, 16, 64])('fewer than 1 in 1,000 full batches of %i lose a row', (reads) => {
  const code = new BatchCode(stripeRowsFor(reads));
  const draw = drawer(2 ** 18);
  let short = 0;
  for (let trial = 0; trial < 5000; trial++) if (kept(code, draw(reads)).size < reads) short++;
  expect(short).toBeLessThan(5);
});

test('runs and strides of rows fit', () => {
  const code = new BatchCode(stripeRowsFor(64));
  for (const stride of [1, 2, 16, 27, 28, 29, 84, 4096]) {
    const rows = Array.from({ length: 64 }, (_, index) => 5 + index * stride);
    expect(kept(code, rows)).toEqual(new Set(rows));
  }
});
