/** The arithmetic behind the traffic chart. */
import type { TickTraffic } from '@sotto/shared/view';
import type { PlanView } from '../../session/types.ts';

export interface DataRate {
  readonly sentKbitPerS: number;
  readonly receivedKbitPerS: number;
  readonly megabytesPerHour: number;
}

/** The mean over whole rounds, since any part of a round would swing with its bumps. Needs one round. */
export function dataRate(traffic: readonly TickTraffic[], plan: PlanView): DataRate | undefined {
  const ticks = traffic.slice(traffic.length % plan.roundTicks);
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

/** An SVG path of one bar a value, in a box `columns` wide and 100 high, with the last at the right. */
export function barsPath(values: readonly number[], columns: number): string {
  const peak = Math.max(1, ...values);
  const first = columns - values.length;
  return values
    .map((value, at) => `M${first + at + 0.5} 100V${Math.floor(100 - (value / peak) * 100)}`)
    .join('');
}

export function hexBytes(bytes: Uint8Array): string {
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, '0')).join(' ');
}
