/**
 * The cuckoo filter of Kales et al., section 4.1: 32-bit tags in buckets of three, sent without its empty places.
 * An entry's two buckets lie in one block, so that a single private read fetches both. Tags are little-endian, as in memory.
 */
import { ByteReader, FormatError, pack, u16, u32 } from '../bytes.ts';
import { scatter } from '../scatter.ts';

const BUCKET_TAGS = 3;
const BUCKET_BYTES = 4 * BUCKET_TAGS;
export const BLOCK_BUCKETS = 1024;
export const BLOCK_BYTES: number = BLOCK_BUCKETS * BUCKET_BYTES;
const BUCKET_LIMITS = [16, 2 ** 25] as const;
/** Entries that found no place. Chance leaves a few in a small filter, and almost never any in a large one. */
export const MAX_STASHED = 256;
/** Buckets of three fill to 96%. Down to the lower share, their counts cost under 0.3 bytes an entry. */
const LOAD = { least: 0.3, most: 0.85 } as const;
const MAX_KICKS = 500;

export interface Entry {
  /** Never zero, which marks an empty place. */
  readonly tag: number;
  /** Its low bits are one of the entry's buckets. */
  readonly place: number;
}

export function entryOf(value: Uint8Array): Entry {
  const input = new ByteReader(value);
  return { tag: input.u32() || 1, place: input.u32() };
}

const otherPlace = (place: number, tag: number): number =>
  (place ^ (scatter(tag) & (BLOCK_BUCKETS - 1))) >>> 0;

/** Whether they are the same entry, as far as the bits of `mask` tell. */
const alike = (a: Entry, b: Entry, mask: number): boolean =>
  a.tag === b.tag && [a.place, otherPlace(a.place, a.tag)].some((place) => ((place ^ b.place) & mask) === 0);

/** The size that a filter for `count` entries should have, if it has `buckets` now. */
export function bucketsFor(count: number, buckets: number = BUCKET_LIMITS[0]): number {
  if (count > LOAD.most * BUCKET_TAGS * buckets) return bucketsFor(count, 2 * buckets);
  const sparse = buckets > BUCKET_LIMITS[0] && count < LOAD.least * BUCKET_TAGS * buckets;
  return sparse ? bucketsFor(count, buckets / 2) : buckets;
}

export function checkBuckets(buckets: number): number {
  const [least, most] = BUCKET_LIMITS;
  if (buckets >= least && buckets <= most && (buckets & (buckets - 1)) === 0) return buckets;
  throw new FormatError(`a filter has ${buckets} buckets, and not a power of two from ${least} to ${most}`);
}

export const blockOf = ({ place }: Entry, buckets: number): number =>
  Math.floor((place & (buckets - 1)) / BLOCK_BUCKETS);

/** Looks an entry up, given its block of a filter that has at least one whole block, and the stash. */
export function blockHolds(
  block: Uint8Array,
  stash: readonly Entry[],
  entry: Entry,
  buckets: number,
): boolean {
  const tags = new DataView(block.buffer, block.byteOffset, BLOCK_BYTES);
  let found = stash.some((other) => alike(entry, other, buckets - 1));
  for (const place of [entry.place, otherPlace(entry.place, entry.tag)]) {
    const at = (place % BLOCK_BUCKETS) * BUCKET_BYTES;
    for (let slot = 0; slot < BUCKET_TAGS; slot++)
      if (tags.getUint32(at + 4 * slot, true) === entry.tag) found = true;
  }
  return found;
}

export function readStash(input: ByteReader): Entry[] {
  const length = input.u16();
  if (length > MAX_STASHED) throw new FormatError(`a filter's stash has ${length} entries`);
  return Array.from({ length }, () => ({ place: input.u32(), tag: input.u32() }));
}

export class CuckooFilter {
  readonly buckets: number;
  readonly #tags: Uint32Array<ArrayBuffer>;
  /** All 32 bits of each tag's present place. Only the server knows them, and so only it can resize. */
  readonly #places: Uint32Array | undefined;
  #stash: Entry[] = [];
  #count = 0;
  #kicks = 0;

  constructor(buckets: number, resizable = false) {
    this.buckets = checkBuckets(buckets);
    this.#tags = new Uint32Array(buckets * BUCKET_TAGS);
    this.#places = resizable ? new Uint32Array(this.#tags.length) : undefined;
  }

  /** Throws a `FormatError` for anything but what `encode` gives. It allocates by the input's length. */
  static decode(bytes: Uint8Array): CuckooFilter {
    const input = new ByteReader(bytes);
    const buckets = checkBuckets(input.u32());
    const stash = readStash(input);
    const counts = input.bytes(buckets / 4);
    const rest = input.rest();
    const tags = new DataView(rest.buffer, rest.byteOffset, rest.length);
    const filter = new CuckooFilter(buckets);
    let at = 0;
    for (let bucket = 0; bucket < buckets; bucket++) {
      const count = ((counts[bucket >> 2] as number) >> (2 * (bucket & 3))) & 3;
      if (at + 4 * count > rest.length) throw new FormatError('a filter has fewer tags than it counts');
      for (let slot = 0; slot < count; slot++, at += 4)
        filter.#tags[bucket * BUCKET_TAGS + slot] = tags.getUint32(at, true);
    }
    if (at < rest.length) throw new FormatError('a filter has more tags than it counts');
    filter.#stash = stash;
    filter.#count = at / 4 + stash.length;
    return filter;
  }

