/**
 * Says how many people may be online, and how many of them may have a data channel. It starts from the cost model, and once there is a crowd to learn from it goes
 * by how busy the ticks really are. That takes in what the model leaves out: TLS, helpers, the rest
 * of a cluster, and other programs on the machine. It does no IO and reads no clock.
 */

import type { PirScheme } from '@sotto/shared/pir';
import { PLAN_LIMITS, type Profile } from '@sotto/shared/plan';
import { greatest } from '../greatest.ts';
import {
  BUSY_SHARE,
  type Demand,
  fitsMemory,
  loadOf,
  type Machine,
  type Speed,
  TABLE_FILL,
  totalDemand,
} from './model.ts';

/** So few that a server which seems too slow for them is more likely just disturbed. */
export const FEW_USERS = { matrix: 64, fastpir: 8 } as const satisfies Record<PirScheme, number>;
/** Likewise for data channels. */
const FEW_CHANNELS = 16;
/** The median over this long decides, so that a brief disturbance changes nothing. A third of it will do at first. */
const WINDOW_MS = 12_000;
const LEAST_SAMPLES = 12;
/** How far past both the model and the crowd at the window's start good ticks may raise the limit. */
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
  byMemory = 0;
  /** What the model says that the cores allow, within that. */
  bySpeed = 0;
  /** The same without those bounds. */
  unbounded = 0;
  /** This many are always let in. */
  floor = 0;
  readonly #options: GovernorOptions;
  #tableRows = 0;
  /** For each recent tick, the people online, and how busy it was over how busy the model says. */
  readonly #samples: { readonly users: number; readonly ratio: number }[] = [];
  readonly #window: number;
  #limit: number;
  #channelLimit: number;

  constructor(options: GovernorOptions) {
    this.#options = options;
    this.#window = Math.max(LEAST_SAMPLES, Math.ceil(WINDOW_MS / options.profile.tickMs));
    this.follow(options.minRows);
    this.#limit = this.bySpeed;
    this.#channelLimit = this.#channelsAt(0, 1);
  }

  /** Takes the table's real size, which in a cluster is more than this node's people need. */
  follow(tableRows: number): void {
    if (tableRows === this.#tableRows) return;
    this.#tableRows = tableRows;
    const { profile, maxRows, machine, minUsers = FEW_USERS[profile.scheme] } = this.#options;
    const fitting = greatest(maxRows, (users) => fitsMemory(this.#demand(users), machine));
    // The base of the model is generous, and must not close a small machine altogether.
    this.byMemory = Math.max(fitting, Math.min(maxRows, FEW_USERS.fastpir));
    this.floor = Math.min(minUsers, this.byMemory);
    this.bySpeed = this.#usersAt(1);
    this.unbounded = greatest(PLAN_LIMITS.rows[1], (users) => this.#load(users) <= BUSY_SHARE);
  }

  get limit(): number {
    return this.#limit;
  }

  /** What the people online leave time for. */
  get channelLimit(): number {
    return this.#channelLimit;
  }

  /** Takes one tick: who was served, and how busy it was in the sense of `loadOf`, unless it was no ordinary one. */
  observe(users: number, dataChannels: number, busyShare: number | undefined): void {
    const samples = this.#samples;
    if (busyShare !== undefined) samples.push({ users, ratio: busyShare / this.#load(users, dataChannels) });
    if (users < this.floor) samples.length = 0;
    if (samples.length > this.#window) samples.shift();

    const median = samples.toSorted((a, b) => a.ratio - b.ratio)[samples.length >> 1];
    const ratio = median && 3 * samples.length >= this.#window ? median.ratio : 1;
    const observed = this.#usersAt(ratio);
    this.#channelLimit = this.#channelsAt(users, ratio);
    // A light load says little about a heavy one.
    const isLight = 2 * users < Math.min(observed, this.bySpeed);
    this.#limit = isLight
      ? this.bySpeed
      : Math.min(observed, Math.max(this.bySpeed, Math.ceil(MOST_GROWTH * (samples[0]?.users ?? 0))));
  }

  #channelsAt(users: number, ratio: number): number {
    const fits = (channels: number): boolean => {
      const demand = this.#demand(Math.max(users, channels), channels);
      const { machine } = this.#options;
      return ratio * loadOf(demand, machine.cores) <= BUSY_SHARE && fitsMemory(demand, machine);
    };
    return Math.max(FEW_CHANNELS, greatest(2 * this.byMemory, fits));
  }

  #usersAt(ratio: number): number {
    const users = greatest(this.byMemory, (each) => ratio * this.#load(each) <= BUSY_SHARE);
    return Math.max(this.floor, users);
  }

  #load(users: number, dataChannels: number = 0): number {
    return loadOf(this.#demand(users, dataChannels), this.#options.machine.cores);
  }

  #demand(users: number, dataChannels: number = 0): Demand {
    const { profile, messageRoundMs, maxRows, speed } = this.#options;
    const rows = Math.min(maxRows, Math.max(this.#tableRows, Math.ceil(users / TABLE_FILL)));
    return totalDemand({ profile, messageRoundMs, users, dataChannels, rows }, speed);
  }
}
