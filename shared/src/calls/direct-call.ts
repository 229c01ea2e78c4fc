/** A call between two contacts. */
import type { Profile } from '../plan.ts';
import type { Contact } from '../vault.ts';
import { Call, type CallStart, type Post } from './call.ts';
import { Conference, type Peer } from './conference.ts';
import type { Sighting } from './dial-table.ts';
import { tokenFor } from './pair-keys.ts';

export class DirectCall extends Call {
  readonly #peer: Peer;

  constructor(contact: Contact, start: CallStart) {
    super(contact.id, new Conference(0, ''), start);
    this.#peer = this.conference.admit(contact, 0, start.nowMs);
  }

  token(_profile: Profile, roundMs: number): Uint8Array | undefined {
    const state = this.phase === 'outgoing' ? 'ringing' : 'in-call';
    return tokenFor(this.#peer.contact, { state, attempt: this.attempt }, roundMs);
  }

  parting(): Post | undefined {
    if (this.outcome !== 'declined' || this.phase !== 'incoming') return undefined;
    return (roundMs) => tokenFor(this.#peer.contact, { state: 'declined', attempt: this.attempt }, roundMs);
  }

  follow({ state, attempt, row, roundMs }: Sighting, nowMs: number): void {
    this.#peer.row = row;
    if (this.phase !== 'outgoing' || attempt !== this.attempt) return;
    // A reply comes a round after the ring at the soonest. Anything sooner is left over from an earlier call.
    if (this.postedMs === undefined || roundMs <= this.postedMs) return;
    if (state === 'in-call') this.connect(nowMs);
    if (state === 'declined') this.outcome ??= 'declined';
  }

  protected left(): void {
    this.deserted();
  }
}
