/**
 * Group conversations. Whoever makes one is its owner, and the only one who needs to be everyone's contact.
 *
 * For each change of members the owner starts an epoch: they send each member a new secret over their own channel, and
 * then the roster once, to all.
 */
import { base64urlnopad } from '@scure/base';
import { randomBytes } from '../bytes.ts';
import { DAY_MS, dayOf } from '../contacts/chain.ts';
import { checkedName } from '../contacts/names.ts';
import { Refusal } from '../errors.ts';
import { derive } from '../keys.ts';
import { type Content, ROOM_ID_BYTES } from './content.ts';
import { type Context, extended } from './context.ts';
import { headOf } from './lanes.ts';
import { contentOf, controlEntry } from './letters.ts';
import { epochAfter } from './pair-channel.ts';
import type { Pairs } from './pairs.ts';
import { Room, type RoomState } from './room.ts';
import type { RoomChannel, RoomChannelState, RoomHost } from './room-channel.ts';
import { MESSAGE_LIMITS, type RoomView } from './view.ts';

const MAX_ROOMS = 100;
/** So that one contact can't use them all up. */
const MAX_ROOMS_PER_OWNER = 30;
/** For each member. A new epoch costs the owner a message to everyone. */
const RENEWALS_PER_DAY = 3;
/** A chain must be stepped from its first day to the present. */
const MAX_KEY_AGE_DAYS = 3650;

/** It follows from the owner's identity, so nobody else can send a key for it. */
const roomId = (salt: Uint8Array, ownerId: string): string =>
  base64urlnopad.encode(derive(salt, 'group id', [base64urlnopad.decode(ownerId)], ROOM_ID_BYTES));

export class Rooms {
  readonly #host: Context & RoomHost;
  readonly #pairs: Pairs;
  readonly #ownId: string;
  readonly #rooms = new Map<string, Room>();