  get count(): number {
    return this.#count;
  }

  get encodedBytes(): number {
    return 6 + this.buckets / 4 + 4 * (this.#count + this.#stash.length);
  }

  has(entry: Entry): boolean {
    return this.#slotOf(entry) >= 0 || this.#stashed(entry) >= 0;
  }

  /** Throws a `FormatError` if the stash is full, which takes far more entries than `bucketsFor` allows. */
  add({ tag, place }: Entry): void {
    this.#count++;
    if (this.#put(tag, place)) return;
    for (let kicks = 0; ; kicks++) {
      place = otherPlace(place, tag);
      if (this.#put(tag, place)) return;
      if (kicks === MAX_KICKS) break;
      const slot = this.#firstSlot(place) + (scatter(++this.#kicks) % BUCKET_TAGS);
      const evicted = { tag: this.#tags[slot] as number, place: this.#places?.[slot] ?? place };
      this.#set(slot, tag, place);
      ({ tag, place } = evicted);
    }
    if (this.#stash.push({ tag, place }) > MAX_STASHED) throw new FormatError('the filter is full');
  }

  /** Returns false if it was not there. */
  delete(entry: Entry): boolean {
    const slot = this.#slotOf(entry);
    if (slot >= 0) this.#tags[slot] = 0;
    else if (this.#stashed(entry) >= 0) this.#stash.splice(this.#stashed(entry), 1);
    else return false;
    this.#count--;
    return true;
  }

  /** Adds the entries of blocks `from` up to `to` to a filter of any size. No entry ever leaves its block. */
  copyInto(other: CuckooFilter, from: number, to: number): void {
    const places = this.#places;
    if (!places) throw new Error('This filter was not made to be resized');
    const end = Math.min(to * BLOCK_BUCKETS, this.buckets) * BUCKET_TAGS;
    for (let slot = from * BLOCK_BUCKETS * BUCKET_TAGS; slot < end; slot++) {
      const tag = this.#tags[slot] as number;
      if (tag !== 0) other.add({ tag, place: places[slot] as number });
    }
    for (const entry of this.#stash) {
      const block = blockOf(entry, this.buckets);
      if (block >= from && block < to) other.add(entry);
    }
  }

  /** The number of buckets, the stash, two bits of count for each bucket, and then the tags alone. */
  encode(): Uint8Array {
    const head = pack([u32(this.buckets), this.encodeStash()]);
    const bytes = new Uint8Array(this.encodedBytes);
    const view = new DataView(bytes.buffer);
    bytes.set(head);
    let at = head.length + this.buckets / 4;
    for (let bucket = 0, counts = 0; bucket < this.buckets; bucket++) {
      for (let slot = bucket * BUCKET_TAGS; slot < (bucket + 1) * BUCKET_TAGS; slot++) {
        const tag = this.#tags[slot] as number;
        if (tag === 0) continue;
        view.setUint32(at, tag, true);
        at += 4;
        counts += 1 << (2 * (bucket & 3));
      }
      if ((bucket & 3) < 3) continue;
      bytes[head.length + (bucket >> 2)] = counts;
      counts = 0;
    }
    return bytes;
  }

  encodeStash(): Uint8Array {
    const entries = this.#stash.flatMap(({ place, tag }) => [u32(place & (this.buckets - 1)), u32(tag)]);
    return pack([u16(this.#stash.length), ...entries]);
  }

  /** A copy of every bucket in turn, empty places included. */
  blocks(): Uint8Array {
    return new Uint8Array(this.#tags.buffer.slice(0));
  }

  #firstSlot(place: number): number {
    return (place & (this.buckets - 1)) * BUCKET_TAGS;
  }

  #put(tag: number, place: number): boolean {
    const first = this.#firstSlot(place);
    for (let slot = first; slot < first + BUCKET_TAGS; slot++) {
      if (this.#tags[slot] !== 0) continue;
      this.#set(slot, tag, place);
      return true;
    }
    return false;
  }

  #set(slot: number, tag: number, place: number): void {
    this.#tags[slot] = tag;
    if (this.#places) this.#places[slot] = place;
  }

  #slotOf({ tag, place: one }: Entry): number {
    for (const place of [one, otherPlace(one, tag)]) {
      const first = this.#firstSlot(place);
      for (let slot = first; slot < first + BUCKET_TAGS; slot++)
        if (this.#tags[slot] === tag && (this.#places?.[slot] ?? place) === place) return slot;
    }
    return -1;
  }

  #stashed(entry: Entry): number {
    return this.#stash.findIndex((other) => alike(entry, other, this.#places ? -1 : this.buckets - 1));
  }
}
