/** Updates of a filter: for each entry that came or went, one of its buckets and its tag. */
import { ByteReader, FormatError, pack, u32 } from '../bytes.ts';
import type { CuckooFilter, Entry } from './filter.ts';

export const CHANGE_BYTES = 8;
/** A client that is further behind fetches the whole filter. */
export const MAX_CHANGES = 65_536;
const REMOVED = 2 ** 31;

export const encodeChange = ({ tag, place }: Entry, added: boolean, buckets: number): Uint8Array =>
  pack([u32((place & (buckets - 1)) + (added ? 0 : REMOVED)), u32(tag)]);

/** After a `FormatError` the filter is of no use. */
export function applyChanges(filter: CuckooFilter, changes: Uint8Array): void {
  if (changes.length % CHANGE_BYTES !== 0 || changes.length > MAX_CHANGES * CHANGE_BYTES)
    throw new FormatError(`an update has ${changes.length} bytes`);
  const input = new ByteReader(changes);
  for (let left = changes.length; left > 0; left -= CHANGE_BYTES) {
    const [word, tag] = [input.u32(), input.u32()];
    const entry = { tag, place: word % REMOVED };
    if (tag === 0) throw new FormatError('an update has an empty tag');
    if (word < REMOVED) filter.add(entry);
    else if (!filter.delete(entry)) throw new FormatError('an update removes what the filter lacks');
  }
}
