/**
 * Who can hear us in a call, and what our one mailbox carries to them in each tick.
 *
 * A greeting takes a whole mailbox. While nobody is listening that costs nothing, and one goes out every tick.
 * After that each costs the listeners a tick of speech, so one goes only to someone who may be tuned in.
 */
import { x25519 } from '@noble/curves/ed25519.js';
import { randomBytes } from '../bytes.ts';
import { type Profile, tickTimeMs } from '../plan.ts';
import { RateLimit } from '../rate-limit.ts';
import type { Contact } from '../vault.ts';
import { MAX_CALLERS } from '../view.ts';
import { type Greeting, type Speech, type SpeechContent, seal } from './mailbox.ts';
import { PeerKeys, type Self } from './peer-keys.ts';
import { SpeakerKey } from './speaker-key.ts';
import type { Target } from './tuner.ts';

/** Longer than a greeting and its acknowledgement take on a slow link. */
const RETRY_TICKS = 6;
/** A peer counts as fetched for this long, so that a few lost answers change nothing. */
const FETCHED_TICKS = 8;
/** While anyone listens, each peer gets this many greetings at once, and then one a round. */
const GREETING_BURST = 5;
/** In place of the tick of a greeting whose key has since been replaced. The next one is owed at once. */
const OUTDATED = 0;
const NEVER = Number.NEGATIVE_INFINITY;

export interface Peer {
  readonly contact: Contact;
  readonly seat: number;
  readonly keys: PeerKeys;
  /** Where their last token stood. */
  row: number | undefined;
  /** When they joined, or when their speech last came. */
  heardAtMs: number;
  speaks: boolean;
  muted: boolean;
  fetchedTick: number;
  openedTick: number;
  greetedTick: number;
}

export interface Utterance extends Speech {
  readonly muted: boolean;
  readonly leaving: boolean;
}

export class Conference {
  readonly #self: Self;
  readonly #peers = new Map<string, Peer>();
  /** By contact, and kept when they leave, so that no member can have us greet them instead of speaking. */
  readonly #allowances = new Map<string, RateLimit>();
  #speaker = new SpeakerKey(1, randomBytes(32));

  constructor(seat: number, groupId: string) {
    this.#self = { ephemeral: x25519.keygen(), seat, groupId };
  }

  get peers(): Peer[] {
    return [...this.#peers.values()];
  }

  /** Somebody has, or had, a key of ours. */
  get listening(): boolean {
    return this.peers.some(({ keys }) => keys.acknowledged > 0);
  }

  get wanted(): Target[] {
    return this.peers.flatMap((peer) => (peer.row === undefined ? [] : [{ row: peer.row, listener: peer }]));
  }

  peer(contactId: string): Peer | undefined {
    return this.#peers.get(contactId);
  }

  /** Returns the peer, who may be there already. */
  admit(contact: Contact, seat: number, nowMs: number): Peer {
    const peer = this.#peers.get(contact.id) ?? {
      contact,
      seat,
      keys: new PeerKeys(contact, this.#self),
      row: undefined,
      heardAtMs: nowMs,
      speaks: false,
      muted: false,
      fetchedTick: NEVER,
      openedTick: NEVER,
      greetedTick: NEVER,
    };
    this.#peers.set(contact.id, peer);
    return peer;
  }

  /** Nothing said from now on is under a key that they have. */
  remove(peer: Peer): void {
    this.#peers.delete(peer.contact.id);
    peer.keys.erase();
    if (peer.greetedTick === NEVER) return;
    this.#speaker.erase();
    this.#speaker = new SpeakerKey((this.#speaker.epoch % 255) + 1, randomBytes(32));
    for (const other of this.#peers.values()) other.greetedTick = Math.min(other.greetedTick, OUTDATED);
  }

  /** No tick may be sealed twice. */
  seal(profile: Profile, tick: number, utterance: Utterance): Uint8Array | undefined {
    const timeMs = tickTimeMs(profile, tick);
    const { listening, peers } = this;
    const due = ({ keys, fetchedTick, openedTick, greetedTick }: Peer): boolean => {
      if (keys.acknowledged === this.#speaker.epoch) return false;
      if (!listening) return true;
      // Someone who has not been heard from can only tune in at their next query.
      const waitTicks = tick - openedTick < profile.roundTicks ? RETRY_TICKS : profile.roundTicks;
      const ready = keys.wanting || tick - greetedTick >= waitTicks;
      return ready && !utterance.leaving && tick - fetchedTick <= FETCHED_TICKS;
    };
    const greeted = peers
      .filter(due)
      .sort((a, b) => a.greetedTick - b.greetedTick || 0)
      .find(
        (peer) => !listening || peer.greetedTick === OUTDATED || this.#allowance(profile, peer).take(tick),
      );
    if (greeted) {
      greeted.greetedTick = tick;
      return greeted.keys.greet(timeMs, this.#speaker, utterance.leaving, profile.mailboxBytes);
    }
    if (!listening) return undefined;
    const held = Array.from(
      { length: MAX_CALLERS },
      (_, seat) => peers.find((peer) => peer.seat === seat)?.keys.held ?? 0,
    );
    return seal(
      this.#speaker.advance(timeMs),
      timeMs,
      { kind: 'speech', ...utterance, held },
      profile.mailboxBytes,
    );
  }

  open(
    profile: Profile,
    tick: number,
    peer: Peer,
    mailbox: Uint8Array,
  ): Greeting | SpeechContent | undefined {
    peer.fetchedTick = tick;
    // An upload that came late stands in the table of the tick after its own.
    const content =
      peer.keys.open(tickTimeMs(profile, tick), mailbox) ??
      peer.keys.open(tickTimeMs(profile, tick - 1), mailbox);
    if (content) peer.openedTick = tick;
    return content;
  }

  #allowance({ roundTicks }: Profile, { contact }: Peer): RateLimit {
    const allowance =
      this.#allowances.get(contact.id) ?? new RateLimit(roundTicks, GREETING_BURST * roundTicks);
    this.#allowances.set(contact.id, allowance);
    return allowance;
  }

  erase(): void {
    this.#self.ephemeral.secretKey.fill(0);
    this.#speaker.erase();
    for (const { keys } of this.#peers.values()) keys.erase();
    this.#peers.clear();
  }
}
