/** Makes, checks, imports and exports OpenPGP keys. Outside this folder a key is its armored text. */
import * as openpgp from 'openpgp';
import { Refusal } from '../../errors.ts';
import { byteText } from '../../text.ts';
import { MIB } from '../mime/limits.ts';
import type { MailAddress } from '../mime/parse.ts';
import { boundPacketLists, packetTag } from './framing.ts';
import { MAX_KEY_BYTES, MAX_KEY_FILE_BYTES, MAX_KEYS_IN_FILE } from './limits.ts';

// Here, since all code that reads packets uses this file.
boundPacketLists();

/** Clocks differ, and what was made "in the future" is refused, by GnuPG as well. */
export const CLOCK_SLACK_MS = 60 * 60_000;

export interface PublicMailKey {
  readonly armored: string;
  /** In lower-case hex. */
  readonly fingerprint: string;
  /** Those that the key itself has certified and not revoked, in lower case. */
  readonly addresses: readonly string[];
}

export interface OwnMailKey {
  /** Without a passphrase. */
  readonly privateKey: string;
  readonly publicKey: string;
  readonly fingerprint: string;
}

const KEY_BLOCK =
  /-----BEGIN PGP (PUBLIC|PRIVATE) KEY BLOCK-----(?:(?!-----BEGIN)[\s\S])*?-----END PGP \1 KEY BLOCK-----/g;
const NOT_A_KEY = 'That isn’t an OpenPGP key. Choose a file such as “gpg --export --armor” writes.';
const DAMAGED = 'That key is damaged or cut short, or of a kind that Sotto can’t read. Export it again.';

export const lenientNow = (): Date => new Date(Date.now() + CLOCK_SLACK_MS);

export function succeeds(work: Promise<unknown>): Promise<boolean> {
  return work.then(
    () => true,
    () => false,
  );
}

/** A version 4 key on Curve25519, which is the newest kind that GnuPG 2.2 can use. */
export async function generateMailKey({ name, address }: MailAddress): Promise<OwnMailKey> {
  const { privateKey } = await openpgp.generateKey({
    type: 'ecc',
    curve: 'curve25519Legacy',
    userIDs: [{ name: name.replace(/[<>()@\p{Cc}]/gu, '').trim() || undefined, email: address }],
    date: new Date(Date.now() - CLOCK_SLACK_MS),
    format: 'object',
  });
  return ownKey(privateKey);
}

/** For a key that is to be published for an address, or encrypted to. */
export async function checkPublicKey(armored: string, address: string): Promise<PublicMailKey> {
  if (armored.length > MAX_KEY_BYTES) throw tooLarge();
  const [key, ...others] = await keysIn(armored);
  if (!key || others.length > 0 || key.isPrivate()) throw new Refusal('Give exactly one public key.');
  return usableFor(key, address);
}

/** Every public key in a file, armored or not. Expired and revoked ones too: they still say something of old mail. */
export async function readPublicKeys(file: Uint8Array): Promise<PublicMailKey[]> {
  const keys = await Promise.all((await keysInFile(file)).map(describe));
  const named = keys.filter(({ addresses }) => addresses.length > 0);
  if (named.length === 0)
    throw new Refusal('That key names no mail address, so Sotto can’t tell whose it is.');
  return named;
}

/** Two copies of one key as one, so that an old copy can't undo a revocation or a renewal. */
export async function mergeKeys(held: string, other: string): Promise<PublicMailKey> {
  const [first, second] = await Promise.all([parseKey(held), parseKey(other)]);
  return describe(await first.update(second, lenientNow()));
}

export interface KeyImport {
  /** The user's secret keys so far. A copy of one is merged with it, so that no subkey is lost. */
  readonly held?: readonly string[];
  /** The fingerprint of the key to use, if the file has it. Otherwise it is the newest that works. */
  readonly preferred?: string;
}

