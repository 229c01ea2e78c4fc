/** Lending this browser to the server. */

import { signal } from '@preact/signals';
import { type HelperView, STATUS_WORDS } from '@sotto/shared/helpers/helper';
import type { JSX } from 'preact';
import { useEffect } from 'preact/hooks';
import {
  CPU_PERCENTS,
  type Helping,
  MBIT_PER_SECOND,
  type Pause,
  startHelping,
} from '../../helpers/index.ts';
import { useSession } from '../context.ts';
import { formatCount, formatSize } from '../format.ts';
import { SwitchRow } from '../kit/controls.tsx';
import { SelectField } from '../kit/fields.tsx';
import { Card } from '../kit/page.tsx';
import { ProxyTokens } from './proxy-tokens.tsx';
import './helpers.css';

const current = signal<Helping | undefined>(undefined);

const PAUSE_WORDS: Readonly<Record<Pause, string>> = {
  offline: 'Paused while you are offline.',
  battery: 'Paused until you plug in.',
  fastpir: STATUS_WORDS.fastpir,
  failed: 'Helping has stopped, perhaps for lack of memory. Switch it off and on to try again.',
};

const STEPS = new Intl.NumberFormat('en', { notation: 'compact', compactDisplay: 'long' });

/** Runs for as long as the app does, whichever screen is open. */
export function useHelping(slot: number): void {
  const session = useSession();
  useEffect(() => {
    const starting = startHelping(session, slot).then((helping) => {
      current.value = helping;
    });
    return () =>
      void starting.then(() => {
        current.value?.stop();
        current.value = undefined;
      });
  }, [session, slot]);
}

function statusOf(pause: Pause | undefined, view: HelperView | undefined): string {
  if (pause) return PAUSE_WORDS[pause];
  if (view?.status !== 'helping') return STATUS_WORDS[view?.status ?? 'connecting'];
  if (view.evictions > 0) {
    return 'Some results reach the server too late to use, so you get less work for a few minutes.';
  }
  return view.slices > 0 ? STATUS_WORDS.helping : 'Ready, and waiting for work.';
}

function Progress({ helping }: { readonly helping: Helping }): JSX.Element {
  const view = helping.view.value;
  const figures = view && {
    'Results used': formatCount(view.accepted),
    'Too late': formatCount(view.late),
    Multiplications: STEPS.format(view.products),
    Traffic: formatSize(view.receivedBytes + view.sentBytes),
    Credit: formatCount(Math.floor(view.credit / 1000)),
  };
  return (
    <div class="help-progress stack">
      <p role="status">{statusOf(helping.pause.value, view)}</p>
      {figures && (
        <dl class="figures small">
          {Object.entries(figures).map(([label, value]) => (
            <div key={label}>
              <dt>{label}</dt>
              <dd>{value}</dd>
            </div>
          ))}
        </dl>
      )}
    </div>
  );
}

/** The switch, its limits and the work done, in Settings. */
export function HelpCard(): JSX.Element | undefined {
  const helping = current.value;
  if (!helping) return undefined;
  const { on, cpuPercent, kbitPerSecond, pauseOnBattery } = helping.preferences.value;
  if (helping.pause.value === 'fastpir') {
    return (
      <Card title="Help the server">
        <p>{PAUSE_WORDS.fastpir}</p>
      </Card>
    );
  }
  return (
    <Card title="Help the server">
      <p>
        This browser can do some of the server’s arithmetic. It sees only scrambled data, and leaves room for
        your own calls. You earn credit, which puts you first in line when the server is full.
      </p>
      <SwitchRow label="Lend this browser" on={on} onChange={(next) => helping.change({ on: next })} />
      {on && <Progress helping={helping} />}
      <div class="help-limits">
        <SelectField
          label="Processor limit"
          value={cpuPercent}
          options={CPU_PERCENTS.map((percent) => [percent, `${percent}% of one core`])}
          onChange={(percent) => helping.change({ cpuPercent: percent })}
        />
        <SelectField
          label="Bandwidth limit"
          value={kbitPerSecond / 1000}
          options={MBIT_PER_SECOND.map((mbit) => [mbit, `${mbit} Mbit/s each way`])}
          onChange={(mbit) => helping.change({ kbitPerSecond: 1000 * mbit })}
        />
      </div>
      <p class="hint">
        Keep the bandwidth well below your connection’s. The server sees these limits, and roughly how fast
        this device is.
      </p>
      {helping.knowsBattery ? (
        <SwitchRow
          label="Pause on battery"
          on={pauseOnBattery}
          onChange={(next) => helping.change({ pauseOnBattery: next })}
        />
      ) : (
        <p class="hint">
          This browser doesn’t say when it is on battery, so switch helping off when you unplug.
        </p>
      )}
      <ProxyTokens helping={helping} />
    </Card>
  );
}
