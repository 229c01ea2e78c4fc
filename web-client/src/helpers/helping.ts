/**
 * Runs a helper whenever the user wants one and is online. Nothing here reads the call's state: starting, stopping
 * or measuring because of a call would show it to the server.
 */
import { computed, effect, type ReadonlySignal, signal } from '@preact/signals';
import type { HelperView } from '@sotto/shared/helpers/helper';
import { HELPER_MEMORY_MIB, OFFER_LIMITS } from '@sotto/shared/helpers/terms';
import type { Session } from '../session/types.ts';
import { loadPreferences, loadSpeed, type Preferences, savePreferences, saveSpeed } from './preferences.ts';
import { measureKernel, startHelper } from './workers.ts';

/** Why no helper runs, though the switch is on. */
export type Pause = 'offline' | 'battery' | 'fastpir' | 'failed';

export interface Helping {
  readonly preferences: ReadonlySignal<Preferences>;
  readonly pause: ReadonlySignal<Pause | undefined>;
  /** Absent until the running helper has something to say. */
  readonly view: ReadonlySignal<HelperView | undefined>;
  /** Whether this browser tells when it is on battery. */
  readonly knowsBattery: boolean;
  change(change: Partial<Preferences>): void;
  revokeTokens(): Promise<void>;
  stop(): void;
}

interface Battery extends EventTarget {
  readonly charging: boolean;
}

/** Only the charger is watched. The charge would fall faster in a call. */
async function watchCharger(): Promise<ReadonlySignal<boolean> | undefined> {
  const battery = await (navigator as { getBattery?(): Promise<Battery> })
    .getBattery?.()
    .catch(() => undefined);
  if (!battery) return undefined;
  const charging = signal(battery.charging);
  battery.addEventListener('chargingchange', () => {
    charging.value = battery.charging;
  });
  return charging;
}

/**
 * It is measured as the page starts, before a call can be on, and so also for those who have never helped.
 * Measuring when the switch is turned on would give a lower figure in a call.
 */
async function speedAtStart(isHelping: boolean): Promise<number> {
  const [least, most] = OFFER_LIMITS.speed;
  const saved = loadSpeed();
  const measured = saved && !isHelping ? saved : await measureKernel().catch(() => 0);
  const speed = Math.min(most, Math.max(least, saved ?? 0, measured));
  if (measured > 0) saveSpeed(speed);
  return speed;
}

/** Call it as the page starts. */
export async function startHelping(session: Session, slot: number): Promise<Helping> {
  const [identity, charging] = await Promise.all([session.helpers.identity(), watchCharger()]);
  const preferences = signal(loadPreferences(slot, identity));
  const speed = speedAtStart(preferences.value.on);
  const view = signal<HelperView | undefined>(undefined);
  const hasFailed = signal(false);
  const revocations = signal(0);

  const pause = computed((): Pause | undefined => {
    const { connection, bound, plan } = session.state.value;
    if (plan && plan.scheme !== 'matrix') return 'fastpir';
    if (!bound || connection.status === 'offline' || connection.status === 'halted') return 'offline';
    if (preferences.value.pauseOnBattery && charging?.value === false) return 'battery';
    return hasFailed.value ? 'failed' : undefined;
  });
  const fail = (): void => {
    hasFailed.value = true;
  };
  const show = (next: HelperView): void => {
    view.value = next;
  };

  const stop = effect(() => {
    const { on, token, cpuPercent, kbitPerSecond } = preferences.value;
    void revocations.value;
    view.value = undefined;
    if (!on || pause.value) return undefined;
    let isWanted = true;
    let stopHelper = (): void => undefined;
    Promise.all([token || session.helpers.issueToken(), speed]).then(([text, measured]) => {
      const offer = { cpuPercent, kbitPerSecond, speed: measured, memoryMib: HELPER_MEMORY_MIB };
      if (isWanted) stopHelper = startHelper(text, offer, show, fail);
    }, fail);
    return () => {
      isWanted = false;
      stopHelper();
    };
  });

  return {
    preferences,
    pause,
    view,
    knowsBattery: charging !== undefined,
    change(change) {
      preferences.value = { ...preferences.value, ...change };
      hasFailed.value = false;
      savePreferences(slot, identity, preferences.value);
    },
    async revokeTokens() {
      await session.helpers.revokeTokens();
      // This browser's own token went with the others, so it starts again with a new one.
      revocations.value++;
    },
    stop,
  };
}
