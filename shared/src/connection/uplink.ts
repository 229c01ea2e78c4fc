/**
 * Turns ticks into frames. Which frames, and how long, follows from the plan and the tick alone.
 *
 * Their content is whatever was staged in time. Anything missing is replaced by random bytes, which nobody
 * can tell from a sealed mailbox, a token or a query.
 */
import { randomBytes } from '../bytes.ts';
import {
  keyBytesDue,
  PHASE,
  type Plan,
  phaseOf,
  queryRoundOf,
  roundOf,
  TOKEN_BYTES,
  voiceSizes,
} from '../plan.ts';
import type { ClientFrame } from '../wire/frames.ts';

/** Content for a coming frame. `at` is a mailbox's tick, and the round of anything else. */
export interface Parcel {
  readonly kind: 'mailbox' | 'token' | 'key' | 'selector';
  readonly at: number;
  readonly bytes: Uint8Array;
}

/** Keys are staged a round ahead, so there are two at a time. */
const STAGED_PER_KIND = 2;

export class Uplink {
  readonly #staged: Record<Parcel['kind'], Parcel[]> = { mailbox: [], token: [], key: [], selector: [] };
  #query: { round: number; key: Uint8Array; sentBytes: number; genuine: boolean } | undefined;

  stage(parcel: Parcel): void {
    const parcels = this.#staged[parcel.kind];
    if (parcels.unshift(parcel) > STAGED_PER_KIND) parcels.pop();
  }

  /** Ticks must increase. `spoiled` is the round of a query that went out with a random part. */
  frames(plan: Plan, tick: number): { frames: ClientFrame[]; spoiled?: number } {
    const { keyBytes, selectorBytes } = voiceSizes(plan, plan.queryRows);
    const phase = phaseOf(plan, tick);
    const frames: ClientFrame[] = [
      { type: 'upload', tick, mailbox: this.#take('mailbox', tick, plan.mailboxBytes).bytes },
    ];
    if (phase === PHASE.token) {
      const round = roundOf(plan, tick);
      frames.push({ type: 'token', round, token: this.#take('token', round, TOKEN_BYTES).bytes });
    }

    const round = queryRoundOf(plan, tick);
    if (this.#query?.round !== round) {
      const { bytes, genuine } = this.#take('key', round, keyBytes);
      this.#query = { round, key: bytes, sentBytes: 0, genuine };
    }
    const query = this.#query;
    const due = keyBytesDue(plan, tick);
    frames.push({
      type: 'key',
      round,
      offset: query.sentBytes,
      piece: query.key.subarray(query.sentBytes, due),
    });
    query.sentBytes = due;
    if (phase !== PHASE.query) return { frames };

    const selector = this.#take('selector', round, selectorBytes);
    frames.push({ type: 'selector', round, rows: plan.queryRows, selector: selector.bytes });
    return query.genuine && selector.genuine ? { frames } : { frames, spoiled: round };
  }

  #take(kind: Parcel['kind'], at: number, length: number): { bytes: Uint8Array; genuine: boolean } {
    // The cover is drawn either way, so that both cases take the same time.
    const cover = randomBytes(length);
    const parcel = this.#staged[kind].find((staged) => staged.at === at && staged.bytes.length === length);
    this.#staged[kind] = this.#staged[kind].filter((staged) => staged.at > at);
    return { bytes: parcel?.bytes ?? cover, genuine: parcel !== undefined };
  }
}
