/** The pool of native worker processes, and the private tables that they serve. */

import { checkScheme, checkWidth, type PirScheme } from '@sotto/shared/pir';
import { usableMemoryBytes } from '../memory.ts';
import type { PrivateTable } from './private-table.ts';
import type { Answerer } from './replica.ts';
import { Shard } from './shard.ts';
import { ShardedTable } from './sharded-table.ts';
import { type Log, Supervisor } from './supervisor.ts';
import type { Timings } from './worker-protocol.ts';

export interface WorkerPoolOptions {
  /** How many processes to run. */
  readonly size: number;
  /** The threads in each, 1 by default. Threads share one Prepare, which processes would each repeat. */
  readonly threads?: number;
  /** The most memory that each may hold. By default they share half of the machine's, or of its cgroup's. */
  readonly memoryMib?: number | undefined;
  /** The path of `sotto-worker`. */
  readonly executable: string;
  readonly log?: Log | undefined;
}

/** Only half, because the coordinator keeps a copy of all that its workers hold. */
function defaultMemoryMib(workers: number): number {
  return Math.ceil(usableMemoryBytes() / 2 / workers / 2 ** 20);
}

export class WorkerPool {
  readonly #options: WorkerPoolOptions;
  readonly #workers: readonly Supervisor[];
  readonly #tables = new Set<ShardedTable>();
  readonly #waiters: { resolve(): void; reject(error: Error): void }[] = [];
  #nextTableId = 0;
  #computeSeconds = 0;
  #closed = false;

  /** Starts the workers. */
  constructor(options: WorkerPoolOptions) {
    if (!Number.isInteger(options.size) || options.size < 1) {
      throw new RangeError(`A pool needs a whole number of workers, at least 1, not ${options.size}`);
    }
    this.#options = options;
    const resources = {
      threads: options.threads ?? 1,
      memoryMib: options.memoryMib ?? defaultMemoryMib(options.size),
    };
    this.#workers = Array.from(
      { length: options.size },
      (_, index) =>
        new Supervisor(options.executable, resources, {
          onReady: () => this.#onReady(index),
          onEnded: (cause, started) => this.#onEnded(index, cause, started),
        }),
    );
  }

  /** True while every worker is running and has answered. */
  get ready(): boolean {
    return this.#workers.every((worker) => worker.process !== undefined);
  }

  /** The workers' time in Prepare and the product so far, by the clock and not per thread. */
  get computeSeconds(): number {
    return this.#computeSeconds;
  }

  /** The processes that exist now. A worker that is waiting to be restarted has none. */
  get pids(): readonly number[] {
    return this.#workers.flatMap((worker) => worker.pid ?? []);
  }

  /** Resolves once `ready` is true. Rejects if a worker fails to start; the pool goes on trying until closed. */
  whenReady(): Promise<void> {
    if (this.#closed) return Promise.reject(new Error('The worker pool is closed'));
    if (this.ready) return Promise.resolve();
    return new Promise((resolve, reject) => this.#waiters.push({ resolve, reject }));
  }

  /** Makes an empty table whose rows are `width` bytes long. `makeAnswerer` is called once for each worker. */
  table(scheme: PirScheme, width: number, makeAnswerer?: () => Answerer): PrivateTable {
    if (this.#closed) throw new Error('The worker pool is closed');
    checkScheme(scheme);
    checkWidth(width);
    const timed = ({ prepareMs, productMs }: Timings): void => {
      this.#computeSeconds += (prepareMs + productMs) / 1000;
    };
    const spec = { id: this.#nextTableId++, scheme, width, timed };
    const shards = this.#workers.map(({ process }) => {
      const shard = new Shard(spec, this.#options.log, makeAnswerer?.());
      if (process) shard.attach(process);
      return shard;
    });
    const table: ShardedTable = new ShardedTable(spec, shards, () => this.#tables.delete(table));
    this.#tables.add(table);
    return table;
  }

  /** Closes every table, and resolves when the processes are gone. */
  async close(): Promise<void> {
    this.#closed = true;
    for (const table of this.#tables) table.close();
    for (const { reject } of this.#waiters.splice(0)) reject(new Error('The worker pool is closed'));
    await Promise.all(this.#workers.map((worker) => worker.close()));
  }

  #onReady(index: number): void {
    const process = this.#workers[index]?.process;
    if (process) for (const table of this.#tables) table.shards[index]?.attach(process);
    if (this.ready) for (const { resolve } of this.#waiters.splice(0)) resolve();
  }

  #onEnded(index: number, cause: string, started: boolean): void {
    const { executable, log } = this.#options;
    log?.warn({ worker: index, cause }, started ? 'A worker ended' : 'A worker failed to start');
    for (const table of this.#tables) table.shards[index]?.detach(cause);
    if (started) return;
    const error = new Error(`Can't start the worker program ${executable}: ${cause}`);
    for (const { reject } of this.#waiters.splice(0)) reject(error);
  }
}
