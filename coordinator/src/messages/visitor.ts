/** One client of the message socket: what is due from it in each round, and the checks on what it sends. */
import { expectLength, FormatError } from '@sotto/shared/bytes';
import {
  type MessageClientFrame,
  type MessageServerFrame,
  messageServerFrames,
  READ_PIECE_BYTES,
} from '@sotto/shared/messages/frames';
import {
  type Ask,
  asksOf,
  type Duties,
  LATE_ROUNDS,
  type MessagePlan,
  paceOf,
} from '@sotto/shared/messages/plan';
import type { Peer } from '../connections/service.ts';
import type { Entry } from './backlog.ts';

type Frame<T> = Extract<MessageClientFrame, { type: T }>;
type Duty = 'visit' | 'backlog' | 'directory' | 'knock';

export class Visitor {
  readonly peer: Peer;
  readonly slot: number;
  readonly pace: ReturnType<typeof paceOf>;
  /** What it has been told so far: the last round, the knocks' serial, and the time of a small backlog. */
  readonly told = { round: 0, knocks: 0, backlogMs: Number.NEGATIVE_INFINITY };
  /** What it has sent for the next closing. */
  readonly held: { deposit?: Entry | undefined; knock?: Entry | undefined } = {};
  /** Withdraws its waiting read of the live table. */
  withdraw: (() => void) | undefined;
  readonly #plan: MessagePlan;
  readonly #lastRound: Partial<Record<Duty, number>> = {};
  readonly #sentRound = { deposit: 0, knock: 0 };
  #knockRound = 0;
  #reads:
    | { readonly duties: Duties; readonly asks: readonly Ask[]; index: number; pieces: Uint8Array[] }
    | undefined;

  constructor(peer: Peer, plan: MessagePlan, slot: number, saver: boolean) {
    this.peer = peer;
    this.slot = slot;
    this.pace = paceOf(saver);
    this.#plan = plan;
  }

  get newcomer(): boolean {
    return this.told.round === 0;
  }

  /**
   * Whether a duty that comes every `period` rounds has come again, in which case it counts as done. Each is due on
   * arrival. After that clients are spread over the period by their slots.
   */
  takeTurn(duty: Duty, round: number, period: number): boolean {
    const last = this.#lastRound[duty];
    const shift = duty === 'visit' || this.pace.visit > 1 ? -(last ?? 0) : this.slot;
    const due =
      last === undefined || Math.floor((round + shift) / period) > Math.floor((last + shift) / period);
    if (due) this.#lastRound[duty] = round;
    return due;
  }

  assign(duties: Duties): void {
    this.told.round = duties.round;
    if (duties.knock) this.#knockRound = duties.round + 1;
    this.#reads = { duties, asks: asksOf(this.#plan.scheme, duties), index: 0, pieces: [] };
    this.send({ type: 'duties', duties });
  }

  send(frame: MessageServerFrame): void {
    this.peer.send(messageServerFrames.encode(frame), 'reliable');
  }

  /** One that is too late is dropped, which is nobody's fault. */
  hold(frame: Frame<'deposit' | 'knock'>, presentRound: number): void {
    const { type, round } = frame;
    const most = type === 'deposit' ? this.told.round + 1 : this.#knockRound;
    if (this.newcomer || round <= this.#sentRound[type] || round > most) {
      throw new FormatError(`a ${type} for round ${round} is not due`);
    }
    this.#sentRound[type] = round;
    if (round <= presentRound - LATE_ROUNDS) return;
    const bytes = new Uint8Array(type === 'deposit' ? frame.tuple : frame.knock);
    this.held[type] = { slot: this.slot, timeMs: round * this.#plan.roundMs, bytes };
  }

  /** Returns the query that this piece completes, if any. Pieces of a round that is over are dropped. */
  assemble(
    { round, index, piece }: Frame<'read'>,
    presentRound: number,
  ): { table: Ask['table'] | 'batch'; query: Uint8Array } | undefined {
    const reads = this.#reads;
    if (!reads || round > reads.duties.round) throw new FormatError(`a read for round ${round} is not due`);
    if (round < presentRound) return undefined;
    const ask = reads.asks[index];
    if (!ask || index !== reads.index) throw new FormatError(`read number ${index}, expected ${reads.index}`);
    const bytesLeft = ask.queryBytes - reads.pieces.length * READ_PIECE_BYTES;
    expectLength("a query's piece", piece, Math.min(bytesLeft, READ_PIECE_BYTES));
    reads.pieces.push(piece);
    if (piece.length < bytesLeft) return undefined;
    const query = reads.pieces.length === 1 ? piece : Buffer.concat(reads.pieces);
    reads.index++;
    reads.pieces = [];
    return { table: ask.table === 'backlog' && reads.duties.backlog?.batched ? 'batch' : ask.table, query };
  }
}
