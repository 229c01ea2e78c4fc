/**
 * What one worker process holds of one table. It sends the worker only what that lacks, so a restarted
 * worker is refilled by nothing more than making a new replica.
 */

import { type PirScheme, pirSizes } from '@sotto/shared/pir';
import type { EncryptedQuery } from './private-table.ts';
import { WorkerFull, type WorkerProcess, WorkerRefusal } from './worker-process.ts';
import { parseTimings, type Request, requests, type Timings } from './worker-protocol.ts';

/** Queries are sent ahead of need only while the worker is less than this far behind. */
const EAGER_BACKLOG_BYTES = 2 ** 22;
/** A live worker is expected to get through this much of a query times the width in a millisecond. */
const SLOWEST_WORK_PER_MS = 20_000;

export interface TableSpec {
  /** The table's name in the worker protocol. */
  readonly id: number;
  readonly scheme: PirScheme;
  readonly width: number;
  /** Gets the worker's times for each answer. */
  timed?(timings: Timings): void;
}

/** One published version of a table. */
export interface Snapshot {
  readonly version: number;
  readonly rows: number;
  readonly bytes: Uint8Array;
}

export interface AnswerSink {
  /** Called first. */
  onCommon(common: Uint8Array): void;
  /** Called for each query in order, as soon as its answer is here. */
  onOwn(own: Uint8Array, index: number): void;
}

/**
 * Answers a shard's standing queries in the replica's place. It may give the sink their answers in any order, and may
 * read a query's bytes only during an `answer` that lists it.
 */
export interface Answerer {
  answer(
    replica: Replica,
    snapshot: Snapshot,
    queries: readonly EncryptedQuery[],
    sink: AnswerSink,
  ): Promise<Timings>;
  /** The shard has no readers just now. */
  rest(): void;
  close(): void;
}

/** The worker had no room for the query at `index`, so none was answered. */
export class QueryRefused extends WorkerFull {
  constructor(
    readonly index: number,
    refusal: WorkerFull,
  ) {
    super(refusal.message);
  }
}

/** Something sent for the worker to keep. Later requests don't wait to learn whether there was room for it. */
interface Load {
  refusal?: WorkerFull;
}

interface QueryLoad extends Load {
  readonly slot: number;
}

/** A request for answers, and what its refusal means if the table and its rows had room. */
interface Asking {
  readonly request: Request;
  explain(refusal: WorkerRefusal): Error;
}

export class Replica {
  readonly #table: Load = {};
  readonly #queries = new Map<EncryptedQuery, QueryLoad>();
  readonly #freeSlots: number[] = [];
  /** Replaced queries that the worker still holds. Each is dropped just before another takes its slot. */
  readonly #vacated: QueryLoad[] = [];
  /** How many unfinished requests carry each query's bytes. */
  readonly #sending = new Map<EncryptedQuery, number>();
  #rows: (Load & { readonly snapshot: Snapshot }) | undefined;

  constructor(
    readonly process: WorkerProcess,
    readonly spec: TableSpec,
  ) {
    this.#send(requests.openTable(spec.id, spec.scheme, spec.width), this.#table);
  }

  /** True if the worker had no room to open the table. This replica then sends nothing more. */
  get isRefused(): boolean {
    return this.#table.refusal !== undefined;
  }

  /** Why the worker had no room for `query`, if that is known. It is not sent again unless it is dropped. */
  refusalOf(query: EncryptedQuery): WorkerFull | undefined {
    return this.#queries.get(query)?.refusal;
  }

  /** Sends a query now, to keep it off the next tick's critical path, unless the worker is behind. */
  offer(query: EncryptedQuery): void {
    if (this.process.backlogBytes < EAGER_BACKLOG_BYTES) this.#load(query);
  }

  holds(query: EncryptedQuery): boolean {
    return this.#queries.has(query);
  }

  /** Sends the query if the worker lacks it. The slot is its own until it is dropped. */
  slotOf(query: EncryptedQuery): number {
    return this.#load(query).slot;
  }

  /** While this is true, the query's bytes must not change. */
  isSending(query: EncryptedQuery): boolean {
    return this.#sending.has(query);
  }

