/**
 * The tables of one node of a cluster. It publishes its own clients' rows, and seats other nodes' clients beside them.
 *
 * A client finds a row by its token's place in the dial table, and gets both tables from the same node. So each node
 * numbers the rows for itself, and grows and shrinks its tables as a server alone does, with nothing to agree on.
 */
import { type Capacity, roundOf } from '@sotto/shared/plan';
import { LocalRows, type Rows, type RowsOptions, type Source } from '../calls/rows.ts';
import { LOAD } from '../calls/seating.ts';
import { Neighbour, Occupant } from './neighbour.ts';
import { decodePiece, type Entry, encodePieces, type Heading } from './pieces.ts';

/** The longest that a tick is held up for other nodes' rows. */
const WAIT = { ms: 50, share: 0.25 } as const;
/** How long a client keeps its row here after its node stops naming it. Time without a link doesn't count. */
export const ABSENCE = { ms: 2000, ticks: 4 } as const;
/** How far ahead of this node's clock another's may run. */
const AHEAD_TICKS = 8;

export interface SharedRowsPorts {
  readonly leases: { readonly rows: number; readonly limit: number; want(demand: number): void };
  linked(): boolean;
  publish(piece: Uint8Array): void;
  /** Told of each piece that came after its tick had closed here, or far before. */
  mistimed(): void;
}

export class SharedRows implements Rows {
  readonly #options: RowsOptions;
  readonly #ports: SharedRowsPorts;
  readonly #own = new Map<Source, { readonly place: number; readonly occupant: Occupant }>();
  readonly #freePlaces: number[] = [];
  readonly #neighbours = new Map<string, Neighbour>();
  /** Other nodes' clients for whom this node's table has yet to grow. */
  readonly #standing = new Set<Occupant>();
  #table: LocalRows;
  #exchanges = 0;
  #closedTick = 0;
  #dialedRound = 0;
  #wait: { readonly tick: number; end(): void } | undefined;

  constructor({ profile, minRows, maxRows }: RowsOptions, ports: SharedRowsPorts) {
    this.#options = { profile, minRows, maxRows };
    this.#ports = ports;
    this.#table = new LocalRows(this.#options);
  }

  get capacity(): Capacity {
    return this.#table.capacity;
  }

  get announced(): Rows['announced'] {
    return this.#table.announced;
  }

  get limit(): number {
    return this.#ports.leases.limit;
  }

  get vacant(): boolean {
    return this.#own.size < this.#ports.leases.rows && this.#standing.size === 0 && this.#table.vacant;
  }

