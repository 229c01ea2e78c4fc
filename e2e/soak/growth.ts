/** Whether a series of memory readings is flat. */
import { percentile } from '../audio/percentile.ts';

export interface Growth {
  /** The medians of the middle and the last third. The first third is for caches and heaps to fill. */
  readonly middle: number;
  readonly last: number;
  /** How far the second lies above the first, as a share of it. */
  readonly share: number;
}

export function growthOf(readings: readonly number[]): Growth {
  const third = Math.floor(readings.length / 3);
  if (third === 0) throw new RangeError(`${readings.length} readings are too few to show growth`);
  const middle = percentile(readings.slice(-2 * third, -third), 50);
  const last = percentile(readings.slice(-third), 50);
  return { middle, last, share: last / middle - 1 };
}
