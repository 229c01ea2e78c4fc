/**
 * Making, changing and removing contacts. Each function takes a vault and returns its successor.
 *
 * Two people become contacts by one X-Wing exchange (X25519 with ML-KEM-768) under one-time keys.
 * Identity keys only sign it, so they can't recover the pair's chain.
 */
import { equalBytes } from '@noble/curves/utils.js';
import { sha256 } from '@noble/hashes/sha2.js';
import { ml_kem768_x25519 as xWing } from '@noble/post-quantum/hybrid.js';
import { base64urlnopad } from '@scure/base';
import { pack, randomBytes, u32 } from '../bytes.ts';
import { Refusal } from '../errors.ts';
import { HISTORY_MS, keepRecords } from '../history.ts';
import { derive, SigningKey } from '../keys.ts';
import type { Contact, PendingInvite, Vault } from '../vault.ts';
import { advance, type Chain, DAY_MS, dayOf } from './chain.ts';
import { INVITE_ID_BYTES, INVITE_SECRET_BYTES, type Link, readLink, writeLink } from './links.ts';
import { safetyNumber } from './safety-number.ts';

export const MAX_CONTACTS = 1000;
export const MAX_INVITES = 100;
const INVITE_DAYS = 30;
export const INVITE_LIFETIME_MS = INVITE_DAYS * DAY_MS;

export const identityOf = (vault: Vault): SigningKey => new SigningKey(derive(vault.seed, 'identity key'));

export function serverKeyOf(vault: Vault): Uint8Array {
  if (!vault.serverKey) throw new Refusal('Sotto has not reached its server yet. Go online and try again.');
  return vault.serverKey;
}

export function addInvite(
  vault: Vault,
  nowMs: number,
  knock?: PendingInvite['knock'],
): [Vault, PendingInvite] {
  if (vault.invites.length >= MAX_INVITES) {
    throw new Refusal(`You have ${MAX_INVITES} open invites. Cancel one to make another.`);
  }
  const { publicKey, secretKey } = xWing.keygen();
  const inviteId = randomBytes(INVITE_ID_BYTES);
  // A day early, so that the chain already covers the present on a device whose clock is a little behind.
  const day = dayOf(nowMs) - 1;
  const post = { slot: vault.slot, secret: randomBytes(INVITE_SECRET_BYTES) };
  const code = writeLink(
    {
      kind: 'invite',
      serverKey: serverKeyOf(vault),
      inviteId,
      day,
      exchange: publicKey,
      name: vault.name,
      ...post,
    },
    identityOf(vault),
  );
  const invite = {
    id: base64urlnopad.encode(inviteId),
    code,
    createdAtMs: nowMs,
    secret: secretKey,
    ...(knock && { knock }),
  };
  return [{ ...vault, invites: [invite, ...vault.invites] }, invite];
}

export function removeInvite(vault: Vault, id: string): Vault {
  return { ...vault, invites: vault.invites.filter((invite) => invite.id !== id) };
}

/** Reads a link, and refuses it unless this identity can accept it. */
export function checkLink(vault: Vault, text: string, nowMs: number): Link {
  const link = readLink(text);
  if (!equalBytes(link.serverKey, serverKeyOf(vault))) {
    throw new Refusal('That link is for another Sotto server. Open it at the address that it starts with.');
  }
  if (equalBytes(link.identityKey, identityOf(vault).publicKey)) {
    throw new Refusal(`That is your own ${link.kind}. Send it to the other person.`);
  }
  if (link.kind === 'reply' && !madeBy(vault, link)) pendingFor(vault, link);
  const ageDays = dayOf(nowMs) - 1 - link.day;
  if (ageDays > INVITE_DAYS) throw new Refusal('That invite has expired. Start again with a new one.');
  if (ageDays < -1) throw new Refusal('That link is dated in the future. Check the date on both devices.');
  const id = base64urlnopad.encode(link.identityKey);
  if (vault.contacts.length >= MAX_CONTACTS && !vault.contacts.some((contact) => contact.id === id)) {
    throw new Refusal(`You have ${MAX_CONTACTS} contacts, which is the most. Remove one first.`);
  }
  return link;
}

/** The contact that this link has made already. A reply may have come by itself before the user opens it. */
function madeBy({ contacts }: Vault, link: Link): Contact | undefined {
  const id = base64urlnopad.encode(link.identityKey);
  return contacts.find((contact) => contact.id === id && equalBytes(contact.inviteId, link.inviteId));
}

function pendingFor(vault: Vault, reply: Link): PendingInvite {
  const id = base64urlnopad.encode(reply.inviteId);
  const invite = vault.invites.find((pending) => pending.id === id);
  if (invite) return invite;
  throw new Refusal(
    'That reply is to an invite that was already used, was cancelled, or came from another identity. Send a new invite.',
  );
}

/**
 * Adds the link's sender as a contact. A new exchange with someone who is one already replaces the keys and
 * keeps the rest; the same link opened twice changes nothing, since a second reply would be of no use.
 */
