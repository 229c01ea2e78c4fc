/**
 * Reliable, ordered delivery between the holders of one chain. A message is cut into numbered pieces, each encrypted
 * once, and a piece is offered for deposit until every recipient has acknowledged it.
 */
import { advance, type Chain } from '../contacts/chain.ts';
import { type Envelope, readEnvelope, writeEnvelope } from './envelope.ts';
import { unlessMalformed } from './fields.ts';
import {
  type Arrival,
  cutPiece,
  type Entry,
  type Inbox,
  joinPiece,
  newInbox,
  payloadBytes,
  uncut,
  uncutBytes,
} from './lanes.ts';
import { LIVE_ROUNDS } from './plan.ts';
import type { Records } from './store.ts';
import {
  type Feed,
  HINT_VALUES,
  type Hint,
  type Offer,
  type Source,
  type Urgency,
  writeHint,
} from './streams.ts';
import { tupleKeys, wrap } from './tuple.ts';

/** The most pieces that one recipient can be waiting for. Long messages leave room for short ones. */
const WINDOW = { short: 8, long: 6 } as const;

export interface Peer {
  /** Their identity key, in base64url. */
  readonly id: string;
  readonly seat: number;
  slot: number;
  /** How many of their pieces we have, and how many of ours they have. */
  received: number;
  acked: number;
  /** When that last grew. */
  ackedMs: number;
  /** The sum of all their acknowledgements, as last read. */
  ackSum: number;
  /** How many of their messages have begun. */
  begun: number;
  /** Pieces that came before their turn. */
  early: Envelope[];
  inbox: Inbox;
}

interface Piece {
  readonly bytes: Uint8Array;
  readonly urgency: Urgency;
  readonly sinceMs: number;
}

export interface ChannelState {
  readonly key: string;
  readonly conversationId: string;
  labels: Chain;
  readonly seat: number;
  peers: Peer[];
  /** The number of the next piece. `pieces` are those just before it. */
  next: number;
  pieces: Piece[];
  outbox: Entry[];
  /** It still receives and acknowledges, but sends no piece. */
  frozen: boolean;
  ack?: { readonly sinceMs: number; readonly due: boolean };
  ackedAtMs: number;
}

export interface ChannelHost {
  readonly records: Records;
  readonly nowMs: number;
  readonly roundMs: number;
  readonly slot: number;
  turnOf(conversationId: string): number;
  /** Something of this conversation that the user sees has changed. */
  touched(conversationId: string): void;
  delivered(messageId: string): void;
}

export function newPeer(id: string, seat: number, slot: number): Peer {
  return {
    id,
    seat,
    slot,
    received: 0,
    acked: 0,
    ackedMs: 0,
    ackSum: 0,
    begun: 0,
    early: [],
    inbox: newInbox(),
  };
}

export const emptyChannel = (): Pick<
  ChannelState,
  'next' | 'pieces' | 'outbox' | 'frozen' | 'ackedAtMs'
> => ({
  next: 0,
  pieces: [],
  outbox: [],
  frozen: false,
  ackedAtMs: 0,
});

export abstract class Channel<State extends ChannelState = ChannelState> implements Source {
  readonly state: State;
  protected readonly host: ChannelHost;
  readonly #feeds = new WeakMap<Peer, Feed>();

  constructor(state: State, host: ChannelHost) {
    this.state = state;
    this.host = host;
  }

  abstract readonly id: string;
  /** The most that a piece holds before it is encrypted. */
  protected abstract readonly pieceBytes: number;
  protected abstract readonly seats: number;
  protected abstract readonly session: Pick<Envelope, 'opening' | 'epoch' | 'earlier'>;
  protected abstract encrypt(plain: Uint8Array): Uint8Array;
  protected abstract decrypt(peer: Peer, piece: Uint8Array): Uint8Array | undefined;
  /** Takes what a peer's tuple held. It calls `accept` if that is for the present session. */
  protected abstract receive(peer: Peer, plain: Uint8Array, timeMs: number): void;
  /** A message has begun, or more of its body has come. */
  protected abstract arrived(peer: Peer, arrival: Arrival): void;
  /** A peer's next piece made no sense, so nothing after it will. */
  protected abstract derailed(peer: Peer): void;

  protected finish(plain: Uint8Array, _timeMs: number): Uint8Array {
    return plain;
  }

  /** Whether a peer's next piece has to wait for something on another channel. */
  protected blocked(_peer: Peer, _envelope: Envelope): boolean {
    return false;
  }

