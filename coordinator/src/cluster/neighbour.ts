/** Another node, as its pieces show it: its clients, and what they have sent for the ticks at hand. */
import type { Source } from '../calls/rows.ts';
import type { Piece } from './pieces.ts';

/** A client of any node, with what it has sent for the tick that is closing. */
export class Occupant implements Source {
  mailbox: Uint8Array | undefined;
  token: Uint8Array | undefined;
  /** The count of exchanges when its node last named it. */
  heardAt = 0;

  takeMailbox(): Uint8Array | undefined {
    const { mailbox } = this;
    this.mailbox = undefined;
    return mailbox;
  }

  takeToken(): Uint8Array | undefined {
    const { token } = this;
    this.token = undefined;
    return token;
  }
}

/** Pieces that wait for their tick or round. */
class Shelf {
  readonly #maxRows: number;
  readonly #held = new Map<number, { readonly pieces: Piece[]; count: number }>();

  constructor(maxRows: number) {
    this.#maxRows = maxRows;
  }

  put(piece: Piece): void {
    const held = this.#held.get(piece.at) ?? { pieces: [], count: 0 };
    if (piece.count === 0 || held.count + piece.count > this.#maxRows) return;
    held.pieces.push(piece);
    held.count += piece.count;
    this.#held.set(piece.at, held);
  }

  /** Takes the pieces for `at`, and drops all older ones. */
  take(at: number): readonly Piece[] {
    const pieces = this.#held.get(at)?.pieces ?? [];
    for (const key of this.#held.keys()) if (key <= at) this.#held.delete(key);
    return pieces;
  }
}

export class Neighbour {
  /** By their place. */
  readonly clients = new Map<number, Occupant>();
  waiting = 0;
  /** The newest tick for which all its pieces are in. */
  completeTick = 0;
  heardAt = 0;
  readonly #maxRows: number;
  readonly #shelves: Record<Piece['kind'], Shelf>;

  constructor(maxRows: number) {
    this.#maxRows = maxRows;
    this.#shelves = { mailboxes: new Shelf(maxRows), tokens: new Shelf(maxRows) };
  }

  receive(piece: Piece): void {
    this.#shelves[piece.kind].put(piece);
    this.waiting = piece.waiting;
    if (piece.kind === 'mailboxes' && piece.last) this.completeTick = Math.max(this.completeTick, piece.at);
  }

  /** As with a client's own upload, a mailbox that missed the tick before stands in for one that misses this. */
  deliverMailboxes(tick: number, exchange: number, arrived: (client: Occupant) => void): void {
    const { mailboxes } = this.#shelves;
    for (const client of this.clients.values()) client.mailbox = undefined;
    for (const piece of [...mailboxes.take(tick - 1), ...mailboxes.take(tick)]) {
      piece.forEach((place, mailbox) => {
        let client = this.clients.get(place);
        if (!client) {
          if (place >= this.#maxRows) return;
          client = new Occupant();
          this.clients.set(place, client);
          arrived(client);
        }
        client.mailbox = mailbox;
        client.heardAt = exchange;
      });
    }
  }

  deliverTokens(round: number): void {
    for (const client of this.clients.values()) client.token = undefined;
    for (const piece of this.#shelves.tokens.take(round)) {
      piece.forEach((place, token) => {
        const client = this.clients.get(place);
        if (client) client.token = token;
      });
    }
  }
}
