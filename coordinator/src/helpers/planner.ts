/** Decides which helper holds how large a slice of one table, and what follows when it is late. */

import { bytesPerMs, nominalMs, SLICE_LIMITS, seatBytes } from '@sotto/shared/helpers/terms';
import { MAX_TABLE_WIDTH } from '@sotto/shared/pir';
import { greatest } from '../greatest.ts';
import {
  type Costs,
  KEY_ROWS,
  overlap,
  processorMs,
  type Range,
  resultBytesOf,
  rowBytesOf,
  type Stripe,
  stripeOf,
} from './costs.ts';
import { shuffled } from './deck.ts';
import type { Desk } from './desk.ts';
import { type LentTable, Slice } from './slice.ts';
import type { Volunteer } from './volunteer.ts';

export const SMALL = {
  rows: 16,
  firstSeats: 2,
  seats: 12,
  /** Each takes at most an equal share of its helper's limits. */
  perHelper: 3,
  /** They cost the server more than they save, so a table has one for this much of its period at most. */
  periodMsEach: 4,
  longestWaitMs: 400,
} as const;

const LARGE = {
  leastRows: 512,
  /** Every reader waits for a large slice, so it must save at least this share of a core. */
  leastSaving: 0.0025,
  /** What is left of a long period for settling, and for sending the answers. */
  afterDeadlineMs: 1000,
  weighedPerVersion: 8,
  stripesTried: 8,
} as const;

/** A helper is evicted after eight late results in a row, or if over a fifth are late. */
const LATENESS = { perLate: 4, perGood: -1, evicting: 32 } as const;

export interface Demand {
  readonly rows: number;
  readonly queries: number;
}

export class Planner {
  readonly slices: Set<Slice> = new Set();
  /** Slices that the worker has yet to be told to forget. */
  readonly closed: number[] = [];
  #epoch = -1;
  /** The time that is kept free for redoing lent work. */
  reserveMs = 0;

  constructor(
    private readonly desk: Desk,
    private readonly table: LentTable,
    private readonly costs: Costs,
  ) {}

  /** How long after a version is published its results may come. */
  deadlineMs(isLarge: boolean): number {
    const { periodMs } = this.table;
    if (!isLarge) return Math.min(periodMs / 2, SMALL.longestWaitMs);
    return Math.max(0, Math.max(periodMs / 2, periodMs - LARGE.afterDeadlineMs) - this.reserveMs);
  }

