/** What a call with one contact and a call with a group have in common: its phases, its time limits and its speech. */
import { type Profile, roundMs, tickTimeMs } from '../plan.ts';
import type { CallOutcome, CallRecord, CallView } from '../view.ts';
import type { Conference, Peer, Utterance } from './conference.ts';
import type { Sighting } from './dial-table.ts';
import type { Speech } from './mailbox.ts';
import type { Attempt } from './pair-keys.ts';
import type { Fetched } from './tuner.ts';

/** Each limit is a time plus some rounds, since signals take rounds to cross. */
const LIMITS = {
  ring: { ms: 40_000, rounds: 2 },
  /** Longer than the caller rings. It stops only a caller who doesn't. */
  beingRung: { ms: 50_000, rounds: 3 },
  connect: { ms: 10_000, rounds: 5 },
  /** Without speech, the user is told. */
  interruption: { ms: 1500, rounds: 1 / 8 },
  /** Without speech, someone counts as having left a group's call that goes on without them. They can come back. */
  absence: { ms: 4000, rounds: 5 },
  /** Without speech, the call ends. It is long enough for either side to reconnect. */
  silence: { ms: 30_000, rounds: 3 },
} as const;

export const exceeds = (limit: keyof typeof LIMITS, profile: Profile, elapsedMs: number): boolean =>
  elapsedMs > LIMITS[limit].ms + LIMITS[limit].rounds * roundMs(profile);

/** Makes a token for a round, unless that day's key is missing. */
export type Post = (roundMs: number) => Uint8Array | undefined;

export interface Voice extends Speech {
  readonly contactId: string;
}

export type Phase = Exclude<CallView['phase'], 'idle'>;

export abstract class Call {
  /** The contact's id, or the group's. */
  readonly partyId: string;
  readonly conference: Conference;
  /** The contact who rang us, if one did. */
  readonly callerId: string | undefined;
  /** What our tokens carry: the attempt that they rang with, if they did, or else ours. */
  attempt: Attempt;
  /** The round of our first token. Until then the call sends nothing, so a wait for the token doesn't show. */
  postedMs: number | undefined;
  /** Set when the call has ended. */
  outcome: CallOutcome | undefined;
  #phase: Phase;
  #sinceMs: number;
  #heardAtMs = 0;
  readonly #startedAtMs: number;

  protected constructor(partyId: string, conference: Conference, start: CallStart) {
    this.partyId = partyId;
    this.conference = conference;
    this.callerId = start.callerId;
    this.attempt = start.attempt;
    this.#phase = start.callerId === undefined ? 'outgoing' : 'incoming';
    this.#sinceMs = this.#startedAtMs = start.nowMs;
  }

  get phase(): Phase {
    return this.#phase;
  }

  /** This round's token. Call it once a round, and not while the call is incoming. */
  abstract token(profile: Profile, roundMs: number): Uint8Array | undefined;

  /** The token that tells the others that we have declined or left, if that takes one. */
  abstract parting(): Post | undefined;

  /** Takes a token that was posted for this call's party. */
  abstract follow(sighting: Sighting, nowMs: number): void;

  protected abstract left(peer: Peer, timeMs: number): void;

  /** Whether a contact or group has a part in this call. */
  involves(id: string): boolean {
    return id === this.partyId;
  }

  view(profile: Profile, nowMs: number): Exclude<CallView, { phase: 'idle' }> {
    const { partyId } = this;
    if (this.#phase !== 'talking') return { phase: this.#phase, partyId };
    const peerMuted = this.conference.peers.every(({ muted }) => muted);
    const interrupted = exceeds('interruption', profile, nowMs - this.#heardAtMs);
    return { phase: 'talking', partyId, sinceMs: this.#sinceMs, peerMuted, interrupted };
  }

  record(nowMs: number): CallRecord {
    const outcome = this.outcome ?? 'cancelled';
    const lastMs = outcome === 'lost' ? this.#heardAtMs : nowMs;
    return {
      partyId: this.partyId,
      direction: this.callerId === undefined ? 'outgoing' : 'incoming',
      outcome,
      startedAtMs: this.#startedAtMs,
      talkedMs: this.#phase === 'talking' ? lastMs - this.#sinceMs : 0,
    };
  }

  /** The user has answered, or the other side has. */
  connect(nowMs: number): void {
    if (this.#phase !== 'incoming' && this.#phase !== 'outgoing') return;
    this.#phase = 'connecting';
    this.#sinceMs = nowMs;
    for (const peer of this.conference.peers) peer.heardAtMs = nowMs;
  }

  expire(profile: Profile, nowMs: number): void {
    const [limit, fromMs, outcome] = (
      {
        outgoing: ['ring', this.#sinceMs, 'unanswered'],
        incoming: ['beingRung', this.#sinceMs, 'missed'],
        connecting: ['connect', this.#sinceMs, 'lost'],
        talking: ['silence', this.#heardAtMs, 'lost'],
      } as const
    )[this.#phase];
    if (exceeds(limit, profile, nowMs - fromMs)) this.outcome ??= outcome;
  }

  mailbox(profile: Profile, tick: number, utterance: Utterance): Uint8Array | undefined {
    return this.conference.seal(profile, tick, utterance);
  }

  /** Tries a fetched mailbox, and returns the speech in it. */
  hear(profile: Profile, tick: number, { listener, mailbox }: Fetched, nowMs: number): Voice | undefined {
    const peer = this.conference.peers.find((one) => one === listener);
    // Only a token says that they have answered.
    if (!peer || this.#phase === 'outgoing') return undefined;
    const content = this.conference.open(profile, tick, peer, mailbox);
    if (content?.leaving) this.left(peer, tickTimeMs(profile, tick));
    if (content?.kind !== 'speech' || content.leaving || this.#phase === 'incoming') return undefined;
    if (this.#phase !== 'talking') this.#sinceMs = nowMs;
    this.#phase = 'talking';
    this.#heardAtMs = peer.heardAtMs = nowMs;
    peer.speaks = true;
    peer.muted = content.muted;
    return { contactId: peer.contact.id, sequence: content.sequence, packets: content.packets };
  }

  /** Nobody is left on the other side. */
  deserted(): void {
    const unconnected = this.callerId === undefined ? 'lost' : 'missed';
    this.outcome ??= this.#phase === 'talking' ? 'completed' : unconnected;
  }
}

export interface CallStart {
  readonly callerId: string | undefined;
  readonly attempt: Attempt;
  readonly nowMs: number;
}
