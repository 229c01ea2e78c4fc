/**
 * Who has which row, and how many rows there are. The table changes size without any call noticing.
 *
 * To grow, queries take the larger size first, and the rows follow once every channel has been replaced.
 * To shrink, the high rows' holders move down, and their old rows mirror the new until listeners have followed.
 */
import type { Capacity } from '@sotto/shared/plan';

export interface Seat {
  readonly row: number;
  /** The row that the holder has just left. It repeats their mailbox, but not their token. */
  readonly mirror?: number;
}

export interface SeatingLimits {
  /** The table never has fewer rows, and grows in multiples of this. */
  readonly minRows: number;
  readonly maxRows: number;
  readonly channels: number;
  /** The demand for which the table is first sized. */
  readonly expected?: number;
}

/** The shares of the rows in demand at which the table grows and shrinks, and the share that it then aims for. */
export const LOAD = { grow: 0.8, shrink: 0.3, aim: 0.6 } as const;
/** A table shrinks only after this many quiet rounds, so that a brief exodus doesn't move anyone. */
const QUIET_ROUNDS = 8;
/** Rounds that a listener may lose, on top of its channels' rotation, and still follow a moved mailbox. */
const SPARE_ROUNDS = 3;

export class Seating<Holder> {
  readonly #limits: SeatingLimits;
  readonly #seats = new Map<Holder, Seat>();
  /** Vacant rows that may be given out. The last is taken first. */
  #free: number[] = [];
  #usableRows = 0;
  #capacity: Capacity;
  #announced: { readonly fromRound: number; readonly capacity: Capacity } | undefined;
  #resize: { readonly rows: number; readonly fromRound: number } | undefined;
  #quietRounds = 0;

  constructor(limits: SeatingLimits) {
    this.#limits = limits;
    const rows = this.#rowsFor(limits.expected ?? 0);
    this.#capacity = { rows, queryRows: rows };
    this.#setUsable(rows);
  }

  get capacity(): Capacity {
    return this.#capacity;
  }

  /** The change that clients have been told of, until it is in force. */
  get announced(): { readonly fromRound: number; readonly capacity: Capacity } | undefined {
    return this.#announced;
  }

  get seats(): ReadonlyMap<Holder, Seat> {
    return this.#seats;
  }

  get vacant(): boolean {
    return this.#free.length > 0;
  }

  /** False if no row is free now. */
  seat(holder: Holder): boolean {
    const row = this.#free.pop();
    if (row !== undefined) this.#seats.set(holder, { row });
    return row !== undefined;
  }

  release(holder: Holder): void {
    const seat = this.#seats.get(holder);
    if (seat) this.#free.push(seat.row);
    this.#seats.delete(holder);
  }

  /** Puts the announced capacity in force, if its round has come. */
  enter(round: number): void {
    if (!this.#announced || round < this.#announced.fromRound) return;
    const { capacity } = this.#announced;
    this.#announced = undefined;
    if (capacity.rows < this.#capacity.rows) {
      for (const [holder, { row }] of this.#seats) this.#seats.set(holder, { row });
    }
    this.#capacity = capacity;
    this.#setUsable(capacity.rows);
  }

  /** Call it once a round, after `enter`. It may set `announced`. */
  review(round: number, waiting: number): void {
    const { channels } = this.#limits;
    const announce = (rows: number, queryRows: number): void => {
      this.#announced = { fromRound: round + 1, capacity: { rows, queryRows } };
    };
    if (this.#resize) {
      if (round + 1 < this.#resize.fromRound) return;
      announce(this.#resize.rows, this.#resize.rows);
      this.#resize = undefined;
      return;
    }

    const { rows } = this.#capacity;
    const demand = this.#seats.size + waiting;
    const target = this.#rowsFor(demand);
    this.#quietRounds = demand < LOAD.shrink * rows ? this.#quietRounds + 1 : 0;
    if (demand > LOAD.grow * rows && target > rows) {
      announce(rows, target);
      this.#resize = { rows: target, fromRound: round + 1 + channels };
    } else if (this.#quietRounds > QUIET_ROUNDS && target < rows) {
      this.#vacateFrom(target);
      this.#resize = { rows: target, fromRound: round + 1 + channels + SPARE_ROUNDS };
    }
  }

  #rowsFor(demand: number): number {
    const { minRows, maxRows } = this.#limits;
    return Math.min(maxRows, Math.max(1, Math.ceil(demand / LOAD.aim / minRows)) * minRows);
  }

  #vacateFrom(rows: number): void {
    this.#setUsable(rows);
    for (const [holder, { row: mirror }] of this.#seats) {
      if (mirror < rows) continue;
      const row = this.#free.pop();
      if (row === undefined) throw new Error('the table was shrunk below its number of holders');
      this.#seats.set(holder, { row, mirror });
    }
  }

  #setUsable(rows: number): void {
    for (let row = this.#usableRows; row < rows; row++) this.#free.push(row);
    this.#free = this.#free.filter((row) => row < rows).sort((a, b) => b - a);
    this.#usableRows = rows;
  }
}
