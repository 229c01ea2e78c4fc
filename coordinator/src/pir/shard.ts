/** One worker's share of a table: its readers, its one-shot reads, and the bounds on what may wait. */

import { randomFillSync } from 'node:crypto';
import { pirSizes } from '@sotto/shared/pir';
import type { Answer, EncryptedQuery, OneShotAnswer, PublishReport } from './private-table.ts';
import { QueryMemory } from './query-memory.ts';
import {
  type Answerer,
  type AnswerSink,
  QueryRefused,
  Replica,
  type Snapshot,
  type TableSpec,
} from './replica.ts';
import type { Log } from './supervisor.ts';
import { WorkerFull, WorkerLost, type WorkerProcess } from './worker-process.ts';

const MAX_WAITING_READS = 1024;
const MAX_WAITING_READ_MIB = 256;
/** One-shot reads go in batches of this size, so that standing queries never wait long behind them. */
const READS_PER_BATCH = 64;
/** A read that has seen this many workers end gives up, as the next is unlikely to do better. */
const MAX_LOSSES_PER_READ = 5;
/** A full worker refuses something every tick, which would flood the log. */
const FULL_WARNING_INTERVAL_MS = 60_000;

export interface StandingQuery extends EncryptedQuery {
  readonly tag: number;
}

export interface ReaderState {
  readonly channels: (StandingQuery | undefined)[];
  readonly onAnswer: (answer: Answer) => void;
}

/** One reader's part in one version. */
interface Turn {
  readonly reader: ReaderState;
  /** For each channel. It is 0 where there is no usable query. */
  readonly tags: number[];
  /** Where its queries start among all readers'. */
  readonly first: number;
  missing: number;
}

interface Publication {
  readonly snapshot: Snapshot;
  resolve(report: PublishReport): void;
}

interface Read {
  readonly query: EncryptedQuery;
  losses: number;
  resolve(answer: OneShotAnswer): void;
  reject(error: Error): void;
}

const bytesOf = ({ key, selector }: EncryptedQuery): number => key.length + selector.length;

export class Shard {
  readonly #readers = new Set<ReaderState>();
  #channelCount = 0;
  readonly #memory = new QueryMemory();
  /** Replaced queries, which the version being answered may still need. */
  readonly #retired: StandingQuery[] = [];
  /** The worker, if it is up. */
  #process: WorkerProcess | undefined;
  /** Made on first use, so that a worker spends nothing on a table that it does not serve. */
  #replica: Replica | undefined;
  #latest: Snapshot | undefined;
  /** One version is with the worker and one may wait. A newer one takes the waiting one's place. */
  #publishing = false;
  #waiting: Publication | undefined;
  /** The last version did not fit even without queries, so the next is tried before they are sent again. */
  #rowsUnfit = false;
  /** Unanswered reads, oldest first, including those that are with the worker. */
  readonly #reads = new Set<Read>();
  #readBytes = 0;
  #reading = false;
  #warnedFullAtMs = Number.NEGATIVE_INFINITY;

  constructor(
    private readonly spec: TableSpec,
    private readonly log: Log | undefined,
    private readonly answerer?: Answerer,
  ) {}

  get channelCount(): number {
    return this.#channelCount;
  }

  get isUp(): boolean {
    return this.#process !== undefined;
  }

  /** Takes a newly started worker, and refills it. */
  attach(process: WorkerProcess): void {
    this.#process = process;
    this.#replica = undefined;
    for (const { channels } of this.#readers) {
      for (const query of channels) if (query) this.#use()?.offer(query);
    }
    void this.#serveReads();
  }

  /** The worker has ended, or has failed to start. */
  detach(cause: string): void {
    this.#process = undefined;
    this.#replica = undefined;
    for (const read of this.#reads) {
      if (++read.losses < MAX_LOSSES_PER_READ) continue;
      this.#fail(read, new Error(`The read failed because its worker keeps ending: ${cause}`));
    }
  }

  addReader(reader: ReaderState): void {
    this.#readers.add(reader);
    this.#channelCount += reader.channels.length;
  }

