/**
 * Gathers the reads of one column into one pass. A read waits for the start of its slot, and while passes are
 * behind, batches go on growing, so a busy server grows more efficient.
 */
import { SLOT_MS, slotAt } from '@sotto/shared/video/pyramid';
import { type ColumnPlace, MAX_BATCH } from './pass-worker.ts';

/** A read from a clock that is further ahead is served early. */
export const MAX_EARLY_SLOTS = 4;
/** Different columns that wait. Reads off the pyramid may take only half of these places. */
export const MAX_WAITING_COLUMNS = 1024;

export interface ColumnRead {
  readonly place: ColumnPlace;
  readonly slot: number;
  /** Whether it asks for the column that its tier shows in that slot. Such passes go first. */
  readonly onPyramid: boolean;
  readonly vector: Uint8Array;
  /** Called once, unless the read is withdrawn before its pass begins. Nothing means that the pass failed. */
  answer(pieces: Buffer[] | undefined): void;
}

export interface BatcherHost {
  now(): number;
  setTimer(delayMs: number, fire: () => void): () => void;
  /** Never rejects. */
  pass(place: ColumnPlace, vectors: Uint8Array[]): Promise<Buffer[][] | undefined>;
}

interface Batch {
  readonly key: string;
  readonly place: ColumnPlace;
  readonly reads: Set<ColumnRead>;
  dueSlot: number;
  onPyramid: boolean;
}

export class Batcher {
  readonly #batches = new Map<string, Batch>();
  #passing = false;
  #cancelTimer: (() => void) | undefined;

  constructor(private readonly host: BatcherHost) {}

  /** Returns the function that withdraws the read, or nothing if too many columns wait. */
  add(read: ColumnRead): (() => void) | undefined {
    const nextSlot = slotAt(this.host.now()) + 1;
    const dueSlot = Math.max(nextSlot, Math.min(read.slot, nextSlot + MAX_EARLY_SLOTS));
    // Any column is on the pyramid in some slot.
    const onPyramid = read.onPyramid && Math.abs(read.slot - nextSlot) <= MAX_EARLY_SLOTS;
    const key = `${read.place.column} ${read.place.path}`;
    const known = this.#batches.get(key);
    if (!known && this.#batches.size >= MAX_WAITING_COLUMNS / (onPyramid ? 1 : 2)) return undefined;

    const batch = known ?? { key, place: read.place, reads: new Set(), dueSlot, onPyramid };
    this.#batches.set(key, batch);
    batch.reads.add(read);
    batch.dueSlot = Math.min(batch.dueSlot, dueSlot);
    batch.onPyramid ||= onPyramid;
    this.#wait();
    return () => this.#remove(batch, read);
  }

  close(): void {
    this.#batches.clear();
    this.#cancelTimer?.();
  }

  #remove(batch: Batch, read: ColumnRead): void {
    if (batch.reads.delete(read) && batch.reads.size === 0 && this.#batches.get(batch.key) === batch) {
      this.#batches.delete(batch.key);
    }
  }

  #wait(): void {
    if (this.#passing || this.#cancelTimer || this.#batches.size === 0) return;
    this.#cancelTimer = this.host.setTimer(SLOT_MS - (this.host.now() % SLOT_MS), () => {
      this.#cancelTimer = undefined;
      void this.#work();
    });
  }

  async #work(): Promise<void> {
    this.#passing = true;
    for (let batch = this.#next(); batch; batch = this.#next()) {
      const reads = [...batch.reads].slice(0, MAX_BATCH);
      for (const read of reads) this.#remove(batch, read);
      const vectors = reads.map((read) => read.vector);
      const replies = await this.host.pass(batch.place, vectors);
      for (const [index, read] of reads.entries()) read.answer(replies?.[index]);
    }
    this.#passing = false;
    this.#wait();
  }

  #next(): Batch | undefined {
    const slot = slotAt(this.host.now());
    // One that is due too far ahead was left there by a clock that stepped back.
    const due = [...this.#batches.values()].filter(
      ({ dueSlot }) => dueSlot <= slot || dueSlot > slot + 1 + MAX_EARLY_SLOTS,
    );
    return due.sort((a, b) => Number(b.onPyramid) - Number(a.onPyramid) || a.dueSlot - b.dueSlot)[0];
  }
}
