/** What a device keeps between checks: the epoch's key, the values that it has paid for, and its copy of the filter. */
import { equalBytes } from '@noble/curves/utils.js';
import { sha256 } from '@noble/hashes/sha2.js';
import { bytesToHex, hexToBytes } from '@noble/hashes/utils.js';
import { ByteReader, FormatError, pack, u8, u32, u48 } from '../bytes.ts';
import { Refusal } from '../errors.ts';
import { chunks } from '../wire/formats.ts';
import { CuckooFilter } from './filter.ts';
import { type EpochKey, type FilterVersion, readEpochKey, writeEpochKey } from './frames.ts';
import { VALUE_BYTES } from './prf.ts';
import { KEY_SWAPPED } from './wording.ts';

const MEMORY_VERSION = 1;
/** Past it, those that have gone longest without a check are forgotten. */
export const MAX_REMEMBERED = 65_536;
const NAME_BYTES = 16;

/** Damaged bytes count as none, since all in them can be fetched again. */
function readStored<T>(bytes: Uint8Array | undefined, read: (input: ByteReader) => T): T | undefined {
  if (!bytes) return undefined;
  try {
    const input = new ByteReader(bytes);
    const version = input.u8();
    if (version === MEMORY_VERSION) return read(input);
    throw new Refusal(
      `Your earlier checks were saved by another version of Sotto (format ${version}, not ${MEMORY_VERSION}). Reload the page, or forget them.`,
    );
  } catch (error) {
    if (error instanceof FormatError) return undefined;
    throw error;
  }
}

/** What a value is filed under, so that the store holds no address book in the clear. */
export const nameOf = (input: Uint8Array): string => bytesToHex(sha256(input).subarray(0, NAME_BYTES));

export class Values {
  #key: EpochKey | undefined;
  /** Least recently used first. */
  readonly #values = new Map<string, Uint8Array>();

  static decode(bytes: Uint8Array | undefined): Values {
    const read = (input: ByteReader): Values => {
      const values = new Values();
      values.#key = readEpochKey(input);
      for (const pair of chunks(input.rest(), NAME_BYTES + VALUE_BYTES))
        values.set(bytesToHex(pair.subarray(0, NAME_BYTES)), pair.subarray(NAME_BYTES));
      return values;
    };
    return readStored(bytes, read) ?? new Values();
  }

  /** A new epoch voids all values. Throws a `Refusal` for another key in the same one. */
  pin({ epoch, suite, publicKey }: EpochKey): void {
    const pinned = this.#key;
    if (pinned?.epoch !== epoch) this.#values.clear();
    else if (pinned.suite !== suite || !equalBytes(pinned.publicKey, publicKey))
      throw new Refusal(KEY_SWAPPED);
    this.#key = { epoch, suite, publicKey };
  }

  get(name: string): Uint8Array | undefined {
    return this.#values.get(name);
  }

  set(name: string, value: Uint8Array): void {
    this.#values.delete(name);
    this.#values.set(name, value);
  }

  encode(): Uint8Array | undefined {
    const pairs = [...this.#values]
      .slice(-MAX_REMEMBERED)
      .flatMap(([name, value]) => [hexToBytes(name), value]);
    return this.#key && pack([u8(MEMORY_VERSION), ...writeEpochKey(this.#key), ...pairs]);
  }
}

export interface FilterCopy extends FilterVersion {
  readonly filter: CuckooFilter;
}

export const encodeCopy = ({ epoch, digest, filter }: FilterCopy): Uint8Array =>
  pack([u8(MEMORY_VERSION), u32(epoch), u48(digest), filter.encode()]);

export function decodeCopy(bytes: Uint8Array | undefined): FilterCopy | undefined {
  return readStored(bytes, (input) => {
    const [epoch, digest, filter] = [input.u32(), input.u48(), CuckooFilter.decode(input.rest())];
    return { epoch, digest, filter, buckets: filter.buckets };
  });
}
