/** The plan: the public figures from which server and client derive every size and every moment. */
import type { ByteReader } from './bytes.ts';
import { PIR_SCHEMES, type PirScheme, type PirSizes, pirSizes, TABLE_LIMITS } from './pir.ts';

/** The operator's choices. They hold for as long as a connection does. */
export interface Profile {
  readonly scheme: PirScheme;
  readonly tickMs: number;
  readonly roundTicks: number;
  readonly mailboxBytes: number;
  /** Standing queries per client, and so the most people that one can hear at once. */
  readonly channels: number;
}

/** The part of the plan that follows the number of people online. It changes only between rounds. */
export interface Capacity {
  /** Rows in the voice table and the dial table. */
  readonly rows: number;
  /** Rows that a new query must cover. It runs ahead of `rows` while the table grows. */
  readonly queryRows: number;
}

export interface Plan extends Profile, Capacity {}

export const PROFILES = {
  talk: { scheme: 'matrix', tickMs: 120, roundTicks: 16, mailboxBytes: 256, channels: 3 },
  crowd: { scheme: 'matrix', tickMs: 240, roundTicks: 64, mailboxBytes: 256, channels: 1 },
  // 288 bytes are 64 pairs of slots, the most that six Galois keys can pack.
  fastpir: { scheme: 'fastpir', tickMs: 240, roundTicks: 8, mailboxBytes: 288, channels: 1 },
} as const satisfies Record<string, Profile>;

export const TOKEN_BYTES = 8;

/** The ticks of a round, counted from 0, at which its steps happen. */
export const PHASE = {
  /** Clients upload their dial token. */
  token: 0,
  /** The server sends the dial table, as this tick closes. */
  dial: 1,
  /** Clients choose the row of their next query. */
  aim: 3,
  /** Clients send that query's selector. It is answered from the next tick to close, or a few later in a crowd. */
  query: 4,
} as const;

/** Ticks and rounds are numbered from the Unix epoch. A tick is named by the moment at which it closes. */
export const tickTimeMs = (profile: Profile, tick: number): number => tick * profile.tickMs;
export const roundMs = (profile: Profile): number => profile.roundTicks * profile.tickMs;
export const roundTimeMs = (profile: Profile, round: number): number => round * roundMs(profile);
export const roundOf = (profile: Profile, tick: number): number => Math.floor(tick / profile.roundTicks);
export const phaseOf = (profile: Profile, tick: number): number => tick % profile.roundTicks;

/** The round of the query whose key is being uploaded at `tick`: the next one to send its selector. */
export const queryRoundOf = (profile: Profile, tick: number): number =>
  Math.ceil((tick - PHASE.query) / profile.roundTicks);

/** The channel that a round's query replaces. */
export const channelOf = (profile: Profile, round: number): number => round % profile.channels;

/** Names a round's query in answers. It is never 0, which stands for no query. */
export const queryTag = (round: number): number => (round % 0xffff_ffff) + 1;

export const voiceSizes = (profile: Profile, rows: number): PirSizes =>
  pirSizes(profile.scheme, { rows, width: profile.mailboxBytes });

/** How much of its query's key a client has uploaded once `tick` is sent: equal shares over one round. */
export function keyBytesDue(profile: Profile, tick: number): number {
  const ticksLeft = queryRoundOf(profile, tick) * profile.roundTicks + PHASE.query - tick;
  const { keyBytes } = voiceSizes(profile, 1);
  return Math.ceil((keyBytes * (profile.roundTicks - ticksLeft)) / profile.roundTicks);
}

/** One client's payload in each direction, without frame headers. `carried` gives what an upload or an answer takes on its way. */
export function bitsPerSecond(
  plan: Plan,
  carried: (bytes: number) => number = (bytes) => bytes,
): { readonly up: number; readonly down: number } {
  const { keyBytes, selectorBytes, commonBytes, ownBytes } = voiceSizes(plan, plan.queryRows);
  const up = plan.roundTicks * carried(plan.mailboxBytes) + TOKEN_BYTES + keyBytes + selectorBytes;
  const down = plan.roundTicks * carried(commonBytes + plan.channels * ownBytes) + plan.rows * TOKEN_BYTES;
  return { up: (up * 8000) / roundMs(plan), down: (down * 8000) / roundMs(plan) };
}

/** The least and the most that a client accepts, so that no server can exhaust it. */
export const PLAN_LIMITS = {
  tickMs: [60, 2400],
  roundTicks: [8, 256],
  mailboxBytes: [96, 2048],
  channels: [1, 8],
  rows: [1, 2 ** 20],
  queryRows: [1, 2 ** 20],
} as const satisfies Record<Exclude<keyof Plan, 'scheme'>, readonly [number, number]>;

const MAX_ROUND_MS = 120_000;
const MAX_BITS_PER_SECOND = 8_000_000;

export class PlanError extends Error {
  override readonly name = 'PlanError';
}

/** A scheme that this version lacks is a `PlanError`, since the frame that names it is well formed. */
export function readScheme(input: ByteReader): PirScheme {
  const code = input.u8();
  const scheme = PIR_SCHEMES[code];
  if (!scheme) throw new PlanError(`PIR scheme number ${code} is unknown`);
  return scheme;
}

export function checkPlan(plan: Plan): void {
  if (!PIR_SCHEMES.includes(plan.scheme)) throw new PlanError(`the PIR scheme ${plan.scheme} is unknown`);
  for (const [name, [least, most]] of Object.entries(PLAN_LIMITS)) {
    const value = plan[name as keyof typeof PLAN_LIMITS];
    if (!Number.isInteger(value) || value < least || value > most) {
      throw new PlanError(`${name} is ${value}, and must be a whole number from ${least} to ${most}`);
    }
  }
  if (plan.tickMs % 20 !== 0) throw new PlanError(`tickMs is ${plan.tickMs}, and must be a multiple of 20`);
  if (plan.queryRows < plan.rows) {
    throw new PlanError(`queries cover ${plan.queryRows} rows of a table that has ${plan.rows}`);
  }
  const [tableBytes, mostBytes] = [plan.rows * plan.mailboxBytes, TABLE_LIMITS[plan.scheme].bytes];
  if (tableBytes > mostBytes) {
    throw new PlanError(`the table would take ${tableBytes} bytes, and the most is ${mostBytes}`);
  }
  if (roundMs(plan) > MAX_ROUND_MS) {
    throw new PlanError(`a round takes ${roundMs(plan)} ms, and the most is ${MAX_ROUND_MS}`);
  }
  const { up, down } = bitsPerSecond(plan);
  const needed = Math.max(up, down);
  if (needed > MAX_BITS_PER_SECOND) {
    throw new PlanError(
      `each client would need ${Math.round(needed / 1000)} kbit/s, and the most is ${MAX_BITS_PER_SECOND / 1000}`,
    );
  }
}
