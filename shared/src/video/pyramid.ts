/**
 * The pyramid (Popcorn, section 2.3.3): which column a viewer asks for, and when.
 *
 * Time is cut into slots on the wall clock, and a viewer asks for one column in each, which is twice the playing
 * rate. The columns are grouped into tiers that double in length. A tier is a carousel: in any slot, everyone who is
 * in it asks for the same column, so one pass serves them all. A viewer boards at once, wherever the carousel
 * stands, and stays for one turn. Since a tier is shorter than all before it, it is whole before it must play.
 */
import { CHUNK_MS } from './catalogue.ts';

export const SLOT_MS = CHUNK_MS / 2;
/** A tier is this much shorter than all before it. It is then whole three seconds before it must play. */
const SLACK_COLUMNS = 6;

export interface Tier {
  readonly first: number;
  readonly length: number;
}

export const slotAt = (timeMs: number): number => Math.floor(timeMs / SLOT_MS);

/**
 * The tiers of a download, in order. One that starts late takes column 0 first, for the stream's header. Its tiers
 * start short again, and lie on the same grid, so that they often show the same column as everyone else's.
 */
export function tiersOf(columns: number, fromColumn = 0): Tier[] {
  const tiers: Tier[] = fromColumn > 0 ? [{ first: 0, length: 1 }] : [];
  for (let first = fromColumn; first < columns; ) {
    const room = first - fromColumn - SLACK_COLUMNS;
    let length = 1;
    while (2 * length <= room && (first - SLACK_COLUMNS) % (2 * length) === 0) length *= 2;
    tiers.push({ first, length: Math.min(length, columns - first) });
    first += length;
  }
  return tiers;
}

/** Where the tier's carousel stands in a slot. */
export const columnShown = ({ first, length }: Tier, slot: number): number => first + (slot % length);
