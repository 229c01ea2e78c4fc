/**
 * Chooses each round's deposit.
 *
 * The server keeps an account's last 16 tuples. Some pieces are *held*: deposited again, in place of cover, before they
 * would drop out, so that the user can leave at any moment. Every conversation's first piece is held before any one's
 * second, so a silent contact can't crowd out the others.
 */
import { ByteReader } from '../bytes.ts';
import { chunks } from '../wire/formats.ts';
import type { Head } from './head.ts';
import { LABEL_BYTES, LATE_ROUNDS, LIVE_ROUNDS, ROW_TUPLES } from './plan.ts';
import { DELAY_ROUNDS, least, type Offer, type Source, type Strictness } from './streams.ts';

/** The rest of the row lets new messages and acknowledgements through. */
const HELD = { pieces: 12, withAcks: 14 } as const;
/** What can wait goes only while no held piece is this close to dropping out. */
const SLACK = 3;
const YOUNG_ROUNDS = { repeat: 16, try: 64 } as const;
const ABSENT = Number.NEGATIVE_INFINITY;

interface Round {
  readonly timeMs: number;
  readonly roundMs: number;
  readonly strict: Strictness | undefined;
}

interface Choice {
  readonly source: Source;
  readonly offer?: Offer;
}
type PieceChoice = Required<Choice>;

const labelOf = (bytes: Uint8Array): number => new ByteReader(bytes).u48();
const nameOf = (sourceId: string, seq: number | undefined): string => `${sourceId}#${seq ?? ''}`;

export class Scheduler {
  readonly #head: Head;
  /** The labels that the server says it has, oldest first, and our last ones after those. */
  #row: number[] = [];
  #unconfirmed: number[] = [];
  /** When each source, and each of its pieces on offer, was last deposited. */
  #servedMs = new Map<string, number>();

  constructor(head: Head) {
    this.#head = head;
  }

  /** What an earlier connection had on its way is lost. */
  reset(): void {
    this.#unconfirmed = [];
  }