  /** Frees the worker's copy. Answers that were already asked for still come. */
  drop(query: EncryptedQuery): void {
    const load = this.#queries.get(query);
    if (this.#queries.delete(query) && load) this.#free(load);
  }

  /**
   * Drops a query that is about to be replaced, by the next `answer` at the latest. A worker that freed thousands at
   * once would hand their memory back to the system, only to fault it in again.
   */
  vacate(query: EncryptedQuery): void {
    const load = this.#queries.get(query);
    if (this.#queries.delete(query) && load) this.#vacated.push(load);
  }

  /** Drops every query, and so also forgets which were refused. */
  dropAll(): void {
    for (const query of this.#queries.keys()) this.drop(query);
    for (const load of this.#vacated.splice(0)) this.#free(load);
  }

  /**
   * Answers `queries`, none of which may be shorter than `snapshot`. Rejects if the worker is lost, and with a
   * WorkerFull if it has no room for the rows, a query or the work.
   */
  answer(snapshot: Snapshot, queries: readonly EncryptedQuery[], sink: AnswerSink): Promise<Timings> {
    return this.#answer(snapshot, queries.length, sink, () => {
      const loads = queries.map((query) => this.#load(query));
      for (const load of this.#vacated.splice(0)) this.#free(load);
      const slots = loads.map(({ slot }) => slot);
      return {
        request: requests.answer(this.spec.id, slots),
        explain(error) {
          const index = loads.findIndex(({ refusal }) => refusal);
          const refusal = loads[index]?.refusal;
          return refusal ? new QueryRefused(index, refusal) : error;
        },
      };
    });
  }

  /** The same for queries that the worker is not to keep. If they don't all fit, the later half is blamed. */
  answerOnce(snapshot: Snapshot, queries: readonly EncryptedQuery[], sink: AnswerSink): Promise<Timings> {
    return this.#answer(snapshot, queries.length, sink, () => ({
      request: requests.answerOnce(this.spec.id, queries),
      explain: (error) =>
        error instanceof WorkerFull ? new QueryRefused(queries.length >> 1, error) : error,
    }));
  }

  close(): void {
    this.#send(requests.closeTable(this.spec.id), this.#table);
  }

  async #answer(snapshot: Snapshot, queries: number, sink: AnswerSink, ask: () => Asking): Promise<Timings> {
    const { id, scheme, width } = this.spec;
    const sizes = pirSizes(scheme, { rows: snapshot.rows, width });
    if (this.#table.refusal) throw this.#table.refusal;
    const extraPatienceMs = ((sizes.keyBytes + sizes.selectorBytes) * width) / SLOWEST_WORK_PER_MS;
    // The rows go first: they serve every query, so they have the first claim on memory.
    if (this.#rows?.snapshot !== snapshot || this.#rows.refusal) {
      this.#rows = { snapshot };
      this.#send(requests.setRows(id, snapshot.bytes), this.#rows, extraPatienceMs);
    }
    const rows = this.#rows;
    const { request, explain } = ask();

    let hasCommon = false;
    let count = 0;
    const onPart = (body: Buffer): void => {
      // These would be answers from an older version.
      if (rows.refusal) return;
      const fits = hasCommon
        ? body.length % sizes.ownBytes === 0 && count + body.length / sizes.ownBytes <= queries
        : body.length === sizes.commonBytes;
      if (!fits) throw new Error(`a part of ${body.length} bytes does not fit the answer`);
      const view = new Uint8Array(body.buffer, body.byteOffset, body.length);
      if (!hasCommon) {
        hasCommon = true;
        sink.onCommon(view);
        return;
      }
      for (let at = 0; at < view.length; at += sizes.ownBytes) {
        sink.onOwn(view.subarray(at, at + sizes.ownBytes), count++);
      }
    };
    const done = await this.process.call(request, { onPart, extraPatienceMs }).catch((error: Error) => {
      if (!(error instanceof WorkerRefusal)) throw error;
      throw this.#table.refusal ?? rows.refusal ?? explain(error);
    });
    if (rows.refusal) throw rows.refusal;
    if (!hasCommon || count < queries) {
      throw new Error(`The worker gave ${count} answers to ${queries} queries`);
    }
    const timings = parseTimings(done);
    this.spec.timed?.(timings);
    return timings;
  }

  #load(query: EncryptedQuery): QueryLoad {
    let load = this.#queries.get(query);
    if (!load) {
      const vacated = this.#vacated.pop();
      if (vacated) this.#free(vacated);
      load = { slot: this.#freeSlots.pop() ?? this.#queries.size };
      this.#queries.set(query, load);
      this.#sending.set(query, (this.#sending.get(query) ?? 0) + 1);
      void this.#send(requests.setQuery(this.spec.id, load.slot, query), load).then(() => {
        const left = (this.#sending.get(query) ?? 0) - 1;
        if (left > 0) this.#sending.set(query, left);
        else this.#sending.delete(query);
      });
    }
    return load;
  }

  #free(load: QueryLoad): void {
    this.#freeSlots.push(load.slot);
    if (!load.refusal) this.#send(requests.dropQuery(this.spec.id, load.slot), load);
  }

  /**
   * Sends a request that makes or frees `load`. After a refusal that a lack of room doesn't explain, this record
   * of the worker's state would be wrong, so the worker starts afresh. It resolves when the request is over, either way.
   */
  #send(request: Request, load: Load, extraPatienceMs: number = 0): Promise<unknown> {
    if (this.isRefused) return Promise.resolve();
    const onFull = (error: WorkerFull): void => {
      load.refusal = error;
    };
    return this.process.call(request, { onFull, extraPatienceMs, mayWait: true }).catch((error: Error) => {
      if (!(error instanceof WorkerRefusal) || load.refusal || this.isRefused) return;
      this.process.kill(`it refused a request: ${error.message}`);
    });
  }
}
