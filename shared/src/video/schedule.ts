/**
 * Decides which columns a download asks for in each slot. It does no IO and reads no clock.
 *
 * It is never told the title, nor what a chunk held, nor what the player does, so its choices can't depend on them.
 * All that it learns is whether each server's reply arrived, which the servers know anyway. The pyramid's reads go
 * on regardless even of that; a column that was lost on the way is asked for again beside them.
 */
import { columnShown, SLOT_MS, slotAt, type Tier, tiersOf } from './pyramid.ts';

/** A late timer makes up for this many slots. After a longer sleep, the download goes on from where it was. */
export const MAX_CATCH_UP_SLOTS = 4;
/** Lost columns that are being asked for again at once. */
const MAX_REPAIRS = 2;
/** Once only lost columns are left, a silent server is tried this often, and for this long. */
export const PROBE_MS = 4000;
export const GIVE_UP_MS = 10 * 60_000;

export interface Read {
  readonly column: number;
  readonly slot: number;
  readonly repair: boolean;
}

export interface DownloadProgress {
  /** `incomplete`: a server stayed silent, and some columns never came. */
  readonly state: 'running' | 'complete' | 'incomplete';
  /** Columns for which both replies came, whatever they held. */
  readonly received: number;
  readonly total: number;
  /** The first that has not come. It is the only starting point for a later download that says nothing of the chunks. */
  readonly resumeColumn: number;
  /** For each server, whether its latest reply failed to come. */
  readonly silent: readonly [boolean, boolean];
}

export class Schedule {
  readonly #columns: number;
  readonly #total: number;
  readonly #tiers: Tier[];
  /** The columns of the current tier that have not been asked for, in order. */
  #unasked = new Set<number>();
  #tier: Tier | undefined;
  readonly #lost = new Set<number>();
  readonly #received = new Set<number>();
  #resumeColumn: number;
  #nextSlot: number | undefined;
  #open = 0;
  #repairs = 0;
  #silent: readonly [boolean, boolean] = [false, false];
  /** Since the pyramid ended, or a column last came. */
  #idleSlots = 0;

  constructor(columns: number, fromColumn = 0) {
    if (!Number.isInteger(fromColumn) || fromColumn < 0 || fromColumn >= columns) {
      throw new RangeError(`A download must start at a column from 0 to ${columns - 1}, not ${fromColumn}`);
    }
    this.#columns = columns;
    this.#tiers = tiersOf(columns, fromColumn);
    this.#total = this.#tiers.reduce((sum, tier) => sum + tier.length, 0);
    this.#resumeColumn = fromColumn;
  }

  /** When to call `due` next. A read leaves one slot before its pass. */
  get deadlineMs(): number {
    return ((this.#nextSlot ?? 1) - 1) * SLOT_MS;
  }

  get progress(): DownloadProgress {
    const received = this.#received.size;
    const stuck = this.#givenUp && this.#open === 0;
    return {
      state: received === this.#total ? 'complete' : stuck ? 'incomplete' : 'running',
      received,
      total: this.#total,
      resumeColumn: this.#resumeColumn,
      silent: this.#silent,
    };
  }

  /** The reads to send now. Each must be settled. */
  due(nowMs: number): Read[] {
    const last = slotAt(nowMs) + 1;
    let slot = this.#nextSlot ?? last;
    if (Math.abs(last - slot) > MAX_CATCH_UP_SLOTS) slot = last;
    const reads: Read[] = [];
    for (; slot <= last; slot++) {
      const column = this.#nextOfPyramid(slot);
      if (column === undefined) this.#idleSlots++;
      else reads.push({ column, slot, repair: false });
      const lost = this.#nextRepair();
      if (lost !== undefined) reads.push({ column: lost, slot, repair: true });
    }
    this.#nextSlot = slot;
    this.#open += reads.length;
    return reads;
  }

  settle({ column, repair }: Read, arrived: readonly [boolean, boolean]): void {
    this.#open--;
    if (repair) this.#repairs--;
    this.#silent = [!arrived[0], !arrived[1]];
    if (arrived.includes(false)) {
      this.#lost.add(column);
      return;
    }
    this.#idleSlots = 0;
    this.#received.add(column);
    while (this.#resumeColumn < this.#columns && this.#received.has(this.#resumeColumn)) this.#resumeColumn++;
  }

  get #givenUp(): boolean {
    return this.#idleSlots * SLOT_MS >= GIVE_UP_MS;
  }

  #nextOfPyramid(slot: number): number | undefined {
    if (this.#unasked.size === 0) {
      const tier = this.#tiers.shift();
      this.#tier = tier;
      if (tier) this.#unasked = new Set(Array.from({ length: tier.length }, (_, at) => tier.first + at));
    }
    if (!this.#tier) return undefined;
    const shown = columnShown(this.#tier, slot);
    // After a sleep, the carousel comes round to columns that were had, while those slept through are still wanted.
    const [column] = this.#unasked.has(shown) ? [shown] : this.#unasked;
    this.#unasked.delete(column as number);
    return column;
  }

  /** While the pyramid runs, its own reads show when a server is back. */
  #nextRepair(): number | undefined {
    if (this.#lost.size === 0 || this.#repairs >= MAX_REPAIRS || this.#givenUp) return undefined;
    const probing = !this.#tier && (this.#idleSlots * SLOT_MS) % PROBE_MS === 0;
    if (this.#silent.includes(true) && !probing) return undefined;
    const column = Math.min(...this.#lost);
    this.#lost.delete(column);
    this.#repairs++;
    return column;
  }
}
