/** Sends a draft: finds each recipient's key, stops where the user must decide, and keeps a copy. */
import { Refusal } from '@sotto/shared/errors';
import { type Delivery, type DeliveryOutcome, MAX_RECIPIENTS, type MailEntry } from '@sotto/shared/mail/api';
import { type MailClient, MailRefusal } from '@sotto/shared/mail/client';
import { readRecipients, writeRecipients } from '@sotto/shared/mail/mime/addresses';
import type { MailAddress } from '@sotto/shared/mail/mime/parse';
import type { Desk } from './desk.ts';
import type { Drafts } from './drafts.ts';
import type { Folders } from './folders.ts';
import type { Keyring } from './keyring.ts';
import type { SendResult } from './types.ts';

export interface SendingPorts {
  readonly api: Pick<MailClient, 'account' | 'keyOf' | 'send' | 'keep'>;
  readonly desk: Desk;
  readonly drafts: Drafts;
  readonly folders: Folders;
  readonly keyring: Keyring;
}

const FAILURES: Partial<Record<DeliveryOutcome, string>> = {
  'unknown-recipient': 'nobody has that address',
  'mailbox-full': 'their mailbox is full',
  'no-relay': 'this server sends no mail outside',
  refused: 'their provider refused it',
  'try-later': 'it couldn’t be delivered just now',
};

function explain(failed: readonly Delivery[]): string {
  return failed.map(({ address, outcome }) => `Not sent to ${address}: ${FAILURES[outcome]}.`).join(' ');
}

export async function sendDraft(
  ports: SendingPorts,
  id: string,
  shownName: string,
  unencryptedFor: readonly string[],
): Promise<SendResult> {
  const { api, desk, drafts, keyring } = ports;
  const draft = drafts.get(id);
  const own = keyring.own();
  const [to, cc, bcc] = [readRecipients(draft.to), readRecipients(draft.cc), readRecipients(draft.bcc)];
  const addresses = [...new Set([...to, ...cc, ...bcc].map(({ address }) => address))];
  if (addresses.length === 0) throw new Refusal('Say who it is for.');
  if (addresses.length > MAX_RECIPIENTS) throw new MailRefusal('too-many-recipients');

  const keys = await keysFor(ports, addresses);
  const changed = addresses.filter((address) => keyring.find(address)?.offered);
  if (changed.length > 0) return { outcome: 'key-changed', addresses: changed };
  const keyless = addresses.filter((address) => !keys.has(address));
  if (keyless.some((address) => !unencryptedFor.includes(address)))
    return { outcome: 'no-key', addresses: keyless };

  const { subject, text, references } = draft;
  const from = { name: shownName, address: own.address };
  const message = await desk.writeMail(
    { from, to, cc, subject, text, references, attachments: await drafts.attachmentsOf(draft) },
    {
      privateKey: own.privateKey,
      recipientKeys: keyless.length > 0 ? 'unencrypted' : keys,
      nowMs: Date.now(),
    },
  );
  const failed = (await api.send(addresses, message)).filter(({ outcome }) => FAILURES[outcome]);
  if (failed.length === addresses.length) throw new Refusal(explain(failed));
  await keepCopy(ports, message, bcc);
  if (failed.length === 0) {
    await drafts.discard(id);
    return { outcome: 'sent' };
  }
  const unreached = (people: MailAddress[]): string =>
    writeRecipients(people.filter((person) => failed.some(({ address }) => address === person.address)));
  const left = { to: unreached(to), cc: unreached(cc), bcc: unreached(bcc) };
  await drafts.change(id, left);
  return {
    outcome: 'partly-sent',
    left,
    problem: `${explain(failed)} The others have it, and are no longer on this draft.`,
  };
}

/** Pinned keys only. The provider is asked about its own users each time, so that a change is noticed. */
async function keysFor(
  { api, keyring }: SendingPorts,
  addresses: readonly string[],
): Promise<Map<string, string>> {
  const own = keyring.own();
  const { domain, sendsOutside } = await api.account();
  const keys = new Map<string, string>();
  for (const address of addresses) {
    const local = address.endsWith(`@${domain}`);
    if (!local && !sendsOutside) throw new Refusal(explain([{ address, outcome: 'no-relay' }]));
    const offered = local ? await api.keyOf(address) : undefined;
    if (offered) await keyring.noteProviders(address, offered);
    const key = address === own.address ? own.publicKey : keyring.find(address)?.key.armored;
    if (key) keys.set(address, key);
    // Every user of the server has a key, so there is no call to offer sending in the clear.
    else if (local) throw new Refusal(explain([{ address, outcome: 'unknown-recipient' }]));
  }
  return keys;
}

/** Always encrypted to the user. If the server won't have it, it is kept in this browser alone. */
async function keepCopy(
  { api, desk, folders, keyring }: SendingPorts,
  message: Uint8Array,
  bcc: MailAddress[],
): Promise<void> {
  const { mail, arrivedUnencrypted } = await desk.sealOnArrival(message, keyring.own().publicKey);
  const entry = await api.keep(mail).catch(() => undefined);
  const local: MailEntry = {
    id: `local:${crypto.randomUUID()}`,
    source: 'sent',
    encryptedOnArrival: arrivedUnencrypted,
    bytes: mail.length,
    receivedMs: Date.now(),
  };
  // An id that is taken would let the server have this copy written over another mail.
  const taken = entry && folders.records.some(({ id, source }) => id === entry.id && source !== 'sent');
  const id = entry && !taken ? entry.id : local.id;
  await folders.add({ ...local, id, read: true, verdict: 'unchecked', bcc }, mail);
  await folders.describe(id, await desk.digest(await folders.stored(id), keyring.privateKeys));
}
