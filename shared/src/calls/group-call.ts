/**
 * A call in a group. One token under the group's key reaches every member.
 *
 * A member who may not have that key yet is first invited: a token under the pair's key has them tune in, and
 * the group itself then comes through the mailbox. Nothing is posted in reply until they answer or decline, so
 * the caller can't know that it arrived, and tries a fixed number of times.
 */
import { advance, dayOf, KEY_GRACE_MS } from '../contacts/chain.ts';
import { memberContact } from '../contacts/groups.ts';
import { PHASE, type Profile, phaseOf, roundOf, roundTimeMs, tickTimeMs } from '../plan.ts';
import type { Contact, Group } from '../vault.ts';
import type { CallView, MemberView } from '../view.ts';
import { Call, type CallStart, exceeds, type Post } from './call.ts';
import { Conference, type Peer, type Utterance } from './conference.ts';
import type { Sighting } from './dial-table.ts';
import { seal } from './mailbox.ts';
import { greetingKey, groupTokenFor, type Signal, tokenFor } from './pair-keys.ts';

/** Once anyone is listening, each try costs them a tick of speech. */
const INVITATION_TRIES = 3;
/** By then, a query that was aimed on seeing this round's token is in effect. */
const INVITATION_PHASE = PHASE.query + 2;

export class GroupCall extends Call {
  readonly #group: Group;
  /** By seat. Our own, and that of anyone who is not our contact, is empty. */
  readonly #members: readonly (Contact | undefined)[];
  /** The coming rounds' tokens, while there are invitations among them: a seat to invite, or ours for the group. */
  #turns: number[] = [];
  #inviting: { readonly contact: Contact; readonly roundMs: number } | undefined;
  /** Present while we ring, and from the first token on with its round. */
  #ring: { fromMs?: number } | undefined;
  /** When each seat's holder last declined or left. Their tokens from before that are stale. */
  readonly #goneMs = new Map<number, number>();
  readonly #seen = new Set<number>();
  #tableMs = 0;

  /** Without `ring`, it joins a call that is going on. */
  constructor(group: Group, contacts: readonly Contact[], start: CallStart, ring: boolean) {
    super(group.id, new Conference(group.seat, group.id), start);
    this.#group = group;
    this.#members = group.members.map((_, seat) => memberContact(group, seat, contacts));
    if (ring) this.#startRinging();
    else if (start.callerId === undefined) this.connect(start.nowMs);
  }

