/** The arithmetic behind the traffic chart. */
import type { TickTraffic } from '@sotto/shared/view';
import type { PlanView } from '../../session/types.ts';

export interface DataRate {
  readonly sentKbitPerS: number;
  readonly receivedKbitPerS: number;
  readonly megabytesPerHour: number;
}

/**
 * The mean over whole rounds, since any part of a round would swing with its bumps. The oldest tick is left
 * out: a connection's first carries whole queries, and is many times the size of the rest.
 */
export function dataRate(traffic: readonly TickTraffic[], plan: PlanView): DataRate | undefined {
  const ticks = traffic.slice(1 + ((traffic.length - 1) % plan.roundTicks));
  if (ticks.length === 0) return undefined;
  const ms = ticks.length * plan.tickMs;
  const sent = ticks.reduce((sum, tick) => sum + tick.sentBytes, 0);
  const received = ticks.reduce((sum, tick) => sum + tick.receivedBytes, 0);
  return {
    sentKbitPerS: (sent * 8) / ms,
    receivedKbitPerS: (received * 8) / ms,
    megabytesPerHour: ((sent + received) / ms) * 3.6,
  };
}

/**
 * An SVG path of one bar a value, in a box `columns` wide and 100 high, with the last at the right.
 * A lone spike is cut off at twice the next tallest, so that it doesn't flatten the rest.
 */
export function barsPath(values: readonly number[], columns: number): string {
  const [tallest = 0, next = tallest] = [...values].sort((a, b) => b - a);
  const peak = Math.max(1, Math.min(tallest, 2 * next));
  const first = columns - values.length;
  return values
    .map((value, at) => `M${first + at + 0.5} 100V${Math.floor(100 - Math.min(1, value / peak) * 100)}`)
    .join('');
}

export function hexBytes(bytes: Uint8Array): string {
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, '0')).join(' ');
}
