/** The record of content that has had a topic run, and of the one guess that every repeat of it gives. */
import { sha256 } from '@noble/hashes/sha2.js';
import { bytesToHex } from '@noble/hashes/utils.js';
import { ByteReader, pack, u8, u16 } from '../../bytes.ts';
import { labelled } from '../../keys.ts';
import { SEEN_PREFIX } from './api.ts';
import { type Features, MAX_MAIL_FEATURES, MAX_TOPICS, padded } from './model.ts';

const SEEN_VERSION = 1;

/** Mails that no model can tell apart have the same name. It is as much work for a short mail as for a long one. */
export function seenName(features: Features): string {
  const { hashes, counts } = padded(features);
  const view = new DataView(new ArrayBuffer(4 * MAX_MAIL_FEATURES));
  for (let at = 0; at < MAX_MAIL_FEATURES; at++) view.setUint32(4 * at, hashes[at] as number);
  return SEEN_PREFIX + bytesToHex(sha256(labelled('mail content', [new Uint8Array(view.buffer), counts])));
}

export const seenRecord = (guess: number): Uint8Array => pack([u8(SEEN_VERSION), u16(guess)]);

/** A record that can't be read still says that the content was seen. */
export function guessIn(record: Uint8Array): number {
  if (record.length !== 3 || record[0] !== SEEN_VERSION) return 0;
  return new ByteReader(record.subarray(1)).u16() % MAX_TOPICS;
}
