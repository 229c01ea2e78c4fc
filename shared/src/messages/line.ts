/**
 * One open connection to the message socket. What it sends, and when, follows from the server's frames alone.
 *
 * The content is whatever the engine staged in time. Anything missing is replaced by cover that nobody can tell from it.
 */
import { x25519 } from '@noble/curves/ed25519.js';
import { expectLength, FormatError, pack, randomBytes } from '../bytes.ts';
import type { Dialect, Opening, Session } from '../connection/dialect.ts';
import { drive, type SenderHost } from '../connection/driver.ts';
import { type Command, checkClock, type Instant, type StatusEvent } from '../connection/messages.ts';
import { PlanError } from '../plan.ts';
import { RateLimit } from '../rate-limit.ts';
import { SAMPLE_BYTES, type TickTraffic } from '../view.ts';
import {
  type MessageClientFrame,
  type MessageServerFrame,
  messageClientFrames,
  messageServerFrames,
  READ_PIECE_BYTES,
} from './frames.ts';
import { MAX_LIVE_ROWS, type News, NewsDesk } from './news.ts';
import {
  type Ask,
  asksOf,
  bytesPerHour,
  type Duties,
  KNOCK_BYTES,
  LABEL_BYTES,
  type MessagePlan,
  paceOf,
  ROUND_MS_LIMITS,
  ROUND_STEPS,
  ROW_TUPLES,
  STEP,
  TUPLE_BYTES,
} from './plan.ts';

export type MessageParcel =
  /** For the round whose duties were last announced. A number is the index of a read. */
  | { readonly kind: 'deposit' | 'knock' | number; readonly round: number; readonly bytes: Uint8Array }
  /** What the user does openly. */
  | {
      readonly kind: 'request';
      readonly frame: Extract<MessageClientFrame, { type: 'claim' | 'list' | 'erase' }>;
    };

export type MessageCommand = Command<MessageParcel>;

export type MessageEvent =
  | StatusEvent
  | {
      readonly type: 'welcome';
      readonly serverKey: Uint8Array;
      readonly plan: MessagePlan;
      readonly slot: number;
    }
  /** The reads of this round go out soon. */
  | { readonly type: 'round'; readonly duties: Duties; readonly news: News }
  /** Its deposit, which is for the next round, and its knock go out soon. */
  | { readonly type: 'compose'; readonly duties: Duties }
  /** Without an answer if cover went out in the query's place. */
  | { readonly type: 'answer'; readonly round: number; readonly index: number; readonly answer?: Uint8Array }
  | { readonly type: 'traffic'; readonly traffic: TickTraffic }
  | Extract<MessageServerFrame, { type: 'stored' | 'claimed' | 'erased' }>;

/** The most that a client accepts, so that no server can exhaust it. */
const LIMITS = { asks: 12, bytesPerRound: 2 ** 25, backlogReads: 32 } as const;
/** Answers are awaited for this many of the client's rounds. */
export const PATIENCE_ROUNDS = 4;
const SILENCE = { ms: 4000, rounds: 3 } as const;
const STEPS = ['read', 'compose', 'deposit'] as const;

interface Visit {
  readonly duties: Duties;
  readonly atMs: number;
  readonly asks: readonly Ask[];
  readonly staged: Map<'deposit' | 'knock' | number, Uint8Array>;
  /** The reads that await an answer, and whether each was the engine's. */
  readonly awaited: Map<number, boolean>;
  stepsDone: number;
}

class MessageLine implements Session<MessageParcel> {
  readonly lingerMs = 0;
  readonly #plan: MessagePlan;
  readonly #opening: Opening<MessageEvent>;
  readonly #visitMs: number;
  readonly #desk = new NewsDesk();
  readonly #noticeBudget: RateLimit;
  /** Newest first. */
  #visits: Visit[] = [];
  /** It leaves with the next deposit, since the moment at which the engine has saved it can depend on other things. */
  readonly #claims = new Map<'claim' | 'list', MessageClientFrame>();
  #counts = { sentBytes: 0, receivedBytes: 0 };