  /** How many other nodes have been heard lately, and how many clients they have seated. */
  get elsewhere(): { readonly nodes: number; readonly clients: number } {
    return { nodes: this.#neighbours.size, clients: this.#sum(({ clients }) => clients.size) };
  }

  seat(source: Source): void {
    const occupant = new Occupant();
    this.#table.seat(occupant);
    this.#own.set(source, { place: this.#freePlaces.pop() ?? this.#own.size, occupant });
  }

  release(source: Source): void {
    const own = this.#own.get(source);
    if (!own) return;
    this.#own.delete(source);
    this.#freePlaces.push(own.place);
    this.#table.release(own.occupant);
  }

  /** Takes a piece from another node. Throws a `FormatError` for a malformed one. */
  receive(node: string, bytes: Uint8Array): void {
    const { profile, maxRows } = this.#options;
    const piece = decodePiece(bytes, profile.mailboxBytes);
    const [closed, latest] = [this.#closedTick, this.#closedTick + AHEAD_TICKS];
    if (closed === 0) return;
    if (piece.kind === 'tokens') {
      if (piece.at < roundOf(profile, closed) || piece.at > roundOf(profile, latest)) return;
    } else if (piece.at <= closed || piece.at > latest) {
      if (piece.count > 0) this.#ports.mistimed();
      if (piece.at !== closed) return;
    }
    const neighbour = this.#neighbours.get(node) ?? new Neighbour(maxRows);
    this.#neighbours.set(node, neighbour);
    neighbour.heardAt = this.#exchanges;
    neighbour.receive(piece);
    if (this.#wait && this.#complete(this.#wait.tick)) this.#wait.end();
  }

  async exchange(tick: number, waiting: number): Promise<void> {
    if (this.#wait) this.#wait.end();
    this.#closedTick = tick - 1;
    this.#ports.leases.want(this.#own.size + waiting);
    this.#publish(tick, waiting);
    if (this.#ports.linked()) {
      this.#exchanges++;
      if (this.#own.size > 0 && !this.#complete(tick)) await this.#waitFor(tick);
    }
    this.#closedTick = Math.max(this.#closedTick, tick);
    for (const neighbour of this.#neighbours.values()) {
      neighbour.deliverMailboxes(tick, this.#exchanges, (client) => this.#standing.add(client));
    }
    this.#dropAbsent();
    this.#seatStanding();
  }

  enter(round: number): void {
    this.#table.enter(round);
    this.#seatStanding();
  }

  mailboxes(tick: number): Uint8Array {
    return this.#table.mailboxes(tick);
  }

  tokens(round: number): Uint8Array {
    this.#dialedRound = round;
    for (const neighbour of this.#neighbours.values()) neighbour.deliverTokens(round);
    return this.#table.tokens(round);
  }

  /** Every node counts everyone who waits, so that all tables have grown by the time that one of them is seated. */
  review(round: number, waiting: number): void {
    this.#table.review(round, waiting + this.#standing.size + this.#sum((neighbour) => neighbour.waiting));
  }

  #publish(tick: number, waiting: number): void {
    const { profile } = this.#options;
    const round = roundOf(profile, tick);
    const mailboxes: Entry[] = [];
    // Tokens leave a tick before their table is made, and stragglers in that tick.
    const tokens: Entry[] = [];
    for (const [source, { place, occupant }] of this.#own) {
      occupant.mailbox = source.takeMailbox(tick);
      mailboxes.push([place, occupant.mailbox]);
      const token = round > this.#dialedRound ? source.takeToken(round) : undefined;
      if (!token) continue;
      occupant.token = token;
      tokens.push([place, token]);
    }
    const send = (heading: Heading, entries: readonly Entry[]): void => {
      for (const piece of encodePieces(heading, profile.mailboxBytes, entries)) this.#ports.publish(piece);
    };
    if (tokens.length > 0) send({ kind: 'tokens', at: round, waiting }, tokens);
    send({ kind: 'mailboxes', at: tick, waiting }, mailboxes);
  }

  /** Nobody waits for a node that has no clients, or that has already missed two ticks. */
  #complete(tick: number): boolean {
    for (const { clients, completeTick } of this.#neighbours.values()) {
      if (clients.size > 0 && completeTick < tick && completeTick >= tick - 2) return false;
    }
    return true;
  }

  #waitFor(tick: number): Promise<void> {
    return new Promise((resolve) => {
      const end = (): void => {
        clearTimeout(timer);
        if (this.#wait?.tick === tick) this.#wait = undefined;
        resolve();
      };
      // Timers run before sockets are read, so the loop goes round once more.
      const waitMs = Math.min(WAIT.ms, WAIT.share * this.#options.profile.tickMs);
      const timer = setTimeout(() => setImmediate(end), waitMs);
      this.#wait = { tick, end };
    });
  }

  #dropAbsent(): void {
    const since = this.#exchanges - Math.max(ABSENCE.ticks, ABSENCE.ms / this.#options.profile.tickMs);
    for (const [node, neighbour] of this.#neighbours) {
      for (const [place, client] of neighbour.clients) {
        if (client.heardAt >= since) continue;
        neighbour.clients.delete(place);
        this.#standing.delete(client);
        this.#table.release(client);
      }
      if (neighbour.heardAt < since && neighbour.clients.size === 0) this.#neighbours.delete(node);
    }
  }

  #seatStanding(): void {
    if (this.#standing.size === 0) return;
    const [{ clients }, { rows }] = [this.elsewhere, this.capacity];
    // With no clients a node has no queries to replace, so one that joins a busy cluster grows at once.
    if (this.#own.size === 0 && clients > LOAD.grow * rows && rows < this.#options.maxRows) {
      this.#table = new LocalRows({ ...this.#options, expected: clients });
      for (const neighbour of this.#neighbours.values()) {
        for (const client of neighbour.clients.values()) this.#standing.add(client);
      }
    }
    for (const client of this.#standing) {
      if (!this.#table.vacant) return;
      this.#table.seat(client);
      this.#standing.delete(client);
    }
  }

  #sum(count: (neighbour: Neighbour) => number): number {
    return [...this.#neighbours.values()].reduce((sum, neighbour) => sum + count(neighbour), 0);
  }
}
