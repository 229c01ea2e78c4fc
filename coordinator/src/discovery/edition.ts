/** What clients are served under one key, in memory: the filter, its latest changes, and the sealed cards. */
import { pack } from '@sotto/shared/bytes';
import { CHANGE_BYTES, encodeChange, MAX_CHANGES } from '@sotto/shared/discovery/changes';
import { BLOCK_BUCKETS, type CuckooFilter, type Entry, entryOf } from '@sotto/shared/discovery/filter';
import { discoveryReplies, type FilterVersion } from '@sotto/shared/discovery/frames';
import { sealListing } from '@sotto/shared/messages/index';
import { GrowingFilter } from './growing-filter.ts';

const DIGESTS = 2 ** 48;
/** Each version that is served costs a pass over the filter. So one of a million entries lags by 2 s at most, and a larger one by more. */
export const REST_MS_PER_BLOCK = 4;

/** Whether the version that was made at `madeMs` still serves, whatever has changed since. */
export const isResting = ({ buckets }: CuckooFilter, madeMs: number, nowMs: number): boolean =>
  nowMs >= madeMs && nowMs < madeMs + REST_MS_PER_BLOCK * Math.floor(buckets / BLOCK_BUCKETS);

export class Edition {
  readonly epoch: number;
  /** By entry. */
  readonly cards = new Map<number, Uint8Array>();
  /** It grows with each change of `cards`. */
  cardRevision = 0;
  readonly #growing: GrowingFilter;
  /** A sum over the entries. So it is the same on every node, and can't repeat for another set after a restore. */
  #digest = 0;
  /** Since the filter last changed size. Each has the digest from before it. */
  #log: { readonly digest: number; readonly entry: Entry; readonly added: boolean }[] = [];
  #whole:
    | { readonly reply: Uint8Array<ArrayBuffer>; readonly digest: number; readonly madeMs: number }
    | undefined;

  constructor(epoch: number, expected: number) {
    this.epoch = epoch;
    this.#growing = new GrowingFilter(expected);
  }

  get filter(): CuckooFilter {
    return this.#growing.filter;
  }

  get digest(): number {
    return this.#digest;
  }

  /** Adds one that no client can have missed, since none has been served. */
  load(value: Uint8Array): void {
    this.#change(entryOf(value), true);
  }

  add(value: Uint8Array): void {
    this.#logged(entryOf(value), true);
  }

  delete(id: number, value: Uint8Array): void {
    this.#logged(entryOf(value), false);
    this.setCard(id, value, undefined);
  }

  setCard(id: number, value: Uint8Array, listing: Uint8Array | undefined): void {
    if (listing) this.cards.set(id, sealListing(value, listing));
    else if (!this.cards.delete(id)) return;
    this.cardRevision++;
  }

  /** About the length of `replyTo(held)`. */
  bytesFor(held: FilterVersion): number {
    const behind = this.#behind(held);
    return behind === undefined ? this.filter.encodedBytes : behind * CHANGE_BYTES;
  }

  /** The changes since `held`, or else the whole filter, which all clients share. */
  replyTo(held: FilterVersion, nowMs: number): Uint8Array<ArrayBuffer> {
    const [digest, behind] = [this.#digest, this.#behind(held)];
    if (behind === undefined) return this.#wholeAt(nowMs);
    const log = this.#log.slice(this.#log.length - behind);
    const changes = pack(log.map(({ entry, added }) => encodeChange(entry, added, held.buckets)));
    return discoveryReplies.encode({ type: 'changes', digest, changes });
  }

  #wholeAt(nowMs: number): Uint8Array<ArrayBuffer> {
    const [{ filter, digest }, last] = [this, this.#whole];
    if (last && (last.digest === digest || isResting(filter, last.madeMs, nowMs))) return last.reply;
    const reply = discoveryReplies.encode({ type: 'filter', digest, filter: filter.encode() });
    this.#whole = { reply, digest, madeMs: nowMs };
    return reply;
  }

  /** How many changes `held` lacks, if they are known and smaller than the filter. */
  #behind({ epoch, buckets, digest }: FilterVersion): number | undefined {
    if (epoch !== this.epoch || buckets !== this.filter.buckets) return undefined;
    if (digest === this.#digest) return 0;
    const first = this.#log.findLastIndex((change) => change.digest === digest);
    const behind = this.#log.length - first;
    return first >= 0 && behind <= MAX_CHANGES && behind * CHANGE_BYTES < this.filter.encodedBytes
      ? behind
      : undefined;
  }

  #logged(entry: Entry, added: boolean): void {
    if (this.#log.push({ digest: this.#digest, entry, added }) >= 2 * MAX_CHANGES)
      this.#log = this.#log.slice(-MAX_CHANGES);
    this.#change(entry, added);
  }

  #change(entry: Entry, added: boolean): void {
    const before = this.filter;
    this.#growing.change(entry, added ? 'add' : 'delete');
    const term = entry.tag * 2 ** 16 + (entry.place % 2 ** 16);
    this.#digest = (this.#digest + (added ? term : DIGESTS - term)) % DIGESTS;
    if (this.filter === before) return;
    this.#whole = undefined;
    this.#log = [];
  }
}