  constructor(plan: MessagePlan, opening: Opening<MessageEvent>) {
    const join = messageClientFrames.decode(opening.greeting);
    this.#plan = plan;
    this.#opening = opening;
    this.#visitMs = plan.roundMs * paceOf(join.type === 'join' && join.saver).visit;
    this.#noticeBudget = new RateLimit(plan.roundMs / 8, 4 * plan.roundMs);
  }

  get deadlineMs(): number {
    const [visit] = this.#visits;
    const step = visit && STEPS[visit.stepsDone];
    if (!step) return Number.POSITIVE_INFINITY;
    return visit.atMs + ((STEP[step] - STEP.announce) * this.#plan.roundMs) / ROUND_STEPS;
  }

  get expiresAtMs(): number {
    const [visit] = this.#visits;
    const dueMs = visit ? visit.atMs + this.#visitMs : this.#opening.now.monotonicMs;
    return dueMs + SILENCE.ms + SILENCE.rounds * this.#plan.roundMs;
  }

  stage(parcel: MessageParcel): void {
    const [visit] = this.#visits;
    if (parcel.kind !== 'request') {
      if (parcel.round === visit?.duties.round) visit.staged.set(parcel.kind, parcel.bytes);
    } else if (parcel.frame.type === 'erase') this.#send(parcel.frame);
    else this.#claims.set(parcel.frame.type, parcel.frame);
  }

  receive(bytes: Uint8Array, now: Instant): void {
    this.#counts.receivedBytes += bytes.length;
    const frame = messageServerFrames.decode(bytes);
    switch (frame.type) {
      case 'welcome':
        throw new FormatError('a second welcome');
      case 'duties':
        this.#begin(frame.duties, now);
        break;
      case 'answer':
        this.#answer(frame);
        break;
      case 'column':
      case 'row':
      case 'knocks':
        this.#desk.receive(frame);
        break;
      default:
        if (bytes.length > 2 + ROW_TUPLES * LABEL_BYTES)
          throw new FormatError(`a ${frame.type} frame is too long`);
        if (this.#noticeBudget.take(now.monotonicMs)) this.#opening.notify(frame);
    }
  }

  advance(): void {
    const [visit] = this.#visits;
    if (!visit) return;
    const step = STEPS[visit.stepsDone++];
    if (step === 'read') this.#read(visit);
    else if (step === 'compose') this.#opening.notify({ type: 'compose', duties: visit.duties });
    else if (step === 'deposit') this.#deposit(visit);
  }

  /** A round that is repeated, or comes in a hurry, is passed over. */
  #begin(duties: Duties, now: Instant): void {
    checkClock(duties.round * this.#plan.roundMs, now);
    const [last] = this.#visits;
    if (last && (duties.round <= last.duties.round || now.monotonicMs - last.atMs < this.#visitMs / 2))
      return;
    const asks = checkedAsks(this.#plan, duties);
    last?.staged.clear();
    const visit = {
      duties,
      atMs: now.monotonicMs,
      asks,
      staged: new Map(),
      awaited: new Map(),
      stepsDone: 0,
    };
    this.#visits = [visit, ...this.#visits].slice(0, PATIENCE_ROUNDS);
    this.#opening.notify({ type: 'round', duties, news: this.#desk.take() });
  }

  #read(visit: Visit): void {
    const { round } = visit.duties;
    // The cover is drawn either way, so that both cases take the same time.
    for (const [index, { queryBytes }] of visit.asks.entries()) {
      const cover = randomBytes(queryBytes);
      const query = stagedOr(cover, visit.staged.get(index));
      visit.awaited.set(index, query !== cover);
      for (let at = 0; at < queryBytes; at += READ_PIECE_BYTES) {
        this.#send({ type: 'read', round, index, piece: query.subarray(at, at + READ_PIECE_BYTES) });
      }
    }
  }

  #deposit({ duties, staged }: Visit): void {
    const round = duties.round + 1;
    const tuple = stagedOr(randomBytes(TUPLE_BYTES), staged.get('deposit'));
    this.#send({ type: 'deposit', round, tuple });
    if (duties.knock)
      this.#send({ type: 'knock', round, knock: stagedOr(coverKnock(), staged.get('knock')) });
    for (const claim of this.#claims.values()) this.#send(claim);
    this.#claims.clear();
    const traffic = { tick: round, ...this.#counts, sample: tuple.slice(0, SAMPLE_BYTES) };
    this.#counts = { sentBytes: 0, receivedBytes: 0 };
    this.#opening.notify({ type: 'traffic', traffic });
  }

  #answer({ round, index, answer }: Extract<MessageServerFrame, { type: 'answer' }>): void {
    const visit = this.#visits.find(({ duties }) => duties.round === round);
    const genuine = visit?.awaited.get(index);
    if (!visit?.awaited.delete(index)) return;
    expectLength('an answer', answer, visit.asks[index]?.answerBytes ?? 0);
    this.#opening.notify({ type: 'answer', round, index, ...(genuine && { answer }) });
  }

  #send(frame: MessageClientFrame): void {
    const bytes = messageClientFrames.encode(frame);
    this.#counts.sentBytes += bytes.length;
    this.#opening.send(bytes, 'reliable');
  }
}

const stagedOr = (cover: Uint8Array, staged: Uint8Array | undefined): Uint8Array =>
  staged?.length === cover.length ? staged : cover;

/** A knock starts with a point of the curve, which half of all random strings are not. */
function coverKnock(): Uint8Array {
  const { publicKey } = x25519.keygen();
  return pack([publicKey, randomBytes(KNOCK_BYTES - publicKey.length)]);
}

function checkedAsks(plan: MessagePlan, duties: Duties): Ask[] {
  try {
    const { liveRows, backlog } = duties;
    if (liveRows < 1 || liveRows > MAX_LIVE_ROWS) throw new RangeError(`the live table has ${liveRows} rows`);
    if (backlog && backlog.reads > LIMITS.backlogReads)
      throw new RangeError(`a query is for ${backlog.reads} rows`);
    // It lays out the tables that are not read in this round too.
    bytesPerHour(plan, duties, false);
    const asks = asksOf(plan.scheme, duties);
    const bytes = asks.reduce((sum, { queryBytes, answerBytes }) => sum + queryBytes + answerBytes, 0);
    if (asks.length <= LIMITS.asks && bytes <= LIMITS.bytesPerRound) return asks;
    throw new RangeError(`a round has ${asks.length} reads of ${bytes} bytes in all`);
  } catch (error) {
    throw error instanceof RangeError ? new PlanError(error.message) : error;
  }
}

const messageDialect: Dialect<MessageParcel, MessageEvent> = (bytes, opening) => {
  const welcome = messageServerFrames.decode(bytes);
  if (welcome.type !== 'welcome') throw new FormatError(`a ${welcome.type} frame came out of turn`);
  const serverKey = opening.handshake.finish(welcome.signature);
  const { plan, slot } = welcome;
  const [least, most] = ROUND_MS_LIMITS;
  if (plan.roundMs < least || plan.roundMs > most) {
    throw new PlanError(`a message round takes ${plan.roundMs} ms, and must take from ${least} to ${most}`);
  }
  opening.notify({ type: 'welcome', serverKey, plan, slot });
  return { serverKey, session: new MessageLine(plan, opening) };
};

/** `host` must connect to `MESSAGES_PATH`. Returns the function that takes the sender's commands. */
export function driveMessageSender(
  host: SenderHost,
  notify: (event: MessageEvent) => void,
): (command: MessageCommand) => void {
  return drive(messageDialect, host, (event) => notify(event));
}
