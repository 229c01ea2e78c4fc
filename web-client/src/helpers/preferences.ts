/** The user's choices about helping, and the device's speed, as this browser keeps them. */
import type { Limits } from '@sotto/shared/helpers/terms';

export const CPU_PERCENTS: readonly number[] = [10, 25, 50, 100];
export const MBIT_PER_SECOND: readonly number[] = [1, 2, 5, 20, 100];

export interface Preferences extends Limits {
  readonly on: boolean;
  readonly pauseOnBattery: boolean;
  /** Someone else's token, if this browser helps in their name. */
  readonly token: string;
}

export const DEFAULT_PREFERENCES: Preferences = {
  on: false,
  cpuPercent: 25,
  kbitPerSecond: 5000,
  pauseOnBattery: true,
  token: '',
};

const SPEED_KEY = 'sotto-helper-speed';
const keyOf = (slot: number): string => `sotto-helping-${slot}`;

/** Storage may be refused or damaged. Helping then starts switched off. */
function read(key: string): unknown {
  try {
    return JSON.parse(localStorage.getItem(key) ?? 'null');
  } catch {
    return null;
  }
}

function write(key: string, value: unknown): void {
  try {
    if (value === undefined) localStorage.removeItem(key);
    else localStorage.setItem(key, JSON.stringify(value));
  } catch {
    // The choice still holds until the page is closed.
  }
}

/** What an erased identity left in the slot is dropped, so that a new one starts with helping off. */
export function loadPreferences(slot: number, identity: string): Preferences {
  const saved = (read(keyOf(slot)) ?? {}) as Record<string, unknown>;
  if (saved.identity !== identity) {
    write(keyOf(slot), undefined);
    return DEFAULT_PREFERENCES;
  }
  const { cpuPercent, kbitPerSecond } = DEFAULT_PREFERENCES;
  return {
    on: saved.on === true,
    cpuPercent: CPU_PERCENTS.find((percent) => percent === saved.cpuPercent) ?? cpuPercent,
    kbitPerSecond:
      MBIT_PER_SECOND.map((mbit) => 1000 * mbit).find((kbit) => kbit === saved.kbitPerSecond) ??
      kbitPerSecond,
    pauseOnBattery: saved.pauseOnBattery !== false,
    token: typeof saved.token === 'string' ? saved.token : '',
  };
}

export function savePreferences(slot: number, identity: string, preferences: Preferences): void {
  write(keyOf(slot), { ...preferences, identity });
}

export function loadSpeed(): number | undefined {
  const speed = read(SPEED_KEY);
  return Number.isInteger(speed) ? (speed as number) : undefined;
}

export function saveSpeed(speed: number): void {
  write(SPEED_KEY, speed);
}
