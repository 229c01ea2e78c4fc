/** What competes for a client's one deposit and one read in each round. */
import { LIVE_ROUNDS } from './plan.ts';
import type { Stream } from './tuple.ts';

/** Short messages go first, then long ones, then acknowledgements. Whatever waits gains on the others. */
export const DELAY_ROUNDS = { short: 0, long: 2, ack: 3 } as const;
export type Urgency = keyof typeof DELAY_ROUNDS;

/** A hint tells a reader whether a tuple is worth its read. It is not authenticated, so it decides nothing else. */
export interface Hint {
  /** `opening` is anything from a side that doesn't yet know that the other has its session. */
  readonly kind: Urgency | 'opening';
  /** The low bits of a piece's number, or of the sum of the acknowledgements. */
  readonly value: number;
}

const HINT_KINDS = ['short', 'long', 'ack', 'opening'] as const;
export const HINT_VALUES: number = 2 ** 14;

export const writeHint = ({ kind, value }: Hint): number =>
  HINT_KINDS.indexOf(kind) * HINT_VALUES + (value % HINT_VALUES);

export const readHint = (bits: number): Hint => ({
  kind: HINT_KINDS[Math.floor(bits / HINT_VALUES)] ?? 'opening',
  value: bits % HINT_VALUES,
});

/** A piece that some recipient lacks. */
export interface Offer {
  readonly seq: number;
  /** How many pieces before it that recipient lacks too. */
  readonly rank: number;
  readonly urgency: Urgency;
  readonly sinceMs: number;
  /** When it was written, or when that recipient last acknowledged a piece, whichever is later. */
  readonly activeMs: number;
  /** It is deposited now and then even if the backlog has no room to keep it. */
  readonly insistent: boolean;
}

/** Something that this client sends. */
export interface Source {
  /** With a piece's number it names that piece for good. */
  readonly id: string;
  /** Its place in strict scheduling. */
  readonly turn: number;
  offers(): Offer[];
  /** Since when the other side has needed our acknowledgement, and whether one has yet to go out. */
  ack(): { readonly sinceMs: number; readonly due: boolean } | undefined;
  /** The tuple with this piece, or with acknowledgements alone. */
  compose(seq: number | undefined, timeMs: number): Uint8Array | undefined;
}

/** Something that this client listens to. The object lasts as long as that does. */
export interface Feed {
  readonly id: string;
  readonly turn: number;
  /** The sender's row in the backlog. */
  readonly slot: number;
  readonly stream: Stream;
  /** Absent if the tuple holds nothing new. */
  want(hint: Hint, timeMs: number): Urgency | undefined;
  take(plain: Uint8Array, timeMs: number): void;
}

/** In strict scheduling, each conversation has one round in every `cycle`. First contacts share turn 0. */
export interface Strictness {
  readonly cycle: number;
  readonly turn: number;
}

/**
 * Whose turn it is to be read. In a cycle that outlasts the live table the order shifts from one cycle to the next, or two
 * strict contacts could miss each other for ever.
 */
export const readingTurn = (visit: number, cycle: number): number =>
  (visit + (cycle > LIVE_ROUNDS ? 3 * Math.floor(visit / cycle) : 0)) % cycle;

export function least<T>(items: readonly T[], cost: (item: T) => number): T | undefined {
  let best: { readonly item: T; readonly cost: number } | undefined;
  for (const item of items) {
    const next = { item, cost: cost(item) };
    if (!best || next.cost < best.cost) best = next;
  }
  return best?.item;
}