export function acceptLink(vault: Vault, text: string, nowMs: number): [Vault, Contact] {
  const link = checkLink(vault, text, nowMs);
  const id = base64urlnopad.encode(link.identityKey);
  const known = vault.contacts.find((contact) => contact.id === id);
  if (known && madeBy(vault, link)) return [vault, known];

  const [rest, pairing] = link.kind === 'invite' ? [vault, reply(vault, link)] : complete(vault, link);
  const contact: Contact = {
    id,
    name: known?.name ?? link.name,
    verified: known?.verified ?? false,
    echo: known?.echo ?? false,
    ...pairing,
    ...(known && { former: { role: known.role, chain: known.chain } }),
  };
  return [{ ...rest, contacts: [...rest.contacts.filter((other) => other !== known), contact] }, contact];
}

type Pairing = Pick<Contact, 'role' | 'inviteId' | 'chain' | 'safetyNumber' | 'reply' | 'handover'>;

function reply(vault: Vault, invite: Link): Pairing {
  const identity = identityOf(vault);
  const { cipherText, sharedSecret } = unlessDamaged(() => xWing.encapsulate(invite.exchange));
  const answer: Link = {
    ...invite,
    kind: 'reply',
    identityKey: identity.publicKey,
    exchange: cipherText,
    name: vault.name,
    slot: vault.slot,
    secret: undefined,
  };
  return { ...pair('replier', invite, answer, sharedSecret), reply: writeLink(answer, identity) };
}

function complete(vault: Vault, answer: Link): [Vault, Pairing] {
  const pending = pendingFor(vault, answer);
  const sharedSecret = unlessDamaged(() => xWing.decapsulate(answer.exchange, pending.secret));
  return [removeInvite(vault, pending.id), pair('inviter', readLink(pending.code), answer, sharedSecret)];
}

function unlessDamaged<T>(exchange: () => T): T {
  try {
    return exchange();
  } catch {
    throw new Refusal('That link holds a key that is not valid. Ask for a new one.');
  }
}

function pair(role: Pairing['role'], invite: Link, answer: Link, sharedSecret: Uint8Array): Pairing {
  const transcript = sha256(
    pack([
      invite.serverKey,
      u32(invite.day),
      invite.identityKey,
      invite.exchange,
      answer.identityKey,
      answer.exchange,
    ]),
  );
  const chain = { day: invite.day, key: derive(sharedSecret, 'pair chain', [transcript]) };
  const secret = derive(sharedSecret, 'message root', [transcript]);
  sharedSecret.fill(0);
  const [own, { slot, name, secret: inviteSecret }] =
    role === 'inviter' ? [invite, answer] : [answer, invite];
  const canWrite = slot !== undefined && own.slot !== undefined;
  return {
    role,
    ...(canWrite && { handover: { secret, day: invite.day, slot, name, inviteSecret } }),
    inviteId: invite.inviteId,
    chain,
    safetyNumber: safetyNumber(invite.serverKey, invite.identityKey, answer.identityKey),
  };
}

export function contactOf(vault: Vault, id: string): Contact {
  const contact = vault.contacts.find((other) => other.id === id);
  if (!contact) throw new Refusal('That contact has been removed.');
  return contact;
}

export function changeContact(vault: Vault, id: string, change: Partial<Contact>): Vault {
  const changed = { ...contactOf(vault, id), ...change };
  return { ...vault, contacts: vault.contacts.map((contact) => (contact.id === id ? changed : contact)) };
}

/** Their calls go from the history too. */
export function removeContact(vault: Vault, id: string): Vault {
  const contacts = vault.contacts.filter((contact) => contact.id !== id);
  return keepRecords({ ...vault, contacts }, ({ partyId }) => partyId !== id);
}

/** Erases the keys of all days before `timeMs`, and what has expired. Returns `vault` itself if there is none. */
export function forgetBefore(old: Vault, timeMs: number): Vault {
  const vault = keepRecords(old, ({ startedAtMs }) => startedAtMs + HISTORY_MS > timeMs);
  const day = dayOf(timeMs);
  const invites = vault.invites.filter(({ createdAtMs }) => createdAtMs + INVITE_LIFETIME_MS > timeMs);
  const chains = [
    vault.cover,
    ...vault.groups.map(({ chain }) => chain),
    ...vault.contacts.flatMap(({ chain, former }) => [chain, former?.chain ?? chain]),
  ];
  if (chains.every((chain) => chain.day >= day) && invites.length === vault.invites.length) return vault;
  const step = <T extends { chain: Chain }>(holder: T): T => ({
    ...holder,
    chain: advance(holder.chain, day),
  });
  const contacts = vault.contacts.map((contact) => ({
    ...step(contact),
    ...(contact.former && { former: step(contact.former) }),
  }));
  return { ...vault, cover: advance(vault.cover, day), contacts, groups: vault.groups.map(step), invites };
}
