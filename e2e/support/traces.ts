/** Compares what a server saw of two real clients over the same stretch of time. */
import type { Observation } from './wiretap.ts';

/** A starved process now and then misses a tick, in a call or out of one. */
const MAX_MISSED = { share: 0.05, inARow: 4 } as const;

function describe(seen: Observation): string {
  if (seen.kind !== 'frame') return seen.kind === 'request' ? `request ${seen.path}` : seen.kind;
  const clear = Object.entries(seen.frame).filter(([, value]) => !(value instanceof Uint8Array));
  return `${clear.map(([name, value]) => `${name}=${value}`).join(' ')} bytes=${seen.bytes}`;
}

/** Each upload's tick, with all that came from it up to the next upload. */
export function byTick(seen: readonly Observation[]): Map<number, string> {
  const ticks = new Map<number, string>();
  let tick = 0;
  for (const one of seen) {
    if (one.kind === 'frame' && one.frame.type === 'upload') tick = one.frame.tick;
    ticks.set(tick, `${ticks.get(tick) ?? ''}${describe(one)}; `);
  }
  return ticks;
}

/** Every way in which two traces differ between two ticks, in words. */
export function differences(
  one: readonly Observation[],
  other: readonly Observation[],
  from: number,
  to: number,
): string[] {
  const [a, b] = [byTick(one), byTick(other)];
  const found: string[] = [];
  let missed = 0;
  let inARow = 0;
  for (let tick = from; tick <= to; tick++) {
    // The tick after a missed one makes up that one's share of the key, so its sizes are not compared either.
    const whole = [a, b].every((trace) => trace.has(tick) && trace.has(tick - 1));
    const shown = (trace: Map<number, string>): string =>
      whole
        ? (trace.get(tick) ?? '')
        : (trace.get(tick) ?? '').replace(/type=(upload|token|key|selector) [^;]*; /g, '');
    if (shown(a) !== shown(b)) found.push(`tick ${tick}: ${shown(a)} against ${shown(b)}`);
    inARow = a.has(tick) === b.has(tick) ? 0 : inARow + 1;
    if (inARow > 0) missed++;
    if (inARow === MAX_MISSED.inARow + 1) found.push(`tick ${tick}: one client has fallen silent`);
  }
  if (missed > MAX_MISSED.share * (to - from))
    found.push(`${missed} of ${to - from} ticks came from only one client`);
  return found;
}
