/**
 * Where a published library keeps what. Paths are relative, with forward slashes.
 *
 *     LIBRARY/keys/GENERATION.keys                the key table, for the coordinator alone
 *     LIBRARY/objects/                            all that an object server gets; it holds no keys
 *       current                                   names the generation that new viewers get
 *       GENERATION/catalogue
 *       GENERATION/QUALITY.columns                the chunks, column after column, with no header
 *
 * A generation's files never change. Its folder appears whole, by a rename, after its keys and before `current`
 * names it. It stays until everyone who began on it has had time to finish.
 */
import { utf8ToBytes } from '@noble/hashes/utils.js';
import { ByteReader, FormatError, pack, u32 } from '../bytes.ts';
import { CONTENT_KEY_BYTES, GENERATION_PATTERN } from './catalogue.ts';
import { readVersionLine, versionLine } from './fields.ts';

const LAYOUT_VERSION = 1;
export const OBJECTS_FOLDER = 'objects';
export const KEYS_FOLDER = 'keys';

/** Within the library's folder. */
export const keysPath = (generation: string): string => `${KEYS_FOLDER}/${generation}.keys`;

/** Within the objects folder, as are the next two. */
export const CURRENT_PATH = 'current';
export const cataloguePath = (generation: string): string => `${generation}/catalogue`;
export const columnsPath = (generation: string, quality: string): string =>
  `${generation}/${quality}.columns`;

/** Where a chunk begins in its quality's file. A pass over one column, or several, reads straight through. */
export const chunkOffset = (rows: number, chunkBytes: number, column: number, row: number): number =>
  (column * rows + row) * chunkBytes;

export const encodeCurrent = (generation: string): Uint8Array =>
  pack([versionLine('objects', LAYOUT_VERSION), utf8ToBytes(`${generation}\n`)]);

export function decodeCurrent(bytes: Uint8Array): string {
  const r = new ByteReader(bytes);
  readVersionLine(r, 'objects', LAYOUT_VERSION);
  const generation = String.fromCharCode(...r.bytes(32));
  if (!GENERATION_PATTERN.test(generation)) throw new FormatError('this is not the name of a generation');
  return generation;
}

/** One key for each title, in the catalogue's order. */
export const encodeKeys = (keys: readonly Uint8Array[]): Uint8Array =>
  pack([versionLine('keys', LAYOUT_VERSION), u32(keys.length), ...keys]);

export function decodeKeys(bytes: Uint8Array): Uint8Array[] {
  const r = new ByteReader(bytes);
  readVersionLine(r, 'keys', LAYOUT_VERSION);
  const keys: Uint8Array[] = [];
  for (let left = r.u32(); left > 0; left--) keys.push(r.bytes(CONTENT_KEY_BYTES));
  r.end();
  return keys;
}
