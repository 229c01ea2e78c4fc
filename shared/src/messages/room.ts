/** One group as a member has it: its epochs, and what each new key and roster changes. */
import { base64urlnopad } from '@scure/base';
import { DAY_MS } from '../contacts/chain.ts';
import { claimedName } from '../contacts/names.ts';
import { newPeer } from './channel.ts';
import type { Content } from './content.ts';
import type { Context } from './context.ts';
import { RETENTION_DAYS } from './plan.ts';
import { newEpoch, RoomChannel, type RoomChannelState, type RoomHost } from './room-channel.ts';
import { MESSAGE_LIMITS, type RoomView } from './view.ts';

/** Earlier epochs are kept for what is still on its way in them. */
const MAX_EPOCHS = 16;

export interface Member {
  readonly id: string;
  readonly name: string;
}

export interface RoomState {
  readonly id: string;
  readonly salt: Uint8Array;
  readonly ownerId: string;
  /** Empty until the first roster has come. Till then the user doesn't see the group. */
  name: string;
  readonly sinceMs?: number;
  /** The others, as of the newest roster. */
  members: readonly Member[];
  /** The newest that has been heard of. */
  epoch: number;
  standing: 'member' | 'removed' | 'ended';
  /** In the user's own group, members' recent requests for a new epoch. One without a time has yet to be granted. */
  renewals?: readonly { readonly id: string; readonly atMs?: number }[];
}

/** Nothing can be sent in it. Once it is superseded, a roster that it lacks may never come. */
const isMute = ({ state }: RoomChannel): boolean => state.frozen || state.seats === 0;

export class Room {
  readonly state: RoomState;
  /** Oldest first. */
  channels: RoomChannel[];
  readonly #host: Context & RoomHost;

  constructor(state: RoomState, epochs: readonly RoomChannelState[], host: Context & RoomHost) {
    this.state = state;
    this.#host = host;
    this.channels = epochs.toSorted((a, b) => a.epoch - b.epoch).map((epoch) => new RoomChannel(epoch, host));
  }

  get status(): RoomView['status'] {
    const newest = this.channels.at(-1)?.state;
    if (this.state.standing !== 'member') return this.state.standing;
    return newest && newest.seats > 0 && !newest.frozen ? 'open' : 'joining';
  }

