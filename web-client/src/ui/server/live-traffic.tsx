/** The live charts. Nothing else reads the traffic, so a tab that isn't showing them draws nothing per tick. */
import { type ReadonlySignal, useSignal } from '@preact/signals';
import type { TickTraffic } from '@sotto/shared/view';
import type { JSX } from 'preact';
import { useEffect } from 'preact/hooks';
import type { PlanView } from '../../session/types.ts';
import { useSession } from '../context.ts';
import { formatCount } from '../format.ts';
import { barsPath, dataRate, hexBytes } from './traffic.ts';

const COLUMNS = 96;
/** Every tick gets its bar, but several are drawn at once. */
const REDRAW_MS = 450;

function useTraffic(traffic: ReadonlySignal<readonly TickTraffic[]>): readonly TickTraffic[] {
  const shown = useSignal(traffic.peek());
  useEffect(() => {
    let drawnAtMs = Number.NEGATIVE_INFINITY;
    return traffic.subscribe((ticks) => {
      if (document.hidden || performance.now() - drawnAtMs < REDRAW_MS) return;
      drawnAtMs = performance.now();
      shown.value = ticks;
    });
  }, [traffic, shown]);
  return shown.value;
}

function Chart({
  label,
  values,
  per = 'tick',
}: {
  readonly label: string;
  readonly per?: 'tick' | 'round';
  readonly values: readonly number[];
}): JSX.Element {
  const range = values.length
    ? `${formatCount(Math.min(...values))} to ${formatCount(Math.max(...values))} bytes a ${per}`
    : '';
  return (
    <figure class="chart">
      <figcaption>
        <strong>{label}</strong> <span>{range}</span>
      </figcaption>
      <svg viewBox={`0 0 ${COLUMNS} 100`} preserveAspectRatio="none" aria-hidden="true">
        <path d={barsPath(values, COLUMNS)} />
      </svg>
    </figure>
  );
}

function Figure({
  label,
  value,
  unit,
}: {
  label: string;
  value: number | undefined;
  unit: string;
}): JSX.Element {
  return (
    <div>
      <dt>{label}</dt>
      <dd>
        <b>{value === undefined ? '–' : formatCount(value)}</b> {unit}
      </dd>
    </div>
  );
}

export function LiveTraffic({ plan }: { readonly plan: PlanView }): JSX.Element {
  const traffic = useTraffic(useSession().traffic);
  const rate = dataRate(traffic, plan);
  const recent = traffic.slice(-COLUMNS);
  const latest = traffic.at(-1);
  return (
    <section class="card stack traffic" aria-label="Live traffic">
      <dl class="figures">
        <Figure label="Up" value={rate?.sentKbitPerS} unit="kbit/s" />
        <Figure label="Down" value={rate?.receivedKbitPerS} unit="kbit/s" />
        <Figure label="Together" value={rate?.megabytesPerHour} unit="MB an hour" />
      </dl>
      <Chart label="Sent" values={recent.map((tick) => tick.sentBytes)} />
      <Chart label="Received" values={recent.map((tick) => tick.receivedBytes)} />
      <p class="hint">
        One bar a tick. Connecting makes a spike, and each round’s dial tokens and query a bump, call or no
        call.
      </p>
      <figure class="chart">
        <figcaption>
          <strong>Your latest upload</strong> <span>Speech or silence, it looks like this</span>
        </figcaption>
        <code class="sample">{latest && hexBytes(latest.sample)}</code>
      </figure>
    </section>
  );
}

export function MessageTraffic(): JSX.Element {
  const recent = useTraffic(useSession().messageTraffic).slice(-COLUMNS);
  const latest = recent.at(-1);
  return (
    <section class="card stack traffic" aria-label="Message traffic">
      <h2>Messages</h2>
      <Chart label="Sent" per="round" values={recent.map((round) => round.sentBytes)} />
      <Chart label="Received" per="round" values={recent.map((round) => round.receivedBytes)} />
      <p class="hint">
        One bar a round, in which everyone deposits one sealed tuple and makes one private read. The bumps are
        regular reads of the directory and of what was left for those offline, message or no message.
      </p>
      <figure class="chart">
        <figcaption>
          <strong>Your latest deposit</strong> <span>Message or cover, it looks like this</span>
        </figcaption>
        <code class="sample">{latest && hexBytes(latest.sample)}</code>
      </figure>
    </section>
  );
}
