/** The microphones and speakers that the browser offers, and the user's choice among them. */

export type DeviceKind = 'microphone' | 'speaker';

export interface Device {
  readonly id: string;
  readonly label: string;
}

export interface DeviceChoice {
  /** Empty until the user has allowed the microphone once. */
  readonly offered: readonly Device[];
  /** Empty for the system's default, which also stands in while the chosen one is unplugged. */
  readonly chosenId: string;
}

const MEDIA_KINDS = { microphone: 'audioinput', speaker: 'audiooutput' } as const;
/** Chrome's aliases for whichever device the system prefers. */
const ALIASES = ['', 'default', 'communications'];
const storageKey = (kind: DeviceKind): string => `sotto/1 ${kind}`;

/** The choice belongs to the browser, not to an identity. Where it can't be saved, it lasts for this visit. */
export class Devices {
  readonly #wanted: Record<DeviceKind, string> = { microphone: load('microphone'), speaker: load('speaker') };

  choose(kind: DeviceKind, id: string): void {
    this.#wanted[kind] = id;
    try {
      localStorage.setItem(storageKey(kind), id);
    } catch {
      // See above.
    }
  }

  async list(): Promise<Record<DeviceKind, DeviceChoice>> {
    const all = await navigator.mediaDevices.enumerateDevices().catch(() => []);
    const choice = (kind: DeviceKind): DeviceChoice => {
      const offered = all
        .filter((device) => device.kind === MEDIA_KINDS[kind] && !ALIASES.includes(device.deviceId))
        .map(({ deviceId, label }, index) => ({ id: deviceId, label: label || `Device ${index + 1}` }));
      return { offered, chosenId: offered.find(({ id }) => id === this.#wanted[kind])?.id ?? '' };
    };
    return { microphone: choice('microphone'), speaker: choice('speaker') };
  }

  wanted(kind: DeviceKind): string {
    return this.#wanted[kind];
  }
}

function load(kind: DeviceKind): string {
  try {
    return localStorage.getItem(storageKey(kind)) ?? '';
  } catch {
    return '';
  }
}
