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
  #key: Uint8Array;
  /** A new key belongs to the step in which it is first used. */
  #step: number | undefined;

  constructor(epoch: number, key: Uint8Array, timeMs?: number) {
    this.epoch = epoch;
    this.#key = key;
    this.#step = timeMs === undefined ? undefined : stepOf(timeMs);
  }

  /** The key for a time no earlier than the last `advance`. A listener can't yet trust that time, so it isn't kept. */
  at(timeMs: number): Uint8Array {
    let key = this.#key;
    for (let step = this.#step ?? stepOf(timeMs); step < stepOf(timeMs); step++)
      key = derive(key, 'next step');
    return key;
  }

  /** Erases all keys from before `timeMs`, and returns the one for it. */
  advance(timeMs: number): Uint8Array {
    const key = this.at(timeMs);
    if (key !== this.#key) this.erase();
    this.#key = key;
    this.#step = stepOf(timeMs);
    return key;
  }

  erase(): void {
    this.#key.fill(0);
  }
}
