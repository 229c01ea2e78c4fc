/** What one object server needs for the paper's workload (Popcorn, section 2.5.1), from the measured passes. */
import { CHUNK_MS, LEAD_COLUMNS } from '@sotto/shared/video/catalogue';
import { SLOT_MS, tiersOf } from '@sotto/shared/video/pyramid';
import { CHUNK_BYTES, TITLES } from './video-pass.ts';

const FILM_SECONDS = 90 * 60;
/** A second at 4 Mbit/s. */
export const FULL_CHUNK_BYTES = 500_000;
const SLOTS_PER_SECOND = 1000 / SLOT_MS;

export interface Provision {
  readonly cores: number;
  readonly readBitsPerSecond: number;
}

/** Between the measured batches it is a straight line, and beyond the last it grows in proportion. */
function passSeconds(measured: ReadonlyMap<number, number>, viewers: number): number {
  let [lower, lowerSeconds] = [0, 0];
  for (const [upper, upperSeconds] of measured) {
    if (viewers <= upper)
      return lowerSeconds + ((upperSeconds - lowerSeconds) * (viewers - lower)) / (upper - lower);
    [lower, lowerSeconds] = [upper, upperSeconds];
  }
  return (lowerSeconds * viewers) / lower;
}

/** `viewers` are watching at once, having arrived at random. A tier needs a pass in each slot in which it has anyone. */
export function provision(measured: ReadonlyMap<number, number>, viewers: number): Provision {
  const arrivalsPerSlot = viewers / FILM_SECONDS / SLOTS_PER_SECOND;
  let [passes, seconds] = [0, 0];
  for (const { length } of tiersOf((FILM_SECONDS * 1000) / CHUNK_MS + LEAD_COLUMNS)) {
    const mean = arrivalsPerSlot * length;
    const occupied = 1 - Math.exp(-mean);
    passes += occupied;
    seconds += occupied * passSeconds(measured, mean / occupied);
  }
  return {
    cores: seconds * (FULL_CHUNK_BYTES / CHUNK_BYTES) * SLOTS_PER_SECOND,
    readBitsPerSecond: passes * TITLES * FULL_CHUNK_BYTES * 8 * SLOTS_PER_SECOND,
  };
}
