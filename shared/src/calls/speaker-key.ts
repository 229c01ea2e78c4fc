/**
 * The key that one person speaks under. It is hashed onwards every two seconds, so whoever joins a call can't
 * open what was said before, even if the server kept it. It is replaced when someone leaves.
 */
import { derive } from '../keys.ts';

const STEP_MS = 2000;
const stepOf = (timeMs: number): number => Math.floor(timeMs / STEP_MS);

export class SpeakerKey {
  /** It counts a speaker's keys from 1 to 255 and round again. 0 stands for no key. */
  readonly epoch: number;
  /** From the present step on. Those ahead are kept, so that a server can't have them worked out over and over. */
  readonly #keys: Uint8Array[];
  /** A new key belongs to the step in which it is first used. */
  #step: number | undefined;

  constructor(epoch: number, key: Uint8Array, timeMs?: number) {
    this.epoch = epoch;
    this.#keys = [key];
    this.#step = timeMs === undefined ? undefined : stepOf(timeMs);
  }

  /** The key for a time no earlier than the last `advance`. */
  at(timeMs: number): Uint8Array {
    const keys = this.#keys;
    const ahead = this.#ahead(timeMs);
    while (keys.length <= ahead) keys.push(derive(keys.at(-1) as Uint8Array, 'next step'));
    return keys[ahead] as Uint8Array;
  }

  /** Erases all keys from before `timeMs`, and returns the one for it. */
  advance(timeMs: number): Uint8Array {
    const key = this.at(timeMs);
    for (const past of this.#keys.splice(0, this.#ahead(timeMs))) past.fill(0);
    this.#step = stepOf(timeMs);
    return key;
  }

  erase(): void {
    for (const key of this.#keys) key.fill(0);
  }

  #ahead(timeMs: number): number {
    return Math.max(0, stepOf(timeMs) - (this.#step ?? stepOf(timeMs)));
  }
}