  get turn(): number {
    return this.host.turnOf(this.state.conversationId);
  }

  get payloadBytes(): number {
    return payloadBytes(this.pieceBytes);
  }

  get feeds(): Feed[] {
    return this.state.peers.map((peer) => this.#feeds.get(peer) ?? this.#newFeed(peer));
  }

  enqueue(entries: readonly Entry[]): void {
    this.state.outbox.push(...entries);
    this.changed();
  }

  /** Takes back the newest entry, unless some of it is in a piece. */
  withdraw(entry: Entry): boolean {
    if (this.state.outbox.at(-1) !== entry || entry.cut.seqs.length > 0) return false;
    this.state.outbox.pop();
    this.changed();
    return true;
  }

  /** Gives up sending. Returns what has not been delivered, for another channel or session to send afresh. */
  surrender(): Entry[] {
    const entries = this.state.outbox.map(uncut);
    Object.assign(this.state, { outbox: [], pieces: [] });
    this.changed();
    return entries;
  }

  offers(): Offer[] {
    const { peers, pieces, next, outbox, frozen } = this.state;
    if (frozen || outbox.length === 0 || peers.length === 0) return [];
    const coming = this.#coming();
    const offers = new Map<number, Offer>();
    // Where two peers lack one piece, the one who is further on ranks it.
    for (const { acked, ackedMs } of peers.toSorted((a, b) => a.acked - b.acked || a.ackedMs - b.ackedMs)) {
      const from = Math.max(0, acked - next + pieces.length);
      const window: Omit<Piece, 'bytes'>[] = pieces.slice(from, from + WINDOW.short);
      if (coming && next - acked < WINDOW[coming.urgency]) window.push(coming);
      for (const [rank, { urgency, sinceMs }] of window.entries()) {
        const [seq, activeMs] = [acked + rank, Math.max(sinceMs, ackedMs)];
        offers.set(seq, { seq, rank, urgency, sinceMs, activeMs, insistent: rank === 0 });
      }
    }
    return [...offers.values()];
  }

  ack(): ChannelState['ack'] {
    return this.state.ack;
  }

  compose(seq: number | undefined, timeMs: number): Uint8Array | undefined {
    const { state } = this;
    const keys = tupleKeys({ chain: state.labels, seat: state.seat }, timeMs);
    if (!keys) return undefined;
    const coming = seq === state.next ? this.#coming() : undefined;
    if (coming) {
      const bytes = this.encrypt(cutPiece(state.outbox, state.next++, this.pieceBytes));
      state.pieces.push({ ...coming, bytes });
    }
    // A reader skips a piece that it has, and with it the acknowledgements.
    if (coming || seq === undefined) {
      state.ackedAtMs = timeMs;
      if (state.ack) state.ack = { ...state.ack, due: false };
      this.changed();
    }

    const piece = seq === undefined ? undefined : state.pieces.at(seq - state.next);
    const acks = Array.from({ length: this.seats }, () => 0);
    for (const { seat, received } of state.peers) acks[seat] = received;
    const { session } = this;
    const kind = session.opening ? 'opening' : (piece?.urgency ?? 'ack');
    const envelope = {
      ...session,
      slot: this.host.slot,
      acks,
      seq: seq ?? 0,
      piece: piece?.bytes ?? new Uint8Array(),
    };
    return wrap(
      keys,
      writeHint({ kind, value: seq ?? sum(acks) }),
      this.finish(writeEnvelope(envelope), timeMs),
    );
  }

  /** Takes in those of each peer's pieces whose turn has come. */
  drain(): void {
    for (const peer of this.state.peers) {
      for (;;) {
        const envelope = peer.early.find(({ seq }) => seq === peer.received);
        if (!envelope || this.blocked(peer, envelope) || !this.#join(peer, envelope)) break;
      }
    }
  }

  /** Forgets the messages and pieces that every peer has. */
  settle(): void {
    const { state } = this;
    const acked = Math.min(state.next, ...state.peers.map((peer) => peer.acked));
    const done = (entry: Entry): boolean => uncutBytes(entry) === 0 && (entry.cut.seqs.at(-1) ?? 0) < acked;
    for (const { messageId } of state.outbox.filter(done)) {
      if (messageId && state.peers.length > 0) this.host.delivered(messageId);
    }
    state.outbox = state.outbox.filter((entry) => !done(entry));
    state.pieces = state.pieces.slice(Math.max(0, state.pieces.length - (state.next - acked)));
    this.changed();
  }

  /** Erases the keys of the days before `day`. */
  forget(day: number): void {
    if (this.state.labels.day >= day) return;
    this.state.labels = advance(this.state.labels, day);
    this.changed();
  }

  erase(): void {
    this.host.records.delete(this.state.key);
    this.host.touched(this.state.conversationId);
  }

  changed(): void {
    this.host.records.put(this.state.key, this.state);
    this.host.touched(this.state.conversationId);
  }

  protected envelopeIn(plain: Uint8Array): Envelope | undefined {
    return unlessMalformed(() => readEnvelope(plain));
  }

  protected accept(peer: Peer, envelope: Envelope, timeMs: number): void {
    const { seq, piece, acks, slot } = envelope;
    const acked = Math.min(acks[this.state.seat] ?? 0, this.state.next);
    if (acked > peer.acked) peer.ackedMs = timeMs;
    if (acked > peer.acked || sum(acks) > peer.ackSum || slot !== peer.slot) {
      Object.assign(peer, {
        slot,
        acked: Math.max(acked, peer.acked),
        ackSum: Math.max(sum(acks), peer.ackSum),
      });
      this.settle();
    }
    if (envelope.opening || (piece.length > 0 && seq < peer.received)) this.oweAck(timeMs);
    if (piece.length > 0 && this.#lacks(peer, seq - peer.received)) {
      peer.early.push(envelope);
      this.changed();
      this.drain();
    }
  }

  /** A tuple of `timeMs` shows that its sender lacked our acknowledgement. It may have been on its way. */
  protected oweAck(timeMs: number): void {
    const { ack, ackedAtMs } = this.state;
    const due = ack?.due === true || timeMs >= ackedAtMs + LIVE_ROUNDS * this.host.roundMs;
    if (ack && ack.due === due && ack.sinceMs >= timeMs) return;
    this.state.ack = { due, sinceMs: ack?.due ? ack.sinceMs : this.host.nowMs };
    this.host.records.put(this.state.key, this.state);
  }

  #join(peer: Peer, envelope: Envelope): boolean {
    peer.early = peer.early.filter((other) => other !== envelope);
    const plain = this.decrypt(peer, envelope.piece);
    const joined = plain && unlessMalformed(() => joinPiece(peer.inbox, plain));
    this.changed();
    if (!joined) {
      this.derailed(peer);
      return false;
    }
    peer.received++;
    peer.begun += joined.begun.length;
    const { ack } = this.state;
    this.state.ack = ack?.due ? ack : { due: true, sinceMs: this.host.nowMs };
    for (const arrival of new Set([...joined.begun, ...joined.grown])) this.arrived(peer, arrival);
    return true;
  }

  #coming(): { urgency: 'short' | 'long'; sinceMs: number } | undefined {
    const { outbox } = this.state;
    const short = outbox.find(({ head, cut }) => cut.head < head.length);
    const entry = short ?? outbox.find((long) => uncutBytes(long) > 0);
    return entry && { urgency: short ? 'short' : 'long', sinceMs: entry.sinceMs };
  }

