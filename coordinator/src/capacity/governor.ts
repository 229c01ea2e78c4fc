/**
 * Says how many people may be online. It starts from the cost model, and once there is a crowd to learn from it goes
 * by how busy the ticks really are. That takes in what the model leaves out: data channels, TLS, helpers, the rest
 * of a cluster, and other programs on the machine. It does no IO and reads no clock.
 */
import type { PirScheme } from '@sotto/shared/pir';
import type { Profile } from '@sotto/shared/plan';
import {
  BUSY_SHARE,
  type Demand,
  fitsMemory,
  loadOf,
  type Machine,
  mostUsers,
  type Speed,
  TABLE_FILL,
  totalDemand,
} from './model.ts';

/** So few that a server which seems too slow for them is more likely just disturbed. */
export const FEW_USERS = { matrix: 64, fastpir: 8 } as const satisfies Record<PirScheme, number>;
/** The median over this long decides, so that a shorter disturbance changes nothing. */
const WINDOW_MS = 12_000;
const LEAST_SAMPLES = 8;
/** How far past both the model and the present crowd good ticks may raise the limit. */
const MOST_GROWTH = 1.25;

export interface GovernorOptions {
  readonly profile: Profile;
  readonly messageRoundMs: number;
  readonly minRows: number;
  /** The operator's cap. */
  readonly maxRows: number;
  /** This many are let in however slow the machine seems. */
  readonly minUsers?: number | undefined;
  readonly machine: Machine;
  readonly speed: Speed;
}

export class Governor {
  /** What the memory allows, within the operator's cap. */
  readonly byMemory: number;
  /** What the model says that the cores allow, within that. */
  readonly bySpeed: number;
  readonly #options: GovernorOptions;
  readonly #floor: number;
  /** For each recent tick, how busy it was over how busy the model says. */
  readonly #ratios: number[] = [];
  readonly #window: number;
  #limit: number;

  constructor(options: GovernorOptions) {
    const { profile, maxRows, machine, minUsers = FEW_USERS[profile.scheme] } = options;
    this.#options = options;
    this.#window = Math.max(LEAST_SAMPLES, Math.ceil(WINDOW_MS / profile.tickMs));
    const fitting = mostUsers(maxRows, (users) => fitsMemory(this.#demand(users), machine));
    // The base of the model is generous, and must not close a small machine altogether.
    this.byMemory = Math.max(fitting, Math.min(maxRows, FEW_USERS.fastpir));
    this.#floor = Math.min(minUsers, this.byMemory);
    this.bySpeed = this.#usersAt(1);
    this.#limit = this.bySpeed;
  }

  get limit(): number {
    return this.#limit;
  }

  /** Takes one tick: the people online, and the share of it for which the workers or the event loop were busy. */
  observe(users: number, busyShare: number): void {
    if (users < this.#floor) this.#ratios.length = 0;
    else if (this.#ratios.push(busyShare / this.#load(users)) > this.#window) this.#ratios.shift();

    this.#limit = this.bySpeed;
    if (this.#ratios.length < this.#window) return;
    const observed = this.#usersAt(this.#ratios.toSorted((a, b) => a - b)[this.#window >> 1] as number);
    // A light load says little about a heavy one.
    if (2 * users < Math.min(observed, this.bySpeed)) return;
    this.#limit = Math.min(observed, Math.max(this.bySpeed, Math.ceil(MOST_GROWTH * users)));
  }

  #usersAt(ratio: number): number {
    const users = mostUsers(this.byMemory, (each) => ratio * this.#load(each) <= BUSY_SHARE);
    return Math.max(this.#floor, users);
  }

  #load(users: number): number {
    return loadOf(this.#demand(users), this.#options.machine.cores);
  }

  #demand(users: number): Demand {
    const { profile, messageRoundMs, minRows, maxRows, speed } = this.#options;
    const rows = Math.min(maxRows, Math.max(minRows, Math.ceil(users / TABLE_FILL)));
    return totalDemand({ profile, messageRoundMs, users, rows }, speed);
  }
}