  /** Keeps a copy of `given`. */
  setQuery(reader: ReaderState, channel: number, given: EncryptedQuery, tag: number): void {
    if (!this.#readers.has(reader)) return;
    const old = reader.channels[channel];
    if (old) {
      this.#replica?.vacate(old);
      this.#retired.push(old);
      if (!this.#publishing) this.#recycle();
    }
    const { rows, key, selector } = this.#memory.copy(given);
    const query = { rows, key, selector, tag };
    reader.channels[channel] = query;
    this.#use()?.offer(query);
  }

  removeReader(reader: ReaderState): void {
    if (!this.#readers.delete(reader)) return;
    this.#channelCount -= reader.channels.length;
    for (const query of reader.channels) if (query) this.#replica?.drop(query);
    reader.channels.fill(undefined);
    this.#memory.trim(this.#readers.size);
  }

  publish(snapshot: Snapshot): Promise<PublishReport> {
    this.#latest = snapshot;
    return new Promise((resolve) => {
      this.#waiting?.resolve(this.#skipAll());
      this.#waiting = { snapshot, resolve };
      void this.#servePublications();
    });
  }

  readOnce(query: EncryptedQuery): Promise<OneShotAnswer> {
    return new Promise((resolve, reject) => {
      if (!this.#latest) throw new Error('Nothing has been published in this table yet');
      if (this.#reads.size >= MAX_WAITING_READS) {
        throw new Error(`The table is busy: ${MAX_WAITING_READS} reads are waiting already`);
      }
      if (this.#readBytes + bytesOf(query) > MAX_WAITING_READ_MIB * 2 ** 20) {
        throw new Error(`The table is busy: its waiting reads would pass ${MAX_WAITING_READ_MIB} MiB`);
      }
      this.#readBytes += bytesOf(query);
      this.#reads.add({ query, losses: 0, resolve, reject });
      void this.#serveReads();
    });
  }

  close(): void {
    this.answerer?.close();
    this.#replica?.close();
    this.#process = undefined;
    this.#replica = undefined;
    this.#latest = undefined;
    this.#readers.clear();
    for (const read of this.#reads) this.#fail(read, new Error('The table was closed'));
  }

  #use(): Replica | undefined {
    if (this.#replica?.isRefused) this.#replica = undefined;
    if (this.#process) this.#replica ??= new Replica(this.#process, this.spec);
    return this.#replica;
  }

  #recycle(): void {
    for (const query of this.#retired.splice(0))
      if (!this.#replica?.isSending(query)) this.#memory.recycle(query);
    this.#memory.trim(this.#readers.size);
  }

  #skipAll(): PublishReport {
    return { prepareMs: 0, productMs: 0, answered: 0, skipped: this.#readers.size };
  }

  async #servePublications(): Promise<void> {
    if (this.#publishing) return;
    this.#publishing = true;
    while (this.#waiting) {
      const { snapshot, resolve } = this.#waiting;
      this.#waiting = undefined;
      const replica = this.#readers.size > 0 ? this.#use() : undefined;
      if (this.#readers.size === 0) this.answerer?.rest();
      if (!replica) resolve(this.#skipAll());
      else if (this.#rowsUnfit) resolve(await this.#shedAndAnswer(replica, snapshot));
      else resolve(await this.#answerReaders(replica, snapshot, true));
      this.#recycle();
    }
    this.#publishing = false;
  }

  /**
   * Takes all queries out of the worker to let the rows in. They then go back, oldest reader first, so it is the
   * newest that the worker refuses.
   */
  async #shedAndAnswer(replica: Replica, snapshot: Snapshot): Promise<PublishReport> {
    replica.dropAll();
    try {
      const { prepareMs } = await replica.answer(snapshot, [], { onCommon: () => {}, onOwn: () => {} });
      this.#rowsUnfit = false;
      if (replica !== this.#replica) return this.#skipAll();
      const report = await this.#answerReaders(replica, snapshot, false);
      return { ...report, prepareMs: prepareMs + report.prepareMs };
    } catch (error) {
      this.#rowsUnfit = error instanceof WorkerFull;
      this.#warnOf(error);
      return { ...this.#skipAll(), refusal: error instanceof WorkerFull ? error : undefined };
    }
  }

  async #answerReaders(replica: Replica, snapshot: Snapshot, mayShed: boolean): Promise<PublishReport> {
    const { version, rows } = snapshot;
    const { ownBytes } = pirSizes(this.spec.scheme, { rows, width: this.spec.width });
    // The queries are fixed here, so a tag names what was answered even if its channel changes meanwhile.
    const queries: StandingQuery[] = [];
    /** Whose each of them is. */
    const owners: Turn[] = [];
    let refusal: WorkerFull | undefined;
    const turns = Array.from(this.#readers, (reader) => {
      const turn: Turn = { reader, tags: [], first: queries.length, missing: 0 };
      for (const query of reader.channels) {
        const refused = query && replica.refusalOf(query);
        refusal ??= refused;
        const isUsable = query && !refused && query.rows >= rows;
        turn.tags.push(isUsable ? query.tag : 0);
        if (!isUsable) continue;
        queries.push(query);
        owners.push(turn);
        turn.missing++;
      }
      return turn;
    });

    const owns = new Array<Uint8Array>(queries.length);
    let common: Uint8Array;
    let isBegun = false;
    let answered = 0;
    const deliver = ({ reader, tags, first }: Turn): void => {
      let next = first;
      const channels = tags.map((tag) => ({
        tag,
        own: tag === 0 ? randomFillSync(new Uint8Array(ownBytes)) : (owns[next++] as Uint8Array),
      }));
      isBegun = true;
      if (this.#deliver(reader, { version, common, channels })) answered++;
    };
    const sink: AnswerSink = {
      onCommon: (bytes) => {
        common = bytes;
        for (const turn of turns) if (turn.missing === 0) deliver(turn);
      },
      onOwn: (own, index) => {
        const turn = owners[index] as Turn;
        owns[index] = own;
        if (--turn.missing === 0) deliver(turn);
      },
    };

    let timings = { prepareMs: 0, productMs: 0 };
    try {
      timings = await (this.answerer?.answer(replica, snapshot, queries, sink) ??
        replica.answer(snapshot, queries, sink));
    } catch (error) {
      if (error instanceof WorkerFull && !isBegun && replica === this.#replica) {
        // The replica now knows which queries to leave out.
        if (error instanceof QueryRefused) return this.#answerReaders(replica, snapshot, mayShed);
        if (mayShed) return this.#shedAndAnswer(replica, snapshot);
      }
      if (error instanceof WorkerFull) refusal = error;
      else this.#warnOf(error);
    }
    if (refusal) this.#warnFull(refusal);
    return { ...timings, answered, skipped: turns.length - answered, refusal };
  }

  #warnOf(error: unknown): void {
    if (error instanceof WorkerFull) this.#warnFull(error);
    // The pool has its own warning for a lost worker.
    else if (!(error instanceof WorkerLost)) this.log?.warn({ err: error }, 'A worker could not answer');
  }

  #warnFull({ message }: WorkerFull): void {
    if (performance.now() < this.#warnedFullAtMs + FULL_WARNING_INTERVAL_MS) return;
    this.#warnedFullAtMs = performance.now();
    this.log?.warn({ table: this.spec.id, cause: message }, 'A worker is full, so some reads go unanswered');
  }

  #deliver(reader: ReaderState, answer: Answer): boolean {
    if (!this.#readers.has(reader)) return false;
    try {
      reader.onAnswer(answer);
    } catch (error) {
      this.log?.warn({ err: error }, "A reader's handler threw");
    }
    return true;
  }

  async #serveReads(): Promise<void> {
    if (this.#reading) return;
    this.#reading = true;
    // A batch reads the whole table however few it serves, so reads made in the same turn join the first.
    await Promise.resolve();
    while (this.#reads.size > 0 && this.#latest) {
      const replica = this.#use();
      if (!replica) break;
      await this.#answerReads(replica, this.#latest);
    }
    this.#reading = false;
  }

  async #answerReads(replica: Replica, snapshot: Snapshot, most: number = READS_PER_BATCH): Promise<void> {
    const batch: Read[] = [];
    for (const read of this.#reads) {
      if (read.query.rows < snapshot.rows) {
        const problem = `The query has ${read.query.rows} rows, but the table has ${snapshot.rows}`;
        this.#fail(read, new RangeError(problem));
      } else if (batch.push(read) === most) break;
    }
    if (batch.length === 0) return;

    const queries = batch.map((read) => read.query);
    let common: Uint8Array;
    const answering = replica.answerOnce(snapshot, queries, {
      onCommon: (bytes) => {
        common = bytes;
      },
      onOwn: (own, index) => {
        const read = batch[index] as Read;
        this.#forget(read);
        read.resolve({ version: snapshot.version, common, own });
      },
    });
    try {
      await answering;
    } catch (error) {
      // The reads stay queued for the next worker. Until this one is gone, trying again would only spin.
      if (error instanceof WorkerLost) {
        await replica.process.ended;
        return;
      }
      // A read fails for lack of room only if it doesn't fit by itself.
      if (error instanceof QueryRefused && error.index > 0)
        return this.#answerReads(replica, snapshot, error.index);
      if (error instanceof WorkerFull) this.#warnFull(error);
      for (const read of error instanceof QueryRefused ? batch.slice(0, 1) : batch)
        this.#fail(read, error as Error);
    }
  }

  #fail(read: Read, error: Error): void {
    this.#forget(read);
    read.reject(error);
  }

  #forget(read: Read): void {
    if (this.#reads.delete(read)) this.#readBytes -= bytesOf(read.query);
  }
}
