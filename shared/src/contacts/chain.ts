/** A hash chain that steps once a day. Whoever holds today's link can't work out yesterday's. */
import { derive } from '../keys.ts';

export const DAY_MS = 86_400_000;

/** A day's key is kept this long after the day, since a round may be that far behind another device's. */
export const KEY_GRACE_MS = 600_000;

export interface Chain {
  /** Days since the Unix epoch. */
  readonly day: number;
  readonly key: Uint8Array;
}

export const dayOf = (timeMs: number): number => Math.floor(timeMs / DAY_MS);

/** The chain as of `day`. A chain that is already past it stays as it is. */
export function advance(chain: Chain, day: number): Chain {
  if (chain.day >= day) return chain;
  let { key } = chain;
  for (let at = chain.day; at < day; at++) key = derive(key, 'next day');
  return { day, key };
}

/** The key for a moment, unless the chain starts after it or that day is erased. */
export function keyAt(chain: Chain, timeMs: number): Uint8Array | undefined {
  const day = dayOf(timeMs);
  return day < chain.day ? undefined : advance(chain, day).key;
}