  /** Closes, resizes and hands out slices. Call it once for each version. */
  plan(demand: Demand): void {
    const { desk, table } = this;
    if (desk.epoch !== this.#epoch) this.#turnEpoch();
    for (const slice of this.slices) if (!this.#resize(slice, demand)) this.close(slice);

    const nowMs = desk.services.now();
    const available = [...desk.volunteers].filter(
      (volunteer) => volunteer.conductIn(table.name).evictedUntilMs <= nowMs && !holdsLarge(volunteer),
    );
    if (this.costs.isMeasured) this.#promote(available, demand);
    const small = [...this.slices].filter(({ isLarge }) => !isLarge);
    const most = Math.ceil(table.periodMs / SMALL.periodMsEach);
    if (small.length >= most) return;
    const idle = available.filter(
      (one) => !one.holdings.has(table.name) && one.holdings.size < SMALL.perHelper && !holdsLarge(one),
    );
    for (const volunteer of shuffled(idle)) {
      if (small.length >= most) break;
      const range = smallRange(small, demand);
      const capacity = this.#smallCapacity(volunteer, range);
      if (capacity === 0) continue;
      const slice = new Slice(volunteer, table, range, capacity, false);
      slice.target = Math.min(SMALL.firstSeats, capacity);
      small.push(slice);
      this.#add(slice);
    }
  }

  /** How many queries a large slice can take in before the next version, after the job that it has been sent. */
  loadsLeft({ volunteer, taken }: Slice, stripe: Stripe, loaded: number): number {
    const { offer, pace, backlogMs } = volunteer;
    const periodMs = 0.95 * this.table.periodMs;
    const bytes = 4 * stripe.words;
    const processorLeftMs = (periodMs * offer.cpuPercent) / 100 - processorMs(offer, stripe, taken, loaded);
    return Math.min(
      ((periodMs / pace - backlogMs) * bytesPerMs(offer)) / (bytes + 16),
      processorLeftMs / nominalMs(offer, 0, bytes),
    );
  }

  /** `pace` is the time that the job took, over what the helper's offer would have it take. */
  onTime(slice: Slice, pace: number): void {
    const { volunteer } = slice;
    const conduct = volunteer.conductIn(this.table.name);
    volunteer.accepted++;
    conduct.lateness = Math.max(0, conduct.lateness + LATENESS.perGood);
    if (slice.isLarge) volunteer.pace = Math.max(1, 0.7 * volunteer.pace + 0.3 * pace);
    else slice.target = Math.min(slice.capacity, slice.target + 1);
  }

  /** `pace` is the least that the job's can be. */
  late(slice: Slice, pace: number): void {
    const { volunteer } = slice;
    const conduct = volunteer.conductIn(this.table.name);
    volunteer.late++;
    conduct.lateness += LATENESS.perLate;
    if (slice.isLarge) volunteer.pace = 1.25 * Math.max(volunteer.pace, pace);
    else slice.target = Math.ceil(slice.target / 2);
    const { endOfNextEpochMs, latecomers, metrics } = this.desk;
    if (conduct.lateness >= LATENESS.evicting) {
      conduct.lateness = 0;
      conduct.evictedUntilMs = endOfNextEpochMs;
      metrics.evictions.inc({ cause: 'late' });
    }
    latecomers.note(volunteer, this.table.name, endOfNextEpochMs);
  }

  close(slice: Slice): void {
    if (!this.slices.delete(slice)) return;
    slice.close();
    this.closed.push(slice.id);
    this.desk.metrics.slices.dec(this.#labels(slice));
  }

  closeAll(): void {
    for (const slice of this.slices) this.close(slice);
  }

  #add(slice: Slice): void {
    this.slices.add(slice);
    this.desk.metrics.slices.inc(this.#labels(slice));
  }

  #labels({ isLarge }: Slice): { table: string; size: string } {
    return { table: this.table.name, size: isLarge ? 'large' : 'small' };
  }

  /**
   * Small slices are dealt afresh. A large one takes a minute to load, so it keeps its rows, and its queries are dealt
   * afresh one by one as they are replaced.
   */
  #turnEpoch(): void {
    this.#epoch = this.desk.epoch;
    for (const slice of this.slices) {
      if (slice.isLarge) continue;
      slice.volunteer.pace = Math.sqrt(slice.volunteer.pace);
      this.close(slice);
    }
  }

  /** False if the slice is to go. */
  #resize(slice: Slice, { rows }: Demand): boolean {
    const { volunteer, range } = slice;
    const conduct = volunteer.conductIn(this.table.name);
    if (volunteer.isGone || conduct.evictedUntilMs > this.desk.services.now()) return false;
    if (range.first >= KEY_ROWS + rows) return false;
    // On one socket, a small slice's jobs would wait behind a large one's.
    if (!slice.isLarge) return !holdsLarge(volunteer);
    const stripe = stripeOf(range, rows, this.table.width);
    const capacity = this.costs.capacity(volunteer.offer, volunteer.pace, stripe, this.deadlineMs(true));
    slice.target = Math.min(slice.capacity, capacity);
    conduct.weighedEpoch = this.#epoch;
    return this.costs.savingMs(stripe, slice.target) > 0;
  }

