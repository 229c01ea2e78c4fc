/**
 * Has one call at a time: it decides which ring gets through, and what to post in each round and tick.
 *
 * Whatever a contact can observe lasts a fixed time, and a new call waits for it. Otherwise a farewell or a
 * refusal that was cut short would tell them that another call had begun.
 */
import { contactOf } from '../contacts/book.ts';
import { checkCallable, groupFrom, withGroup } from '../contacts/groups.ts';
import { Refusal } from '../errors.ts';
import { type Profile, tickTimeMs } from '../plan.ts';
import type { Group, Vault } from '../vault.ts';
import type { CallOutcome, CallRecord, CallView } from '../view.ts';
import { Board } from './board.ts';
import type { Call, CallStart, Post, Voice } from './call.ts';
import type { Conference } from './conference.ts';
import type { Sighting } from './dial-table.ts';
import { DirectCall } from './direct-call.ts';
import { GroupCall } from './group-call.ts';
import { type Invitation, open, type Speech } from './mailbox.ts';
import { type Attempt, greetingKey, incomingPairs } from './pair-keys.ts';
import type { Fetched, Target } from './tuner.ts';

const FAREWELL_TICKS = 5;
const PARTING_ROUNDS = 2;
const FAREWELL = { leaving: true, muted: false, sequence: 0, packets: [] } as const;

export interface DialerPorts {
  vault(): Vault;
  /** The user has answered or declined a group's call, and so taken the group. */
  joined(group: Group): void;
  ended(record: CallRecord): void;
}

/** Someone who is inviting us to a group, and whose mailbox will say which. */
interface Inviter {
  sighting: Sighting;
}

export class Dialer {
  readonly #ports: DialerPorts;
  readonly #board = new Board();
  readonly #lastAttempts = new Map<string, Attempt>();
  readonly #partings: Post[] = [];
  #inviters: Inviter[] = [];
  #call: Call | undefined;
  #offered: Group | undefined;
  #farewell: { readonly conference: Conference; ticksLeft: number } | undefined;

  constructor(ports: DialerPorts) {
    this.#ports = ports;
  }