  #lacks({ early, received }: Peer, ahead: number): boolean {
    return ahead >= 0 && ahead < 2 * WINDOW.short && !early.some(({ seq }) => seq === received + ahead);
  }

  #want(peer: Peer, { kind, value }: Hint, timeMs: number): Urgency | undefined {
    if (kind === 'opening' || this.session.opening) return 'short';
    if (kind === 'ack')
      return peer.acked < this.state.next && value !== peer.ackSum % HINT_VALUES ? 'ack' : undefined;
    const ahead = (value - (peer.received % HINT_VALUES) + HINT_VALUES) % HINT_VALUES;
    if (ahead >= HINT_VALUES / 2) this.oweAck(timeMs);
    return this.#lacks(peer, ahead) ? kind : undefined;
  }

  #newFeed(peer: Peer): Feed {
    const { state, host } = this;
    const feed: Feed = {
      id: `${state.key}/${peer.seat}`,
      get turn() {
        return host.turnOf(state.conversationId);
      },
      get slot() {
        return peer.slot;
      },
      get stream() {
        return { chain: state.labels, seat: peer.seat };
      },
      want: (hint, timeMs) => this.#want(peer, hint, timeMs),
      take: (plain, timeMs) => this.receive(peer, plain, timeMs),
    };
    this.#feeds.set(peer, feed);
    return feed;
  }
}

const sum = (numbers: readonly number[]): number => numbers.reduce((total, number) => total + number, 0);
