/** Limits who is given a slot. A slot lasts until its account is deleted, so one address must not use them all up. */

import { ROW_BYTES } from '@sotto/shared/messages/plan';
import { CLOSE } from '@sotto/shared/wire/frames';
import { NetworkRates } from '../connections/origins.ts';
import { Rejection } from '../connections/transport.ts';

/** For each network: this many at once, and then one in this time. */
const PACE = { burst: 100, costMs: 180_000 } as const;
const MAX_NETWORKS = 65_536;
/** The coordinator has up to three copies of a row, and a worker one of twice the size. */
const BYTES_PER_SLOT = 5 * ROW_BYTES;
const SHARE_OF_MEMORY = 1 / 4;

export const noSlot = (): Rejection => new Rejection(CLOSE.full, 'the server has no room for more accounts');

export class NewSlots {
  readonly #most: number;
  readonly #rates = new NetworkRates(PACE.costMs, PACE.burst * PACE.costMs, MAX_NETWORKS);

  constructor(memoryBytes: number) {
    this.#most = (SHARE_OF_MEMORY * memoryBytes) / BYTES_PER_SLOT;
  }

  /** Throws a `Rejection` unless one more may be given out, beside those `taken`. Loopback has no network. */
  take(network: string | undefined, taken: number, nowMs: number): void {
    if (taken >= this.#most) throw noSlot();
    if (!this.#rates.take(network, nowMs))
      throw new Rejection(CLOSE.full, 'too many new accounts have come from this address');
  }
}
