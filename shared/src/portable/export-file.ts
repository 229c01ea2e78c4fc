/**
 * The file that carries an identity, its contacts and its history to another device.
 *
 * It is an age file (age-encryption.org/v1) under a passphrase. Inside is the line `sotto-export/VERSION`, and then
 * one CBOR map. The version comes first, so that a later encoding is still told from damage.
 */
import { concatBytes, utf8ToBytes } from '@noble/hashes/utils.js';
import { Decrypter, Encrypter } from 'age-encryption';
import { decode, encode } from 'cborg';
import { Refusal } from '../errors.ts';
import { MESSAGES_VERSION } from '../messages/store.ts';
import { openVault, type Vault } from '../vault.ts';

/** Version 2 adds mail. A file without mail is still written as version 1, which every Sotto opens. */
const EXPORT_VERSION = 2;
/** A browser holds the whole file in memory, a few times over. */
export const MAX_EXPORT_BYTES = 256 * 2 ** 20;
/** Whoever gets the file can guess at leisure. */
const MIN_PASSPHRASE_LENGTH = 12;

/** age adds a header, and 16 bytes to every 64 KB. */
const MAX_PACKED_BYTES = MAX_EXPORT_BYTES - 2 ** 17;
const AGE_LINE = /^age-encryption\.org\/v\d/;
const VERSION_LINE = /^sotto-export\/(\d{1,6})\n/;
/** age-encryption has no error types. */
const AGE_WRONG_KEY = 'no identity matched';

const NOT_AN_EXPORT = 'This isn’t a Sotto export. Choose the .age file that “Export” saved.';
const DAMAGED = 'This file is damaged or cut short. Copy it again, or make a new export.';
const NEWER = 'This file was made by a newer version of Sotto. Update Sotto here, then try again.';

export interface Belongings {
  readonly exportedAtMs: number;
  readonly vault: Vault;
  /** See `RoundGuard`. */
  readonly reservedUntilMs: number;
  /** All of the `MessageStore`, attachments too. */
  readonly records: Map<string, unknown>;
  /** Mail's keys, messages and drafts, for someone who has any. */
  readonly mail?: Map<string, unknown>;
}

export function checkPassphrase(passphrase: string): void {
  const { length } = [...passphrase.normalize('NFC')];
  if (length < MIN_PASSPHRASE_LENGTH) {
    throw new Refusal(
      `That passphrase has ${length} characters. Use at least ${MIN_PASSPHRASE_LENGTH}, such as five unrelated words.`,
    );
  }
}

/** Call it before reading a file into memory. */
export function checkExportSize(bytes: number): void {
  if (bytes > MAX_EXPORT_BYTES) {
    throw new Refusal(
      `This file has ${megabytes(bytes)} MB, and a Sotto export has at most ${megabytes(MAX_EXPORT_BYTES)} MB. Choose another.`,
    );
  }
}

/** What goes inside the encryption. It refuses more than `openExport` would read. */
export function packExport({ records, mail, ...rest }: Belongings): Uint8Array {
  // Without a sorter, objects keep the order of their keys.
  const body = encode(
    { ...rest, messagesVersion: MESSAGES_VERSION, records: [...records], ...(mail && { mail: [...mail] }) },
    { mapSorter: undefined },
  );
  const packed = concatBytes(utf8ToBytes(`sotto-export/${mail ? EXPORT_VERSION : 1}\n`), body);
  if (packed.length > MAX_PACKED_BYTES) {
    throw new Refusal(
      `Your history has ${megabytes(packed.length)} MB, and an export holds ${megabytes(MAX_EXPORT_BYTES)} MB. Clear some conversations${mail ? ' or delete some mail' : ''} first.`,
    );
  }
  return packed;
}

/** Takes a second or more, and 256 MB, on purpose. */
export async function sealExport(packed: Uint8Array, passphrase: string): Promise<Uint8Array> {
  checkPassphrase(passphrase);
  const age = new Encrypter();
  // Keyboards differ in how they compose an accent.
  age.setPassphrase(passphrase.normalize('NFC'));
  return age.encrypt(packed);
}

export async function openExport(file: Uint8Array, passphrase: string): Promise<Belongings> {
  checkExportSize(file.length);
  if (!AGE_LINE.test(opening(file))) throw new Refusal(NOT_AN_EXPORT);
  const age = new Decrypter();
  age.addPassphrase(passphrase.normalize('NFC'));
  const packed = await age.decrypt(file).catch((error: Error) => {
    throw new Refusal(
      error.message.startsWith(AGE_WRONG_KEY)
        ? 'That passphrase doesn’t open this file. Check its capitals and spaces.'
        : DAMAGED,
    );
  });
  return unpackExport(packed);
}

export function unpackExport(packed: Uint8Array): Belongings {
  const line = VERSION_LINE.exec(opening(packed));
  if (!line) throw new Refusal(NOT_AN_EXPORT);
  if (Number(line[1]) > EXPORT_VERSION) throw new Refusal(NEWER);
  const { exportedAtMs, vault, reservedUntilMs, messagesVersion, records, mail } = decodeBody(
    packed.subarray(line[0].length),
  );
  if (Number(messagesVersion) > MESSAGES_VERSION) throw new Refusal(NEWER);
  if (!isTime(exportedAtMs) || !isTime(reservedUntilMs) || !isEntries(records)) throw new Refusal(DAMAGED);
  if (mail !== undefined && !isEntries(mail)) throw new Refusal(DAMAGED);
  const belongings = { exportedAtMs, vault: openVault(vault), reservedUntilMs, records: new Map(records) };
  return mail ? { ...belongings, mail: new Map(mail) } : belongings;
}

function decodeBody(body: Uint8Array): Record<string, unknown> {
  try {
    return { ...decode(body) };
  } catch {
    throw new Refusal(DAMAGED);
  }
}

function opening(bytes: Uint8Array): string {
  return String.fromCharCode(...bytes.subarray(0, 32));
}

function isTime(value: unknown): value is number {
  return Number.isFinite(value);
}

function isEntries(value: unknown): value is [string, unknown][] {
  return Array.isArray(value) && value.every((entry) => Array.isArray(entry) && typeof entry[0] === 'string');
}

function megabytes(bytes: number): number {
  return Math.ceil(bytes / 2 ** 20);
}
