/**
 * Groups for calls. A group has a fixed roster and a key chain, which its members get from whoever first rings them.
 * The server has no part in it.
 */
import { base64urlnopad, utf8 } from '@scure/base';
import { randomBytes } from '../bytes.ts';
import { GROUP_LIMITS, type GroupCard, MEMBER_ID_BYTES } from '../calls/mailbox.ts';
import { Refusal } from '../errors.ts';
import { keepRecords } from '../history.ts';
import { derive } from '../keys.ts';
import type { Profile } from '../plan.ts';
import type { Contact, Group, Vault } from '../vault.ts';
import { MAX_CALLERS } from '../view.ts';
import { contactOf, identityOf } from './book.ts';
import { dayOf } from './chain.ts';
import { checkedName, claimedName } from './names.ts';

const MAX_GROUPS = 100;

/** A roster names each member by the start of their identity key, which is also how their contact id starts. */
const memberId = (identityKey: Uint8Array): string =>
  base64urlnopad.encode(identityKey.subarray(0, MEMBER_ID_BYTES));

/** The contact in a seat. There is none in our own, nor in that of a member whom we don't know. */
export function memberContact(group: Group, seat: number, contacts: readonly Contact[]): Contact | undefined {
  const member = group.members[seat];
  if (member === undefined || seat === group.seat) return undefined;
  return contacts.find(({ id, echo }) => !echo && id.startsWith(member));
}

/** It follows from the roster, so no member can pass off other members under the same group. */
function groupId({ salt, members }: Pick<GroupCard, 'salt' | 'members'>): string {
  return base64urlnopad.encode(derive(salt, 'group id', members.map(base64urlnopad.decode), MEMBER_ID_BYTES));
}

/** Tidying can make a name longer. */
function claimedGroupName(text: string): string {
  const letters = [...claimedName(text)];
  while (utf8.decode(letters.join('')).length > GROUP_LIMITS.nameBytes) letters.pop();
  return letters.join('');
}

function checkedGroupName(text: string): string {
  const name = checkedName(text);
  if (utf8.decode(name).length > GROUP_LIMITS.nameBytes)
    throw new Refusal('That name is too long for a group. Shorten it.');
  return name;
}

export function addGroup(
  vault: Vault,
  name: string,
  contactIds: readonly string[],
  nowMs: number,
): [Vault, Group] {
  const contacts = [...new Set(contactIds)].map((id) => contactOf(vault, id));
  if (contacts.length < 2 || contacts.length >= MAX_CALLERS) {
    throw new Refusal(
      `Choose from 2 to ${MAX_CALLERS - 1} people. A call has room for ${MAX_CALLERS}, with you.`,
    );
  }
  if (contacts.some(({ echo }) => echo))
    throw new Refusal("Echo is run by the server, so it can't be in a group.");
  if (vault.groups.length >= MAX_GROUPS) throw new Refusal(`You have ${MAX_GROUPS} groups. Leave one first.`);
  const keys = [identityOf(vault).publicKey, ...contacts.map(({ id }) => base64urlnopad.decode(id))];
  const roster = { salt: randomBytes(MEMBER_ID_BYTES), members: keys.map(memberId) };
  const group: Group = {
    id: groupId(roster),
    ...roster,
    name: checkedGroupName(name),
    seat: 0,
    unseen: contacts.map((_, index) => index + 1),
    chain: { day: dayOf(nowMs) - 1, key: randomBytes(32) },
  };
  return [{ ...vault, groups: [...vault.groups, group] }, group];
}

/** The group that a contact's invitation is for, unless it makes no sense or there is no room for it. */
export function groupFrom(
  vault: Vault,
  inviter: Contact,
  card: GroupCard,
  timeMs: number,
): Group | undefined {
  const id = groupId(card);
  const known = vault.groups.find((group) => group.id === id);
  const { members } = card;
  const seat = members.indexOf(memberId(identityOf(vault).publicKey));
  const inviterSeat = members.findIndex((member) => inviter.id.startsWith(member));
  if (inviter.echo || seat < 0 || inviterSeat < 0 || new Set(members).size !== members.length)
    return undefined;
  if (known) return known;
  const ageDays = dayOf(timeMs) - card.chain.day;
  if (ageDays < 0 || ageDays > 1 || vault.groups.length >= MAX_GROUPS) return undefined;
  const unseen = [...members.keys()].filter((other) => other !== seat && other !== inviterSeat);
  return { ...card, id, name: claimedGroupName(card.name), seat, unseen };
}

export function withGroup(vault: Vault, group: Group): Vault {
  return vault.groups.some(({ id }) => id === group.id)
    ? vault
    : { ...vault, groups: [...vault.groups, group] };
}

function changeGroup(vault: Vault, id: string, change: Partial<Group>): Vault {
  return {
    ...vault,
    groups: vault.groups.map((group) => (group.id === id ? { ...group, ...change } : group)),
  };
}

/** The new name is this device's own, and goes also to those whom it invites. */
export function renameGroup(vault: Vault, id: string, name: string): Vault {
  return changeGroup(vault, id, { name: checkedGroupName(name) });
}

/** A member who has posted under the group's key has it, and needs no more invitations. */
export function markSeen(vault: Vault, groupId: string, contactId: string): Vault {
  const group = vault.groups.find(({ id }) => id === groupId);
  const unseen = group?.unseen.filter((seat) => !contactId.startsWith(group.members[seat] ?? ''));
  return unseen && unseen.length !== group?.unseen.length ? changeGroup(vault, groupId, { unseen }) : vault;
}

export function removeGroup(vault: Vault, id: string): Vault {
  const groups = vault.groups.filter((group) => group.id !== id);
  return keepRecords({ ...vault, groups }, ({ partyId }) => partyId !== id);
}

export function checkCallable(group: Group, contacts: readonly Contact[], profile: Profile): void {
  if (profile.channels < group.members.length - 1 || profile.mailboxBytes < GROUP_LIMITS.mailboxBytes) {
    throw new Refusal(
      `This server's settings don't allow a call of ${group.members.length}. Call one person instead.`,
    );
  }
  if (!group.members.some((_, seat) => memberContact(group, seat, contacts))) {
    throw new Refusal('Nobody in this group is your contact. Swap links with them first.');
  }
}
