/**
 * Compares what a server saw of two real clients on the default plan, over the same stretch of time.
 *
 * Sizes, clear fields and events must be equal. Only what a starved process does, in a call or out of one,
 * is allowed for, and only rarely: missing a tick, losing a datagram, or sending an upload both ways.
 */
import { PARITY_PIECES } from '@sotto/shared/datagrams/pieces';
import { keyBytesDue, PHASE, PROFILES } from '@sotto/shared/plan';
import type { ClientFrame } from '@sotto/shared/wire/frames';
import type { Observation } from './wiretap.ts';

const PLAN = PROFILES.talk;
const MAX_UNEVEN = { share: 0.1, inARow: 8 } as const;
/** Clients back off at random, so they come back at different ticks, within this many. */
const RECONNECT_TICKS = 25;
const DATAGRAMS_PER_UPLOAD = 1 + PARITY_PIECES;

/** One client's frames for one tick, in words. */
interface Sent {
  readonly datagrams: string[];
  readonly socketUploads: string[];
  readonly reliable: string[];
}

interface Trace {
  readonly ticks: Map<number, Sent>;
  /** All that belongs to no tick, with the tick in which it came. */
  readonly events: { readonly tick: number; readonly what: string }[];
}

export const tickAt = (ms: number): number => Math.floor(ms / PLAN.tickMs);

/** The tick with which a frame is due. The order of arrival can't say, as the two ways overtake each other. */
function tickOf(frame: ClientFrame): number | undefined {
  if (frame.type === 'auth') return undefined;
  if (frame.type === 'upload') return frame.tick;
  const start = frame.round * PLAN.roundTicks;
  if (frame.type === 'token') return start + PHASE.token;
  if (frame.type === 'selector') return start + PHASE.query;
  return Array.from({ length: PLAN.roundTicks }, (_, early) => start + PHASE.query - early).find(
    (tick) => keyBytesDue(PLAN, tick) === frame.offset + frame.piece.length,
  );
}

function describe(seen: Observation): string {
  if (seen.kind === 'event') return seen.what;
  const clear = Object.entries(seen.frame).filter(([, value]) => !(value instanceof Uint8Array));
  return `${seen.kind} ${clear.map(([name, value]) => `${name}=${value}`).join(' ')} bytes=${seen.bytes}`;
}

function traceOf(observations: readonly Observation[], from: number, to: number): Trace {
  const trace: Trace = { ticks: new Map(), events: [] };
  for (const seen of observations) {
    const [came, due] = [tickAt(seen.atMs), seen.kind === 'event' ? undefined : tickOf(seen.frame)];
    if (seen.kind === 'event' || due === undefined) {
      if (came >= from && came <= to) trace.events.push({ tick: came, what: describe(seen) });
      continue;
    }
    const sent = trace.ticks.get(due) ?? { datagrams: [], socketUploads: [], reliable: [] };
    trace.ticks.set(due, sent);
    if (seen.kind === 'datagram') sent.datagrams.push(describe(seen));
    else (seen.frame.type === 'upload' ? sent.socketUploads : sent.reliable).push(describe(seen));
  }
  return trace;
}

function eventDifferences(a: Trace, b: Trace): string[] {
  const [x, y] = [a, b].map(({ events }) => events.map(({ what }) => what).join('; '));
  if (x !== y) return [`events: ${x} against ${y}`];
  return a.events
    .filter(({ tick }, i) => Math.abs(tick - (b.events[i]?.tick ?? tick)) > RECONNECT_TICKS)
    .map(({ what }) => `events: "${what}" came at another time`);
}

/** The differences in one tick that no starvation explains. */
function frameDifferences(a: Trace, b: Trace, tick: number): string[] {
  const both = [a, b].flatMap(({ ticks }) => ticks.get(tick) ?? []);
  const found: string[] = [];
  for (const [way, most] of [
    ['datagrams', DATAGRAMS_PER_UPLOAD],
    ['socketUploads', 1],
  ] as const) {
    const forms = new Set(both.flatMap((sent) => sent[way]));
    if (forms.size > 1) found.push([...forms].join(' against '));
    if (both.some((sent) => sent[way].length > most)) found.push(`too many of ${[...forms][0]}`);
  }
  // The tick after a missed one makes up that one's share of the key, and a connection can end within a tick.
  const steady = [a, b].every(({ ticks }) => [-1, 0, 1].every((by) => ticks.get(tick + by)?.reliable.length));
  const [x, y] = both.map(({ reliable }) => reliable.join('; '));
  if (steady && x !== y) found.push(`${x} against ${y}`);
  return found.map((difference) => `tick ${tick}: ${difference}`);
}

function ways({ ticks }: Trace, tick: number): string {
  const { datagrams = [], socketUploads = [], reliable = [] } = ticks.get(tick) ?? {};
  const rest = reliable.length > 0 ? '' : ', and nothing else';
  return `${datagrams.length} datagrams and ${socketUploads.length} uploads by WebSocket${rest}`;
}

/** Every way in which two traces differ between two ticks, in words. */
export function differences(
  one: readonly Observation[],
  other: readonly Observation[],
  from: number,
  to: number,
): string[] {
  const [a, b] = [traceOf(one, from, to), traceOf(other, from, to)];
  const cuts = a.events.filter(({ what }) => what === 'close').map(({ tick }) => tick);
  const found = eventDifferences(a, b);
  let uneven = 0;
  let inARow = 0;
  for (let tick = from; tick <= to; tick++) {
    found.push(...frameDifferences(a, b, tick));
    const reconnecting = cuts.some((cut) => tick >= cut && tick <= cut + RECONNECT_TICKS);
    const [x, y] = [ways(a, tick), ways(b, tick)];
    inARow = reconnecting || x === y ? 0 : inARow + 1;
    if (inARow > 0) uneven++;
    if (inARow === MAX_UNEVEN.inARow + 1) found.push(`tick ${tick}: for ${inARow} ticks, ${x} against ${y}`);
  }
  if (uneven > MAX_UNEVEN.share * (to - from)) found.push(`${uneven} of ${to - from} ticks were uneven`);
  return found;
}