  view(profile: Profile | undefined, nowMs: number): CallView {
    return (profile && this.#call?.view(profile, nowMs)) ?? { phase: 'idle' };
  }

  get busy(): boolean {
    return this.#call !== undefined;
  }

  /**
   * The user's groups, with the one that a contact is ringing them into. That one is kept only if they answer or
   * decline: a busy client never gets it, so having it later would show that the user had been free.
   */
  get groups(): readonly Group[] {
    const vault = this.#ports.vault();
    return this.#offered ? withGroup(vault, this.#offered).groups : vault.groups;
  }

  /** Who is in which group's call now. */
  get groupCallers(): (readonly [groupId: string, contactId: string])[] {
    const inGroups = this.#board.callers().filter(({ partyId, contactId }) => partyId !== contactId);
    return inGroups.map(({ partyId, contactId }) => [partyId, contactId]);
  }

  /** The rows to listen to. A callee tunes in while it rings, which nobody can see and saves a round. */
  get wanted(): Target[] {
    const invitations = this.#inviters.map((inviter) => ({ row: inviter.sighting.row, listener: inviter }));
    return this.#call?.conference.wanted ?? invitations;
  }

  /** Rings a contact or a group. If the group's call is going on, it joins it. */
  call(profile: Profile, partyId: string, nowMs: number): void {
    if (this.#call?.partyId === partyId && this.#call.phase === 'incoming') {
      this.answer(partyId, nowMs);
      return;
    }
    if (this.#call) throw new Refusal('Finish the present call first.');
    const group = this.#ports.vault().groups.find(({ id }) => id === partyId);
    if (group) checkCallable(group, this.#ports.vault().contacts, profile);
    const [caller] = group ? this.#board.callers(partyId) : [];
    const attempt = caller?.attempt ?? (this.#lastAttempts.get(partyId) === 0 ? 1 : 0);
    this.#begin(partyId, group, { callerId: undefined, attempt, nowMs }, !caller);
  }

  /** It names the party, so that a click meant for one ring can't answer the next. */
  answer(partyId: string, nowMs: number): void {
    if (this.#call?.partyId !== partyId || this.#call.phase !== 'incoming') return;
    if (this.#offered) this.#ports.joined(this.#offered);
    this.#call.connect(nowMs);
  }

  decline(nowMs: number): void {
    if (this.#call?.phase !== 'incoming') return;
    if (this.#offered) this.#ports.joined(this.#offered);
    this.#end('declined', nowMs);
  }

  ringAgain(): void {
    if (this.#call instanceof GroupCall) this.#call.ringAgain();
  }

  /** Ends the call in any phase. A ring that is ended this way looks unanswered. */
  hangUp(nowMs: number): void {
    const call = this.#call;
    if (!call) return;
    // While one farewell runs, the next call has sent no mailbox yet, and needs none of its own.
    if (call.postedMs !== undefined)
      this.#farewell ??= { conference: call.conference, ticksLeft: FAREWELL_TICKS };
    this.#end(
      call.phase === 'talking' ? 'completed' : call.phase === 'incoming' ? 'missed' : 'cancelled',
      nowMs,
    );
  }

  /** Ends the call if this contact or group has a part in it. */
  forget(id: string, nowMs: number): void {
    if (this.#call?.involves(id)) this.hangUp(nowMs);
  }

  /** After a break in the connection, a refusal could reach the wrong ring. */
  dropPartings(): void {
    this.#partings.length = 0;
  }

  /** Applies the time limits. Call it about once a second, also while disconnected. */
  expire(profile: Profile, nowMs: number): void {
    this.#call?.expire(profile, nowMs);
    this.#reap(nowMs);
  }

  /** This round's token, if there is anything to say. Call it once a round. */
  takeToken(profile: Profile, roundMs: number): Uint8Array | undefined {
    const call = this.#call;
    if (this.#partings.length > 0) return this.#partings.shift()?.(roundMs);
    if (!call || call.phase === 'incoming') return undefined;
    call.postedMs ??= roundMs;
    if (call.callerId === undefined) this.#lastAttempts.set(call.partyId, call.attempt);
    return call.token(profile, roundMs);
  }

  /** This tick's mailbox, if there is anything to say. No tick may be asked for twice. */
  takeMailbox(profile: Profile, tick: number, speech: Speech, muted: boolean): Uint8Array | undefined {
    const farewell = this.#farewell;
    if (farewell) {
      const mailbox = farewell.conference.seal(profile, tick, FAREWELL);
      if (--farewell.ticksLeft === 0) {
        farewell.conference.erase();
        this.#farewell = undefined;
      }
      return mailbox;
    }
    if (this.#call?.postedMs === undefined) return undefined;
    const packets = muted ? [] : speech.packets;
    return this.#call.mailbox(profile, tick, { leaving: false, muted, sequence: speech.sequence, packets });
  }

  /** Takes what a dial table holds from the user's contacts. */
  sight(sightings: readonly Sighting[], nowMs: number): void {
    const news = this.#board.update(sightings);
    const ringing = this.#call?.phase === 'incoming' ? this.#call : undefined;
    if (ringing && !this.#board.rings(ringing.partyId, ringing.callerId ?? '')) this.#end('missed', nowMs);

    for (const sighting of news) {
      if (sighting.state === 'ringing') this.#rung(sighting, nowMs);
      if (sighting.state === 'inviting') this.#invite(sighting, nowMs);
    }
    const invitations = this.#board.standing.filter(({ state }) => state === 'inviting');
    this.#inviters = this.#inviters.filter((inviter) => {
      const standing = invitations.find(({ contactId }) => contactId === inviter.sighting.contactId);
      inviter.sighting = standing ?? inviter.sighting;
      return standing;
    });
    for (const sighting of sightings) {
      const mine = sighting.partyId === this.#call?.partyId && sighting.state !== 'inviting';
      if (mine) this.#call?.follow(sighting, nowMs);
    }
    this.#reap(nowMs);
  }

  /** Tries a fetched mailbox, and returns the speech in it, if it is from someone in the call. */
  hear(profile: Profile, tick: number, fetched: Fetched, nowMs: number): Voice | undefined {
    const inviter = this.#inviters.find((one) => one === fetched.listener);
    if (inviter) this.#readInvitation(profile, tick, inviter, fetched.mailbox, nowMs);
    const voice = this.#call?.hear(profile, tick, fetched, nowMs);
    this.#reap(nowMs);
    return voice;
  }

  #rung({ partyId, contactId, attempt }: Sighting, nowMs: number): void {
    const call = this.#call;
    const group = this.groups.find(({ id }) => id === partyId);
    if (group) this.#lastAttempts.set(partyId, attempt);
    if (call?.partyId === partyId) {
      if (group) return;
      if (call.phase === 'outgoing') {
        // Both dialled at once, so both want the call.
        call.attempt = attempt;
        call.connect(nowMs);
        return;
      }
      // The ring that we have answered, after a gap in the tables. A new call would have the other attempt.
      if (call.phase === 'connecting' && call.attempt === attempt) return;
      // They hung up and are calling again, and their farewell was lost.
      call.deserted();
      this.#reap(nowMs);
    }
    if (this.#call) this.#miss(partyId, nowMs);
    else this.#begin(partyId, group, { callerId: contactId, attempt, nowMs }, false);
  }

  #invite(sighting: Sighting, nowMs: number): void {
    // Someone in our group's call who hasn't seen us there yet is inviting us to that very call.
    if (this.#call instanceof GroupCall && this.#call.involves(sighting.contactId)) return;
    this.#inviters = this.#inviters.filter((inviter) => inviter.sighting.contactId !== sighting.contactId);
    if (this.#call) this.#miss(sighting.contactId, nowMs);
    else this.#inviters.push({ sighting });
  }

  #readInvitation(
    profile: Profile,
    tick: number,
    inviter: Inviter,
    mailbox: Uint8Array,
    nowMs: number,
  ): void {
    const vault = this.#ports.vault();
    const contact = vault.contacts.find(({ id }) => id === inviter.sighting.contactId);
    const invitation = (contact ? incomingPairs(contact) : [])
      .flatMap((pair) => [tick, tick - 1].map((sealed) => [pair, tickTimeMs(profile, sealed)] as const))
      .map(([pair, timeMs]) => {
        const key = greetingKey(pair, 'in', timeMs, '');
        return key && open(key, timeMs, mailbox);
      })
      .find((content): content is Invitation => content?.kind === 'invitation');
    if (!contact || !invitation) return;
    this.#inviters = this.#inviters.filter((other) => other !== inviter);
    const group = groupFrom(vault, contact, invitation.group, tickTimeMs(profile, tick));
    if (!group) return;
    if (!vault.groups.includes(group)) {
      if (this.#call) return;
      this.#offered = group;
    }
    // From here on it is that group's ring, which their next token under its key will carry on.
    const ring = { ...inviter.sighting, partyId: group.id, state: 'ringing' } as const;
    if (this.#board.pin(ring) || group === this.#offered) this.#rung(ring, nowMs);
  }

  #begin(partyId: string, group: Group | undefined, start: CallStart, ring: boolean): void {
    const vault = this.#ports.vault();
    const call = group
      ? new GroupCall(group, vault.contacts, start, ring)
      : new DirectCall(contactOf(vault, partyId), start);
    this.#call = call;
    if (group) for (const caller of this.#board.callers(partyId)) call.follow(caller, start.nowMs);
  }

  #miss(partyId: string, nowMs: number): void {
    this.#ports.ended({ partyId, direction: 'incoming', outcome: 'missed', startedAtMs: nowMs, talkedMs: 0 });
  }

  /** Ends the call if it has come to an end by itself. */
  #reap(nowMs: number): void {
    if (this.#call?.outcome) this.#end(this.#call.outcome, nowMs);
  }

  #end(outcome: CallOutcome, nowMs: number): void {
    const call = this.#call;
    if (!call) return;
    this.#call = undefined;
    call.outcome = outcome;
    const parting = call.parting();
    if (parting) this.#partings.push(...Array.from({ length: PARTING_ROUNDS }, () => parting));
    if (call.conference !== this.#farewell?.conference) call.conference.erase();
    const untaken = this.#offered && call.phase === 'incoming' && outcome === 'missed';
    this.#offered = undefined;
    this.#ports.ended({ ...call.record(nowMs), ...(untaken && { partyId: call.callerId }) });
  }
}
