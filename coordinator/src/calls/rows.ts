/** Where the switchboard gets its tables: from its own clients, or in a cluster from every node's. */
import { randomFillSync } from 'node:crypto';
import { type Capacity, type Profile, TOKEN_BYTES } from '@sotto/shared/plan';
import { Seating } from './seating.ts';

/** What fills one row. It gives out each mailbox and token once at most. */
export interface Source {
  takeMailbox(tick: number): Uint8Array | undefined;
  takeToken(round: number): Uint8Array | undefined;
}

export interface Rows {
  readonly capacity: Capacity;
  /** The change that clients have been told of, until it is in force. */
  readonly announced: { readonly fromRound: number; readonly capacity: Capacity } | undefined;
  /** The most clients that this server may have now, seated or waiting. */
  readonly limit: number;
  /** Whether a client can be seated now. */
  readonly vacant: boolean;
  seat(source: Source): void;
  release(source: Source): void;
  /** Comes first in each tick. It swaps rows with other nodes, and resolves within a small part of the tick. */
  exchange?(tick: number, waiting: number): Promise<void>;
  /** Puts the announced capacity in force, if its round has come. */
  enter(round: number): void;
  mailboxes(tick: number): Uint8Array;
  tokens(round: number): Uint8Array;
  /** Call it once a round, after `enter`. It may set `announced`. */
  review(round: number, waiting: number): void;
}

export interface RowsOptions {
  readonly profile: Profile;
  readonly minRows: number;
  readonly maxRows: number;
  /** The demand for which the tables are first sized. */
  readonly expected?: number;
}

/** Gives each source a row of one server's tables. */
export class LocalRows implements Rows {
  readonly #options: RowsOptions;
  readonly #seating: Seating<Source>;

  constructor(options: RowsOptions) {
    this.#options = options;
    this.#seating = new Seating({ ...options, channels: options.profile.channels });
  }

  get capacity(): Capacity {
    return this.#seating.capacity;
  }

  get announced(): Rows['announced'] {
    return this.#seating.announced;
  }

  get limit(): number {
    return this.#options.maxRows;
  }

  get vacant(): boolean {
    return this.#seating.vacant;
  }

  seat(source: Source): void {
    if (!this.#seating.seat(source)) throw new Error('no row is vacant');
  }

  release(source: Source): void {
    this.#seating.release(source);
  }

  enter(round: number): void {
    this.#seating.enter(round);
  }

  mailboxes(tick: number): Uint8Array {
    return this.#assemble(this.#options.profile.mailboxBytes, true, (source) => source.takeMailbox(tick));
  }

  tokens(round: number): Uint8Array {
    return this.#assemble(TOKEN_BYTES, false, (source) => source.takeToken(round));
  }

  review(round: number, waiting: number): void {
    this.#seating.review(round, waiting);
  }

  /** Empty and late rows are fresh random bytes, so that no reader can tell them from the others. */
  #assemble(width: number, mirrored: boolean, take: (source: Source) => Uint8Array | undefined): Uint8Array {
    const table = randomFillSync(new Uint8Array(this.capacity.rows * width));
    for (const [source, { row, mirror }] of this.#seating.seats) {
      const content = take(source);
      if (content) table.set(content, row * width);
      // Random filler too, or a mirror would show whether the upload had arrived.
      if (mirrored && mirror !== undefined) table.copyWithin(mirror * width, row * width, (row + 1) * width);
    }
    return table;
  }
}