  confirm(labels: Uint8Array): void {
    const whole = labels.subarray(0, labels.length - (labels.length % LABEL_BYTES));
    this.#row = chunks(whole, LABEL_BYTES).map(labelOf);
    const stored = this.#unconfirmed.findLastIndex((label) => this.#row.includes(label));
    this.#unconfirmed = this.#unconfirmed.slice(stored + 1);
    const { deposits } = this.#head;
    this.#head.deposits = deposits.filter(
      ({ label }, index) => index >= deposits.length - LATE_ROUNDS || this.#row.includes(label),
    );
  }

  /** The tuple for the round at `timeMs`, which is `cover` if nothing needs to go. */
  next(sources: readonly Source[], cover: Uint8Array, round: Round): Uint8Array {
    const { timeMs, strict } = round;
    const pieces = offered(sources);
    const choice = strict
      ? this.#chooseStrictly(sources, pieces, strict)
      : this.#choose(sources, pieces, round);
    const seq = choice?.offer?.seq;
    const tuple = choice?.source.compose(seq, timeMs);
    const label = labelOf(tuple ?? cover);
    this.#unconfirmed = [...this.#unconfirmed, label].slice(-LATE_ROUNDS);
    if (!choice) return cover;

    const sourceId = choice.source.id;
    const live = new Set([
      ...sources.map(({ id }) => id),
      ...pieces.map(({ source, offer }) => nameOf(source.id, offer.seq)),
    ]);
    this.#servedMs = new Map([...this.#servedMs].filter(([name]) => live.has(name)));
    this.#servedMs.set(sourceId, timeMs).set(nameOf(sourceId, seq), timeMs);
    if (tuple)
      this.#head.deposits = [...this.#head.deposits, { label, timeMs, sourceId, seq }].slice(-2 * ROW_TUPLES);
    return tuple ?? cover;
  }

  /** Tells whether the server has a piece, and will still have it whenever the user leaves. */
  secured(sources: readonly Source[], cycle: number | undefined): (sourceId: string, seq: number) => boolean {
    const pieces = offered(sources);
    const held = cycle ? pieces.filter(({ offer }) => offer.rank < ROW_TUPLES / cycle) : fairShare(pieces);
    const places = this.#places(this.#row);
    const names = new Set(
      held.map(({ source, offer }) => nameOf(source.id, offer.seq)).filter((name) => places.has(name)),
    );
    return (sourceId, seq) => names.has(nameOf(sourceId, seq));
  }

  #choose(
    sources: readonly Source[],
    pieces: readonly PieceChoice[],
    { timeMs, roundMs }: Round,
  ): Choice | undefined {
    const places = this.#places([...this.#row, ...this.#unconfirmed]);
    const place = ({ source, offer }: Choice): number =>
      places.get(offer ? nameOf(source.id, offer.seq) : source.id) ?? ABSENT;
    const held = fairShare(pieces);
    const oldest = least(
      held.filter((piece) => place(piece) !== ABSENT),
      place,
    );
    if (oldest && place(oldest) <= 0) return oldest;

    const young = ({ offer }: PieceChoice, rounds: number): boolean =>
      offer.activeMs > timeMs - rounds * roundMs;
    const missing = held.filter((piece) => place(piece) === ABSENT);
    const homeless = pieces.filter((piece) => piece.offer.insistent && !held.includes(piece));
    const fresh: Choice[] = [
      // A new piece that can't be held still gets one try, since its recipient may be online.
      ...homeless.filter((piece) => young(piece, YOUNG_ROUNDS.try) && !this.#served(piece)),
      ...[...new Set(missing.map(({ source }) => source))].flatMap(
        (source) => this.#longestUnserved(missing.filter((piece) => piece.source === source)) ?? [],
      ),
      ...sources.filter((source) => source.ack()?.due).map((source) => ({ source })),
    ];
    const first = least(fresh, ({ source, offer }) => {
      const sinceMs = Math.max(
        offer?.sinceMs ?? source.ack()?.sinceMs ?? 0,
        this.#servedMs.get(source.id) ?? 0,
      );
      return sinceMs + DELAY_ROUNDS[offer?.urgency ?? 'ack'] * roundMs;
    });
    if (first || (oldest && place(oldest) < SLACK)) return first ?? oldest;

    // A young piece that has left the live table unread may well have a reader who missed it.
    const missed = held.filter(
      (piece) => place(piece) < ROW_TUPLES - LIVE_ROUNDS && young(piece, YOUNG_ROUNDS.repeat),
    );
    if (missed.length > 0) return least(missed, place);

    // Someone who is offline finds their acknowledgement only in the row.
    const fading = sources
      .filter((source) => source.ack())
      .sort((a, b) => (b.ack()?.sinceMs ?? 0) - (a.ack()?.sinceMs ?? 0))
      .slice(0, HELD.withAcks - held.length)
      .map((source): Choice => ({ source }))
      .filter((ack) => place(ack) < SLACK);
    const spare = [...fading, this.#longestUnserved(homeless) ?? []].flat();
    return least(spare, ({ source }) => this.#servedMs.get(source.id) ?? 0) ?? oldest;
  }

  /** Nothing outside the conversation whose turn it is has any say. */
  #chooseStrictly(
    sources: readonly Source[],
    pieces: readonly PieceChoice[],
    { turn, cycle }: Strictness,
  ): Choice | undefined {
    const acks = sources
      .filter((source) => source.turn === turn && source.ack())
      .map((source): Choice => ({ source }));
    const piece = this.#longestUnserved(
      pieces.filter(
        ({ source, offer }) => source.turn === turn && (offer.insistent || offer.rank < ROW_TUPLES / cycle),
      ),
    );
    if (piece && !this.#served(piece)) return piece;
    const due = acks.find(({ source }) => source.ack()?.due);
    return due ?? piece ?? least(acks, ({ source }) => this.#servedMs.get(source.id) ?? 0);
  }

  #served({ source, offer }: PieceChoice): boolean {
    return this.#servedMs.has(nameOf(source.id, offer.seq));
  }

  #longestUnserved(pieces: readonly PieceChoice[]): PieceChoice | undefined {
    return least(
      pieces,
      ({ source, offer }) => this.#servedMs.get(nameOf(source.id, offer.seq)) ?? offer.rank,
    );
  }

  /** For each piece, and each source, how many more deposits its newest tuple in `row` survives. */
  #places(row: readonly number[]): Map<string, number> {
    const places = new Map<string, number>();
    for (const { label, sourceId, seq } of this.#head.deposits) {
      const index = row.indexOf(label);
      if (index < 0) continue;
      for (const name of [sourceId, nameOf(sourceId, seq)]) places.set(name, index + ROW_TUPLES - row.length);
    }
    return places;
  }
}

const offered = (sources: readonly Source[]): PieceChoice[] =>
  sources.flatMap((source) => source.offers().map((offer) => ({ source, offer })));

/** Among equals the most recently active wins, so that contacts who never come back give way. */
const fairShare = (pieces: readonly PieceChoice[]): PieceChoice[] =>
  pieces
    .toSorted((a, b) => a.offer.rank - b.offer.rank || b.offer.activeMs - a.offer.activeMs)
    .slice(0, HELD.pieces);