/** The secret keys for `address` in a file: the one to use, and then all others that open, for old mail. */
export async function importOwnKeys(
  file: Uint8Array,
  passphrase: string,
  address: string,
  { held = [], preferred }: KeyImport = {},
): Promise<[OwnMailKey, ...OwnMailKey[]]> {
  const secrets = (await keysInFile(file)).filter((key) => key.isPrivate());
  if (secrets.length === 0)
    throw new Refusal('That file has only a public key. Export yours with “gpg --export-secret-keys”.');
  const copies = await Promise.all(held.map((armoredKey) => openpgp.readPrivateKey({ armoredKey })));
  const open = async (key: openpgp.PrivateKey): Promise<openpgp.PrivateKey> => {
    const unlocked = await unlock(key, passphrase);
    const copy = copies.find((each) => each.getFingerprint() === key.getFingerprint());
    return copy ? copy.update(unlocked, lenientNow()) : unlocked;
  };
  const rank = (key: openpgp.Key): number =>
    key.getFingerprint() === preferred ? Number.MAX_SAFE_INTEGER : +key.getCreationTime();
  let refusal: unknown;
  for (const key of secrets.toSorted((a, b) => rank(b) - rank(a))) {
    try {
      await usableFor(key, address);
    } catch (error) {
      refusal ??= error;
      continue;
    }
    const unlocked = await open(key);
    await tryOut(unlocked);
    const keys: [OwnMailKey, ...OwnMailKey[]] = [await ownKey(unlocked)];
    for (const other of secrets) {
      const named = other.users.some((user) => addressOf(user) === address.toLowerCase());
      if (!named || keys.some(({ fingerprint }) => fingerprint === other.getFingerprint())) continue;
      // It may have another passphrase.
      const earlier = await open(other)
        .then(ownKey)
        .catch(() => undefined);
      if (earlier) keys.push(earlier);
    }
    return keys;
  }
  throw refusal;
}

/** The secret key as GnuPG imports it. */
export async function exportOwnKey(privateKey: string, passphrase: string): Promise<string> {
  const locked = await openpgp.encryptKey({
    privateKey: await openpgp.readPrivateKey({ armoredKey: privateKey }),
    passphrase: passphrase.normalize('NFC'),
    // The most work that the format can ask for.
    config: { s2kIterationCountByte: 255 },
  });
  return locked.armor();
}

export function parseKey(armoredKey: string): Promise<openpgp.Key> {
  return openpgp.readKey({ armoredKey });
}

/** Says why a key can't be written to, if so. */
export async function checkEncryptable(key: openpgp.Key, address: string): Promise<void> {
  const date = lenientNow();
  try {
    await key.getEncryptionKey(undefined, date);
  } catch (error) {
    const { message } = error as Error;
    let cause = 'has no part that can encrypt: it has expired, or is only for signing, or is too weak';
    if (await key.isRevoked(undefined, undefined, date)) cause = 'has been revoked';
    else if (/key is expired/i.test(message)) cause = 'has expired';
    throw new Refusal(`The key of ${address} ${cause}. A newer one is needed.`);
  }
}

async function usableFor(key: openpgp.Key, address: string): Promise<PublicMailKey> {
  const described = await describe(key);
  if (!described.addresses.includes(address.toLowerCase()))
    throw new Refusal(
      `That key doesn’t name ${address}. Add the address to it, as with “gpg --quick-add-uid”.`,
    );
  await checkEncryptable(key, address);
  return described;
}

async function unlock(privateKey: openpgp.PrivateKey, passphrase: string): Promise<openpgp.PrivateKey> {
  if (privateKey.isDecrypted()) return privateKey;
  const spellings = [...new Set([passphrase, passphrase.normalize('NFC'), passphrase.normalize('NFD')])];
  return openpgp.decryptKey({ privateKey, passphrase: spellings }).catch(() => {
    throw new Refusal('That passphrase doesn’t open the key. Check its capitals and spaces.');
  });
}