  /** From here on the user writes under the new key. `ownerSlot` is absent if the group is the user's. */
  takeKey(key: Extract<Content, { type: 'key' }>, ownerSlot?: number): RoomChannel {
    const { state } = this;
    const last = this.channels.findLast((channel) => channel.state.written > 0 && !isMute(channel))?.state;
    const follows = { epoch: last?.epoch ?? 0, earlier: last?.written ?? 0 };
    const channel = new RoomChannel(newEpoch(state.id, key, follows), this.#host);
    if (ownerSlot !== undefined) channel.state.peers.push(newPeer(state.ownerId, 0, ownerSlot));
    for (const older of this.channels) {
      older.state.supersededAtMs ??= this.#host.nowMs;
      older.changed();
    }
    this.channels.push(channel);
    Object.assign(state, { epoch: key.epoch, standing: 'member' });
    channel.changed();
    this.changed();
    return channel;
  }

  /** Ignores a roster that doesn't fit its key, or is not the first of its epoch. */
  takeRoster(channel: RoomChannel, { name, members }: Extract<Content, { type: 'roster' }>): void {
    const seated = members.map((member) => ({ ...member, id: base64urlnopad.encode(member.identityKey) }));
    const ids = new Set(seated.map(({ id }) => id));
    const ownId = base64urlnopad.encode(this.#host.identity.publicKey);
    const fits = seated[0]?.id === this.state.ownerId && seated[channel.state.seat]?.id === ownId;
    if (channel.state.seats > 0 || !fits || ids.size !== seated.length || ids.size > MESSAGE_LIMITS.members)
      return;
    channel.seat(seated);
    this.#host.history.open(this.state.id);
    for (const older of this.channels)
      if (older.state.epoch < channel.state.epoch) older.keepOnly((id) => ids.has(id));
    if (this.channels.some((newer) => newer.state.epoch > channel.state.epoch && newer.state.seats > 0))
      return;

    const others = seated
      .filter(({ id }) => id !== ownId)
      .map((member) => ({ id: member.id, name: claimedName(member.name) }));
    this.#announce(claimedName(name), others);
    Object.assign(this.state, { name: claimedName(name), members: others });
    this.changed();
  }

  /**
   * Hands the newest epoch what mute ones hold; the readers know a message by its id. What an expired epoch holds is
   * given up, since it would come out of order, and reach those who have joined since.
   */
  tidy(): void {
    const newest = this.channels.at(-1);
    for (const channel of this.channels) {
      if (channel.state.outbox.length === 0) continue;
      if (this.#isHopeless(channel)) channel.surrender();
      else if (channel !== newest && isMute(channel))
        newest?.enqueue(channel.surrender().filter(({ messageId }) => messageId));
    }
    const expiredMs = this.#host.nowMs - RETENTION_DAYS * DAY_MS;
    const expired = this.channels.filter(
      ({ state }, index) =>
        (state.supersededAtMs ?? Number.POSITIVE_INFINITY) < expiredMs ||
        index < this.channels.length - MAX_EPOCHS,
    );
    this.#drop(expired);
    for (const { state } of expired) for (const channel of this.channels) channel.stopFollowing(state.epoch);
  }

  /** After an import nothing more may be written under the keys that came with it. */
  freeze(): void {
    for (const channel of this.channels) {
      Object.assign(channel.state, { frozen: true, stale: true });
      channel.changed();
    }
  }

  /** What is on its way in a group that has ended still arrives. */
  close(standing: 'removed' | 'ended', notice: string): void {
    if (this.state.standing !== 'member') return;
    this.state.standing = standing;
    for (const channel of this.channels) {
      channel.state.supersededAtMs ??= this.#host.nowMs;
      channel.changed();
    }
    if (standing === 'removed') this.#drop(this.channels);
    if (this.state.name) this.#host.history.notice(this.state.id, notice, this.#host.nowMs);
    this.changed();
  }

  erase(): void {
    this.#drop(this.channels);
    this.#host.records.delete(`room/${this.state.id}`);
    this.#host.history.close(this.state.id);
  }

  changed(): void {
    this.#host.records.put(`room/${this.state.id}`, this.state);
    this.#host.touched(this.state.id);
  }

  /** All for whom it was written have gone, or the group has ended with no epoch in which to send it. */
  #isHopeless(channel: RoomChannel): boolean {
    if (channel !== this.channels.at(-1)) return channel.state.seats > 0 && channel.state.peers.length === 0;
    return isMute(channel) && this.state.standing === 'ended';
  }

  #drop(channels: readonly RoomChannel[]): void {
    for (const channel of channels) channel.erase();
    this.channels = this.channels.filter((channel) => !channels.includes(channel));
  }

  #announce(name: string, members: readonly Member[]): void {
    const { history, keeper, nowMs } = this.#host;
    const before = this.state.members;
    const say = (text: string): void => history.notice(this.state.id, text, nowMs);
    // Each name is isolated, so that one in a right-to-left script can't reorder the sentence.
    const named = (member: Member): string =>
      `\u2068${keeper.vault.contacts.find(({ id }) => id === member.id)?.name ?? member.name}\u2069`;
    const missing = (some: readonly Member[], from: readonly Member[]): Member[] =>
      some.filter((member) => !from.some(({ id }) => id === member.id));
    const joined = missing(members, before).map(named);
    if (joined.length > 0)
      say(`${this.state.name ? 'Added' : 'In this group with you'}: ${joined.join(', ')}.`);
    for (const member of missing(before, members)) say(`${named(member)} is no longer in this group.`);
    if (this.state.name && name !== this.state.name) say(`The group is now called \u2068${name}\u2069.`);
  }
}
