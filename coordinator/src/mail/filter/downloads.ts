/** How much of the models each account has fetched from this node today. Encrypting a piece costs CPU each time. */

import { dayOf } from '@sotto/shared/contacts/chain';
import { toHex } from '../../hex.ts';

/** About 1.3 GB: five times the largest topic model. */
export const PIECES_PER_DAY = 2000;

export class Downloads {
  readonly #pieces = new Map<string, number>();
  #day = 0;

  take(account: Uint8Array, pieces: number, nowMs: number): boolean {
    if (dayOf(nowMs) > this.#day) {
      this.#day = dayOf(nowMs);
      this.#pieces.clear();
    }
    const key = toHex(account);
    const total = (this.#pieces.get(key) ?? 0) + pieces;
    if (total <= PIECES_PER_DAY) this.#pieces.set(key, total);
    return total <= PIECES_PER_DAY;
  }
}
