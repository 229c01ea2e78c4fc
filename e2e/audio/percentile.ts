// Percentiles of measurements.

/**
 * The least of `values` that at least `percent` of them don't exceed (the nearest-rank method). It is always
 * a value that was measured, so a small sample's tail is not smoothed away.
 */
export function percentile(values: readonly number[], percent: number): number {
  if (!(percent >= 0 && percent <= 100))
    throw new RangeError(`A percentile is from 0 to 100, not ${percent}`);
  if (values.some(Number.isNaN)) throw new RangeError('A measurement is NaN');
  const rank = Math.max(1, Math.ceil((percent * values.length) / 100));
  const value = values.toSorted((a, b) => a - b)[rank - 1];
  if (value === undefined) throw new RangeError('A percentile needs at least one measurement');
  return value;
}