  /** Rings those who are not here once more. */
  ringAgain(): void {
    if (this.phase !== 'talking' || (this.#ring && this.#ring.fromMs === undefined)) return;
    this.attempt = this.attempt === 0 ? 1 : 0;
    this.#startRinging();
  }

  #startRinging(): void {
    const { seat, unseen } = this.#group;
    const invited = unseen.filter((other) => this.#members[other] && !this.#seen.has(other));
    const others = this.#members.filter(Boolean).length > invited.length;
    const cycle = others ? [seat, ...invited] : [...invited, seat];
    this.#turns = Array.from({ length: INVITATION_TRIES }, () => cycle).flat();
    this.#ring = {};
  }

  token(profile: Profile, roundMs: number): Uint8Array | undefined {
    if (this.#ring) this.#ring.fromMs ??= roundMs;
    if (exceeds('ring', profile, roundMs - (this.#ring?.fromMs ?? roundMs))) this.#ring = undefined;
    this.#turns = this.#turns.filter((seat) => !this.#seen.has(seat));
    const contact = this.#members[this.#turns.shift() ?? this.#group.seat];
    this.#inviting = contact && { contact, roundMs };
    if (contact) return tokenFor(contact, { state: 'inviting', attempt: this.attempt }, roundMs);
    return this.#post(this.#ring ? 'ringing' : 'in-call')(roundMs);
  }

  parting(): Post | undefined {
    return this.postedMs !== undefined || this.outcome === 'declined' ? this.#post('declined') : undefined;
  }

  follow({ contactId, state, attempt, row, roundMs }: Sighting, nowMs: number): void {
    this.#tableMs = Math.max(this.#tableMs, roundMs);
    const seat = this.#members.findIndex((member) => member?.id === contactId);
    const contact = this.#members[seat];
    if (!contact || roundMs <= (this.#goneMs.get(seat) ?? 0)) return;
    const peer = this.conference.peer(contactId);
    if (state !== 'declined') {
      this.#seen.add(seat);
      this.#goneMs.delete(seat);
      this.conference.admit(contact, seat, nowMs).row = row;
      if (this.phase === 'outgoing') this.connect(nowMs);
    } else if (peer) this.left(peer, roundMs);
    else if (attempt === this.attempt && roundMs > (this.postedMs ?? roundMs)) {
      this.#seen.add(seat);
      this.#goneMs.set(seat, roundMs);
      const all = this.#members.every((member, other) => !member || this.#goneMs.has(other));
      if (all && this.phase === 'outgoing') this.outcome ??= 'declined';
    }
  }

  override involves(id: string): boolean {
    return super.involves(id) || this.#members.some((member) => member?.id === id);
  }

  override mailbox(profile: Profile, tick: number, utterance: Utterance): Uint8Array | undefined {
    const inviting = this.#inviting;
    const phase = phaseOf(profile, tick);
    const spare = !this.conference.listening && (this.conference.peers.length === 0 || tick % 2 === 0);
    const due = phase === INVITATION_PHASE || (phase > INVITATION_PHASE && spare);
    if (!due || inviting?.roundMs !== roundTimeMs(profile, roundOf(profile, tick))) {
      return super.mailbox(profile, tick, utterance);
    }
    const timeMs = tickTimeMs(profile, tick);
    const key = greetingKey(inviting.contact, 'out', timeMs, '');
    const group = { ...this.#group, chain: advance(this.#group.chain, dayOf(timeMs - KEY_GRACE_MS)) };
    return key && seal(key, timeMs, { kind: 'invitation', group }, profile.mailboxBytes);
  }

  override expire(profile: Profile, nowMs: number): void {
    super.expire(profile, nowMs);
    if (this.phase === 'incoming') return;
    for (const peer of this.conference.peers) {
      const gone = exceeds(peer.speaks ? 'absence' : 'connect', profile, nowMs - peer.heardAtMs);
      if (gone && this.conference.peers.length > 1) this.left(peer, this.#tableMs);
    }
  }

  override view(profile: Profile, nowMs: number): Exclude<CallView, { phase: 'idle' }> {
    const members = this.#members.flatMap((contact, seat): MemberView[] => {
      if (!contact) return [];
      const peer = this.conference.peer(contact.id);
      const rung =
        this.#ring && (this.#goneMs.get(seat) ?? 0) < (this.#ring.fromMs ?? Number.POSITIVE_INFINITY);
      const absent = rung ? 'ringing' : 'away';
      const silent = peer && exceeds('interruption', profile, nowMs - peer.heardAtMs);
      const present = peer?.speaks
        ? silent
          ? 'interrupted'
          : 'present'
        : peer?.keys.entrusted
          ? 'listening'
          : 'joining';
      return [{ contactId: contact.id, presence: peer ? present : absent, muted: peer?.muted ?? false }];
    });
    return { ...super.view(profile, nowMs), members };
  }

  protected left(peer: Peer, timeMs: number): void {
    this.#goneMs.set(peer.seat, timeMs);
    this.conference.remove(peer);
    const ringerLeft = this.phase === 'incoming' && peer.contact.id === this.callerId;
    if (ringerLeft || this.conference.peers.length === 0) this.deserted();
  }

  #post(state: Signal['state']): Post {
    return (roundMs) => groupTokenFor(this.#group, { state, attempt: this.attempt }, roundMs);
  }
}