  #smallCapacity({ offer }: Volunteer, range: Range): number {
    const stripe = stripeOf(range, range.end, this.table.width);
    const shareMs = this.table.periodMs / SMALL.perHelper;
    return greatest(
      SMALL.seats,
      (seats) =>
        Math.max(rowBytesOf(stripe) + seats * (4 * stripe.words + 16), resultBytesOf(stripe, seats)) <=
          0.95 * shareMs * bytesPerMs(offer) &&
        processorMs(offer, stripe, seats, seats) <= (0.9 * shareMs * offer.cpuPercent) / 100 &&
        seats * seatBytes(stripe.words, stripe.width) <= (offer.memoryMib * 2 ** 20) / SMALL.perHelper,
    );
  }

  /** Gives large slices to helpers that have proved themselves on a small one, where that pays. */
  #promote(available: readonly Volunteer[], demand: Demand): void {
    const { name } = this.table;
    const proved = available.filter(
      (one) => one.accepted > 0 && one.conductIn(name).weighedEpoch !== this.#epoch,
    );
    let weighed = 0;
    for (const volunteer of shuffled(proved)) {
      if (weighed++ === LARGE.weighedPerVersion) return;
      const own = [...this.slices].find((slice) => slice.volunteer === volunteer);
      // Its slice of this table is another worker's, which will weigh it.
      if (volunteer.holdings.has(name) && !own) continue;
      volunteer.conductIn(name).weighedEpoch = this.#epoch;
      const best = this.#bestLarge(volunteer, demand);
      if (!best) continue;
      if (own) this.close(own);
      this.#add(new Slice(volunteer, this.table, best.range, best.seats, true));
    }
  }

  /** Tries the whole matrix, its halves, its quarters and so on. A slow link does best with fewer rows. */
  #bestLarge(volunteer: Volunteer, { rows, queries }: Demand): { range: Range; seats: number } | undefined {
    const { costs, table } = this;
    // Its small slices of other tables stay open until their next versions.
    const offer = { ...volunteer.offer, memoryMib: volunteer.offer.memoryMib - this.#smallMib(volunteer) };
    const all = KEY_ROWS + rows;
    let best: { range: Range; seats: number } | undefined;
    let bestMs = LARGE.leastSaving * table.periodMs;
    for (let parts = 1; all / parts >= LARGE.leastRows; parts *= 2) {
      const size = SMALL.rows * Math.ceil(all / parts / SMALL.rows);
      if (size > SLICE_LIMITS.rows) continue;
      let tried = 0;
      for (const part of shuffled(Array.from({ length: Math.ceil(all / size) }, (_, index) => index))) {
        const range = { first: part * size, end: (part + 1) * size };
        let unlent = queries;
        for (const other of this.slices)
          if (other.isLarge && overlap(other.range, range)) unlent -= other.target;
        if (unlent <= 0) continue;
        const stripe = stripeOf(range, rows, table.width);
        const seats = Math.min(unlent, costs.capacity(offer, volunteer.pace, stripe, this.deadlineMs(true)));
        const savingMs = costs.savingMs(stripe, seats);
        if (savingMs > bestMs) [best, bestMs] = [{ range, seats }, savingMs];
        if (++tried === LARGE.stripesTried) break;
      }
    }
    return best;
  }

  #smallMib({ holdings }: Volunteer): number {
    const others = holdings.size - Number(holdings.has(this.table.name));
    return (others * SMALL.seats * seatBytes(SMALL.rows, MAX_TABLE_WIDTH)) / 2 ** 20;
  }
}

const holdsLarge = ({ holdings }: Volunteer): boolean => [...holdings.values()].includes(true);

/** The first of the table's own rows, which needn't wait for Prepare, that have queries to spare; or the least wanted. */
function smallRange(others: readonly Slice[], { rows, queries }: Demand): Range {
  const wanted = new Map<number, number>();
  for (const { range, capacity } of others)
    wanted.set(range.first, (wanted.get(range.first) ?? 0) + capacity);
  const seatsAt = (first: number): number => wanted.get(first) ?? 0;
  let best = KEY_ROWS;
  for (let first = KEY_ROWS; first < KEY_ROWS + rows; first += SMALL.rows) {
    if (seatsAt(first) < seatsAt(best)) best = first;
    if (seatsAt(first) === 0 || seatsAt(first) + SMALL.seats <= queries)
      return { first, end: first + SMALL.rows };
  }
  return { first: best, end: best + SMALL.rows };
}
