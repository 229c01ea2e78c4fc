/** The journal of a cluster: a JetStream stream, which each node applies to its own database, in order and once. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { ConsumerMessages } from '@nats-io/jetstream';
import { FormatError } from '@sotto/shared/bytes';
import { messageOf, OperatorError } from '../errors.ts';
import type { Database } from '../storage/database.ts';
import type { Apply, Journal } from '../storage/journal.ts';
import { type Batch, type Change, decodeBatch, MAX_KIND_BYTES } from './batch.ts';
import { Outdated } from './cluster.ts';
import { Outbox, type Outcome } from './outbox.ts';
import { type Position, readPosition, standingOf } from './position.ts';
import { JOURNAL, type Stores } from './stores.ts';

/** So many of the longest messages are a quarter of the 64 MiB that NATS lets a reader fall behind. */
export const MESSAGES_IN_FLIGHT = 32;
const PULL = { max_messages: MESSAGES_IN_FLIGHT, expires: 4000, idle_heartbeat: 1000 } as const;
const IDLE_CONSUMER_MS = 30_000;
const RETRY_MS = 200;

/**
 * Whether a failure follows from the change itself, so that every node meets it. Any other, such as a full disk or
 * a failed allocation, may be this machine's alone, and the other nodes will have applied the change.
 */
const isRefusal = (error: unknown): boolean =>
  error instanceof FormatError ||
  error instanceof SyntaxError ||
  /^SQLITE_(CONSTRAINT|MISMATCH|TOOBIG)/.test(String((error as NodeJS.ErrnoException | undefined)?.code));

export interface JournalEvents {
  /** All that the journal held when this node last reached it has been applied. */
  caughtUp(): void;
  /** Nothing more will be applied. */
  failed(error: Error): void;
  trouble(error: unknown): void;
}

export class StreamJournal implements Journal {
  readonly #stores: Stores;
  readonly #events: JournalEvents;
  readonly #outbox: Outbox;
  readonly #kinds = new Map<string, Apply<unknown>>();
  readonly #commit: (sequence: number, batch: Batch) => Outcome[];
  #position: Position;
  #messages: ConsumerMessages | undefined;
  #closed = false;

  constructor(stores: Stores, database: Database, events: JournalEvents) {
    const position = readPosition(database);
    if (!position) throw new Error('the database has not joined the cluster');
    this.#stores = stores;
    this.#events = events;
    this.#position = position;
    this.#outbox = new Outbox(stores, events.trouble);

    const advance = database.prepare('UPDATE journal_position SET sequence = ?, batch = ?');
    // Within a transaction this is a savepoint, so a change that throws leaves the rest of its batch standing.
    const applyOne = database.transaction((apply: Apply<unknown>, bytes: Uint8Array) => apply(bytes));
    const attempt = ({ kind, bytes }: Change): Outcome => {
      const apply = this.#kinds.get(kind);
      if (!apply) throw new Error(`its kind, "${kind}", is from another version of Sotto`);
      try {
        return { result: applyOne(apply, bytes) };
      } catch (error) {
        if (!isRefusal(error)) throw error;
        return { error };
      }
    };
    this.#commit = database.transaction((sequence: number, { id, changes }: Batch) => {
      advance.run(sequence, id);
      return changes.map(attempt);
    }).immediate;
  }

  get sequence(): number {
    return this.#position.sequence;
  }

  /** How many of this node's changes have yet to be applied. */
  get backlog(): number {
    return this.#outbox.length;
  }

  register<Result>(kind: string, apply: Apply<Result>): (change: Uint8Array) => Promise<Result> {
    if (this.#kinds.has(kind)) throw new Error(`the kind "${kind}" is registered twice`);
    if (Buffer.byteLength(kind) > MAX_KIND_BYTES) throw new RangeError(`the kind "${kind}" is too long`);
    this.#kinds.set(kind, apply);
    return (bytes) => this.#outbox.submit({ kind, bytes }) as Promise<Result>;
  }

  /** Applies the journal until it is closed or fails. It never rejects. */
  async follow(): Promise<void> {
    const { link } = this.#stores;
    while (!this.#closed) {
      try {
        if (link.up) await link.during(this.#read());
      } catch (error) {
        if (this.#closed) return;
        if (error instanceof Outdated || error instanceof OperatorError) return this.#events.failed(error);
        if (link.up) this.#events.trouble(error);
      } finally {
        this.#messages?.stop();
      }
      await sleep(RETRY_MS);
    }
  }

  /** Resolves once JetStream has this node's changes, or the link is down, or the journal is closed. */
  async flush(): Promise<void> {
    await this.#stores.link.during(this.#outbox.flush()).catch(() => undefined);
  }

  /** Changes that still wait are rejected. */
  close(): void {
    this.#closed = true;
    this.#outbox.close();
    this.#messages?.stop();
  }

  /** Each connection starts with a check, since the journal may have been trimmed or lost since the last. */
  async #read(): Promise<void> {
    const { link, client } = this.#stores;
    const { signal } = link;
    const last = await this.#check();
    const start = { opt_start_seq: this.sequence + 1, inactive_threshold: IDLE_CONSUMER_MS };
    const consumer = await client.consumers.get(JOURNAL.stream, start);
    if (signal.aborted || this.#closed) return;
    const messages = await consumer.consume(PULL);
    this.#messages = messages;
    void stopWhenInterrupted(messages);

    if (this.sequence >= last) this.#events.caughtUp();
    for await (const { seq, data } of messages) {
      if (signal.aborted || this.#closed) return;
      if (seq > this.sequence + 1) {
        await this.#check();
        throw new OperatorError(`message ${this.sequence + 1} has been deleted from ${JOURNAL.stream}`);
      }
      if (seq > this.sequence) this.#apply(seq, data);
      if (seq === last) this.#events.caughtUp();
    }
  }

  async #check(): Promise<number> {
    const standing = await standingOf(this.#stores, this.#position);
    if (standing.kind === 'current') return standing.last;
    throw new Outdated(
      standing.kind === 'behind'
        ? "this node is too far behind the cluster's journal, and needs its snapshot"
        : 'NATS has lost changes that this node has applied',
    );
  }

  #apply(sequence: number, message: Uint8Array): void {
    try {
      const batch = decodeBatch(message);
      const outcomes = this.#commit(sequence, batch);
      this.#position = { ...this.#position, sequence, batch: batch.id };
      this.#outbox.applied(batch.id, outcomes);
    } catch (error) {
      throw new OperatorError(
        `can't apply message ${sequence} of the cluster's journal: ${messageOf(error)}`,
      );
    }
  }
}

/** The client library would carry on by itself, without checking that the journal is still the same. */
async function stopWhenInterrupted(messages: ConsumerMessages): Promise<void> {
  const signs = ['heartbeats_missed', 'consumer_deleted', 'no_responders', 'reset'];
  for await (const { type } of messages.status()) if (signs.includes(type)) messages.stop();
}