  constructor(context: Context, pairs: Pairs) {
    this.#pairs = pairs;
    this.#ownId = base64urlnopad.encode(context.identity.publicKey);
    this.#host = extended<Pick<RoomHost, 'arrived' | 'epochOf'>>(context, {
      epochOf: (id, epoch) => this.get(id)?.channels.find(({ state }) => state.epoch === epoch),
      arrived: (channel, peer, arrival) => {
        const room = this.get(channel.state.conversationId);
        const content = contentOf(arrival);
        if (content?.type === 'roster' && peer.seat === 0) room?.takeRoster(channel, content);
        const name = room?.state.members.find(({ id }) => id === peer.id)?.name ?? 'A former member';
        if (room?.state.name) context.file(room.state.id, { id: peer.id, name }, arrival);
      },
    });
    const epochs = context.records.loaded<RoomChannelState>('epoch/');
    for (const state of context.records.loaded<RoomState>('room/')) {
      const own = epochs.filter(({ conversationId }) => conversationId === state.id);
      this.#rooms.set(state.id, new Room(state, own, this.#host));
    }
  }

  get all(): Room[] {
    return [...this.#rooms.values()];
  }

  get channels(): RoomChannel[] {
    return this.all.flatMap(({ channels }) => channels);
  }

  get(id: string): Room | undefined {
    return this.#rooms.get(id);
  }

  view({ state, status }: Room): RoomView {
    const members = state.members.map(({ id, name }) => {
      const known = this.#pairs.nameOf(id);
      return { id, name: known ?? name, contact: known !== undefined };
    });
    return { own: state.ownerId === this.#ownId, members, status };
  }

  create(name: string, contactIds: readonly string[]): string {
    if (this.#rooms.size >= MAX_ROOMS) throw new Refusal(`You are in ${MAX_ROOMS} groups. Leave one first.`);
    const [checked, members] = [checkedName(name), this.#checkedMembers(contactIds)];
    const room = this.#add(randomBytes(ROOM_ID_BYTES), this.#ownId);
    this.#rotate(room, checked, members);
    return room.state.id;
  }

  change(id: string, name: string, contactIds: readonly string[]): void {
    const room = this.get(id);
    if (room?.state.ownerId !== this.#ownId) throw new Refusal('Only whoever made a group can change it.');
    this.#rotate(room, checkedName(name), this.#checkedMembers(contactIds));
  }

  leave(id: string): void {
    const room = this.get(id);
    if (!room) return;
    const { ownerId, members, standing } = room.state;
    const about = base64urlnopad.decode(id);
    if (ownerId === this.#ownId)
      for (const member of members) this.#pairs.tell(member.id, { type: 'ended', room: about });
    else if (standing === 'member') this.#pairs.tell(ownerId, { type: 'left', room: about });
    room.erase();
    this.#rooms.delete(id);
  }

  /** Takes what a contact has said over their own channel. */
  control(contactId: string, content: Content): void {
    if (content.type === 'key') this.#takeKey(contactId, content);
    const room = 'room' in content ? this.get(base64urlnopad.encode(content.room)) : undefined;
    if (room?.state.ownerId === contactId) {
      if (content.type === 'removed') room.close('removed', 'You were removed from this group.');
      if (content.type === 'ended') room.close('ended', 'Whoever made this group has left, which ends it.');
    } else if (room?.state.ownerId === this.#ownId && room.state.members.some(({ id }) => id === contactId)) {
      if (content.type === 'left') this.#renew(room, contactId);
      if (content.type === 'renew') this.#grantRenewals(room, contactId);
    }
  }

  /** Without a channel to them, an owner can send a member no key, and a member would miss the owner's. */
  contactRemoved(contactId: string): void {
    for (const room of this.all) {
      const { ownerId, members } = room.state;
      if (ownerId === contactId)
        room.close('removed', 'You removed whoever made this group, and so left it.');
      else if (ownerId === this.#ownId && members.some(({ id }) => id === contactId))
        this.#renew(room, contactId);
    }
  }

  /**
   * A secret that a member has not collected would give away the labels of its whole epoch. So one from before
   * `timeMs` is wiped, and the group gets a new one.
   */
  forgetBefore(timeMs: number): void {
    const stale = new Set<Room | undefined>();
    for (const channel of this.#pairs.channels) {
      for (const entry of channel.state.outbox) {
        const content =
          !entry.messageId && entry.sinceMs < timeMs ? contentOf({ head: headOf(entry) }) : undefined;
        if (content?.type !== 'key') continue;
        stale.add(this.get(roomId(content.salt, this.#ownId)));
        headOf(entry).fill(0);
        channel.changed();
      }
    }
    for (const room of stale) if (room) this.#renew(room);
    for (const room of this.all) {
      if (room.state.renewals?.length) this.#grantRenewals(room);
      room.tidy();
      const { id, name, standing, sinceMs = timeMs } = room.state;
      // The user can't leave a group that they don't see.
      if (!name && (standing !== 'member' || sinceMs < timeMs)) this.leave(id);
    }
  }

  /** After an import. */
  restart(): void {
    for (const room of this.all) {
      room.freeze();
      const { id, ownerId, standing } = room.state;
      if (ownerId === this.#ownId) this.#renew(room);
      else if (standing === 'member')
        this.#pairs.tell(ownerId, { type: 'renew', room: base64urlnopad.decode(id) });
    }
  }

  #checkedMembers(contactIds: readonly string[]): string[] {
    const ids = [...new Set(contactIds)];
    if (ids.length < 1 || ids.length >= MESSAGE_LIMITS.members) {
      throw new Refusal(
        `Choose from 1 to ${MESSAGE_LIMITS.members - 1} people. A group has room for ${MESSAGE_LIMITS.members}, with you.`,
      );
    }
    for (const id of ids) {
      const contact = this.#host.keeper.vault.contacts.find((other) => other.id === id);
      if (contact?.echo) throw new Refusal("Echo is run by the server, so it can't be in a group.");
      if (!contact || this.#pairs.of(id).length === 0)
        throw new Refusal('Someone you chose is not a contact who can get messages.');
    }
    return ids;
  }

  #add(salt: Uint8Array, ownerId: string): Room {
    const id = roomId(salt, ownerId);
    const room = new Room(
      { id, salt, ownerId, name: '', members: [], epoch: 0, standing: 'member', sinceMs: this.#host.nowMs },
      [],
      this.#host,
    );
    this.#rooms.set(id, room);
    return room;
  }

  #takeKey(ownerId: string, key: Extract<Content, { type: 'key' }>): void {
    const known = this.get(roomId(key.salt, ownerId));
    const owned = this.all.filter(({ state }) => state.ownerId === ownerId).length;
    const [channel] = this.#pairs.of(ownerId);
    const ageDays = dayOf(this.#host.nowMs) - key.day;
    const echo = this.#host.keeper.vault.contacts.some(
      ({ id, echo: fromServer }) => fromServer && id === ownerId,
    );
    if (!channel || echo || key.seat < 1 || key.seat >= MESSAGE_LIMITS.members || ageDays > MAX_KEY_AGE_DAYS)
      return;
    if (key.epoch <= (known?.state.epoch ?? 0)) return;
    if (!known && (this.#rooms.size >= MAX_ROOMS || owned >= MAX_ROOMS_PER_OWNER)) {
      this.#pairs.tell(ownerId, { type: 'left', room: base64urlnopad.decode(roomId(key.salt, ownerId)) });
      return;
    }
    const room = known ?? this.#add(key.salt, ownerId);
    room.takeKey(key, channel.peer.slot);
    room.tidy();
  }

  #grantRenewals(room: Room, askerId?: string): void {
    const { nowMs } = this.#host;
    const before = room.state.renewals ?? [];
    const granted = before.filter(({ atMs }) => atMs !== undefined && atMs > nowMs - DAY_MS);
    const asking = [
      ...new Set(
        [...before.flatMap(({ id, atMs }) => (atMs === undefined ? [id] : [])), askerId ?? []].flat(),
      ),
    ];
    const due = asking.find((id) => granted.filter((renewal) => renewal.id === id).length < RENEWALS_PER_DAY);
    const renewals = [...granted, ...(due ? [{ id: due, atMs: nowMs }] : asking.map((id) => ({ id })))];
    if (!due && renewals.length === before.length) return;
    room.state.renewals = renewals;
    room.changed();
    if (due) this.#renew(room);
  }

  #renew(room: Room, withoutId?: string): void {
    const { name, members } = room.state;
    this.#rotate(
      room,
      name,
      members.flatMap(({ id }) => (id === withoutId ? [] : [id])),
    );
  }

  #rotate(room: Room, name: string, contactIds: readonly string[]): void {
    const { keeper, identity, slot, nowMs } = this.#host;
    const { id, salt, members: before } = room.state;
    const channels = contactIds.flatMap((contactId) => this.#pairs.of(contactId)[0] ?? []);
    const key = {
      type: 'key',
      salt,
      epoch: epochAfter(room.state.epoch, nowMs),
      day: dayOf(nowMs) - 1,
      secret: randomBytes(32),
    } as const;
    for (const member of before) {
      if (!contactIds.includes(member.id))
        this.#pairs.tell(member.id, { type: 'removed', room: base64urlnopad.decode(id) });
    }
    for (const [index, { peer }] of channels.entries())
      this.#pairs.tell(peer.id, { ...key, seat: index + 1 });

    const members = [
      { identityKey: identity.publicKey, slot, name: keeper.vault.name },
      ...channels.map(({ peer, state }) => ({
        identityKey: base64urlnopad.decode(peer.id),
        slot: peer.slot,
        name: state.claimedName,
      })),
    ];
    const roster = { type: 'roster', name, members } as const;
    const channel = room.takeKey({ ...key, seat: 0 });
    room.takeRoster(channel, roster);
    // As the newer, it is held before any one member's key.
    channel.enqueue([controlEntry(roster, nowMs + 1)]);
    room.tidy();
  }
}
