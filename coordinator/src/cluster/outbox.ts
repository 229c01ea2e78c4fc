/** This node's changes, from when they are submitted until they come back from the journal. */
import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../errors.ts';
import { MAX_CHANGE_BYTES } from '../storage/journal.ts';
import { BATCH_ID_BYTES, type Change, encodeBatch, encodedBytes } from './batch.ts';
import { DUPLICATE_WINDOW_MS, JOURNAL, type Stores } from './stores.ts';

export const OUTBOX_LIMITS = {
  bytes: 64 * 2 ** 20,
  changes: 2 ** 17,
  /** Well within JetStream's memory of ids, so that no retry can store a batch twice. */
  patienceMs: DUPLICATE_WINDOW_MS / 2,
  /** Each batch is one transaction, during which a node does nothing else. */
  batchChanges: 256,
} as const;
const RETRY_MS = 200;

export type Outcome = { readonly result: unknown } | { readonly error: unknown };

interface Entry extends Change {
  readonly expiresAtMs: number;
  settle(outcome: Outcome): void;
}

export class Outbox {
  readonly #stores: Stores;
  readonly #trouble: (error: unknown) => void;
  readonly #queue: Entry[] = [];
  /** By their batch's id, oldest first. */
  readonly #sent = new Map<string, readonly Entry[]>();
  readonly #sweeper = setInterval(() => this.#expire(performance.now()), 1000).unref();
  readonly #held = { bytes: 0, changes: 0 };
  #sending: Promise<void> | undefined;
  #obstacle = 'it has not come back';
  #closed = false;

  constructor(stores: Stores, trouble: (error: unknown) => void) {
    this.#stores = stores;
    this.#trouble = trouble;
  }

  get length(): number {
    return this.#held.changes;
  }

  async submit({ kind, bytes }: Change): Promise<unknown> {
    const held = this.#held;
    const { length } = bytes;
    if (length > MAX_CHANGE_BYTES) {
      throw new RangeError(`a change has ${length} bytes, and the most is ${MAX_CHANGE_BYTES}`);
    }
    if (this.#closed) throw new Error('the journal is closed');
    if (held.bytes + length > OUTBOX_LIMITS.bytes || held.changes >= OUTBOX_LIMITS.changes) {
      throw new Error(`${held.changes} changes of ${held.bytes} bytes already wait for the journal`);
    }
    held.bytes += length;
    held.changes++;
    const outcome = await new Promise<Outcome>((settle) => {
      const expiresAtMs = performance.now() + OUTBOX_LIMITS.patienceMs;
      this.#queue.push({ kind, bytes: new Uint8Array(bytes), expiresAtMs, settle });
      this.#sending ??= this.#send();
    });
    held.bytes -= length;
    held.changes--;
    if ('error' in outcome) throw outcome.error;
    return outcome.result;
  }

  /** Takes what came of each change in a batch, which may be any node's. */
  applied(id: string, outcomes: readonly Outcome[]): void {
    const entries = this.#sent.get(id);
    if (!entries) return;
    this.#sent.delete(id);
    for (const [index, outcome] of outcomes.entries()) entries[index]?.settle(outcome);
  }

  /** Resolves once JetStream has stored all that was submitted, or that has been given up. */
  async flush(): Promise<void> {
    await this.#sending;
  }

  close(): void {
    this.#closed = true;
    this.#obstacle = 'this node is stopping';
    clearInterval(this.#sweeper);
    this.#expire(Number.POSITIVE_INFINITY);
  }

  /** One batch at a time, so that a retry can't reorder them. Whatever comes meanwhile joins the next. */
  async #send(): Promise<void> {
    await new Promise(setImmediate);
    while (this.#queue.length > 0) await this.#store(this.#nextBatch());
    this.#sending = undefined;
  }

  #nextBatch(): Entry[] {
    let [count, bytes] = [0, 0];
    for (const entry of this.#queue) {
      bytes += encodedBytes(entry);
      if (count > 0 && (bytes > MAX_CHANGE_BYTES || count === OUTBOX_LIMITS.batchChanges)) break;
      count++;
    }
    return this.#queue.splice(0, count);
  }

  async #store(changes: readonly Entry[]): Promise<void> {
    const { link, client } = this.#stores;
    const id = randomBytes(BATCH_ID_BYTES).toString('hex');
    const message = encodeBatch({ id, changes });
    this.#sent.set(id, changes);
    for (let attempt = 0; this.#sent.has(id); attempt++) {
      try {
        link.signal.throwIfAborted();
        await link.during(client.publish(JOURNAL.subject, message, { msgID: id }));
        this.#obstacle = 'it has not come back';
        return;
      } catch (error) {
        this.#obstacle = messageOf(error);
        if (attempt === 0 && link.up) this.#trouble(error);
        await sleep(RETRY_MS);
      }
    }
  }

  #expire(nowMs: number): void {
    const late: Entry[] = [];
    for (const [id, entries] of this.#sent) {
      if ((entries[0]?.expiresAtMs ?? 0) > nowMs) break;
      this.#sent.delete(id);
      late.push(...entries);
    }
    const fresh = this.#queue.findIndex(({ expiresAtMs }) => expiresAtMs > nowMs);
    const given = late.concat(this.#queue.splice(0, fresh < 0 ? this.#queue.length : fresh));
    if (given.length === 0) return;
    const error = new Error(`the journal has not confirmed a change: ${this.#obstacle}`);
    for (const entry of given) entry.settle({ error });
  }
}