/** A key whose secret parts are on a smartcard looks whole until it is used. */
async function tryOut(key: openpgp.PrivateKey): Promise<void> {
  try {
    const date = lenientNow();
    const message = await openpgp.createMessage({ text: 'trial' });
    const armoredMessage = await openpgp.encrypt({ message, encryptionKeys: key, signingKeys: key, date });
    await openpgp.decrypt({
      message: await openpgp.readMessage({ armoredMessage }),
      decryptionKeys: key,
      date,
    });
  } catch {
    throw new Refusal('That key can’t both sign and decrypt. Its secret parts may be on a smartcard.');
  }
}

async function ownKey(key: openpgp.PrivateKey): Promise<OwnMailKey> {
  const { armored, fingerprint } = await describe(key);
  return { privateKey: key.armor(), publicKey: armored, fingerprint };
}

async function describe(whole: openpgp.Key): Promise<PublicMailKey> {
  const key = whole.toPublic();
  key.users = key.users.filter(({ userID }) => userID);
  for (const user of key.users) user.otherCertifications = [];
  const armored = key.armor();
  if (armored.length > MAX_KEY_BYTES) throw tooLarge();
  const addresses = new Set<string>();
  for (const user of key.users) {
    const address = addressOf(user);
    if (address?.match(/^[^\s@]+@[^\s@]+$/) && (await succeeds(user.verify(lenientNow(), openpgp.config))))
      addresses.add(address);
  }
  return { armored, fingerprint: key.getFingerprint(), addresses: [...addresses] };
}

function addressOf({ userID }: openpgp.User): string | undefined {
  return (userID?.email || userID?.userID)?.toLowerCase();
}

function tooLarge(): Refusal {
  return new Refusal(`That key is larger than ${MAX_KEY_BYTES / 1024} KiB, which is more than Sotto takes.`);
}

async function keysInFile(file: Uint8Array): Promise<openpgp.Key[]> {
  if (file.length > MAX_KEY_FILE_BYTES)
    throw new Refusal(
      `A file of keys may have ${MAX_KEY_FILE_BYTES / MIB} MiB. Export only those that you need.`,
    );
  // Armor is ASCII, so dropping all else reads it alike from UTF-8 and UTF-16, with or without a byte order mark.
  const text = byteText(file)
    .replaceAll('\xa0', ' ')
    .replace(/[^\t\n\r -~]/g, '');
  if (text.includes('-----BEGIN PGP ')) return keysIn(text);
  const tag = packetTag(file);
  if (tag !== openpgp.enums.packet.publicKey && tag !== openpgp.enums.packet.secretKey)
    throw new Refusal(NOT_A_KEY);
  return counted([openpgp.readKeys({ binaryKeys: file })]);
}

function keysIn(text: string): Promise<openpgp.Key[]> {
  const blocks = text.match(KEY_BLOCK);
  if (!blocks) throw new Refusal(text.includes(' KEY BLOCK-----') ? DAMAGED : NOT_A_KEY);
  return counted(blocks.map((block) => openpgp.readKeys({ armoredKeys: tidyArmor(block) })));
}

/** Undoes what pasting does: indents, quote marks, and empty lines gained or lost. */
function tidyArmor(block: string): string {
  const [begin, ...lines] = block.split(/[\r\n]+/).map((line) => line.replace(/^[>\s]+/, '').trimEnd());
  return [begin, '', ...lines.filter((line) => line && !line.includes(':')), ''].join('\n');
}

async function counted(reading: Promise<openpgp.Key[]>[]): Promise<openpgp.Key[]> {
  const keys = await Promise.all(reading).catch(() => {
    throw new Refusal(DAMAGED);
  });
  if (keys.flat().length > MAX_KEYS_IN_FILE)
    throw new Refusal(`A file may hold ${MAX_KEYS_IN_FILE} keys. Export only those that you need.`);
  return keys.flat();
}
