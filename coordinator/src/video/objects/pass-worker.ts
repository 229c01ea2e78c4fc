/** Runs `sotto-video-worker`. It is started when there is work, and so again after a crash. */
import { WorkerProcess } from '../../pir/worker-process.ts';
import { frame } from '../../pir/worker-protocol.ts';

const VERSION = 1;
const RequestType = { hello: 1, pass: 2 } as const;

/** workers/src/video/pass.h states the same limit. */
export const MAX_BATCH = 2048;
/** Of the file cache, the most that stays mapped between passes. */
export const KEPT_COLUMNS_MIB = 512;
/** An idle worker ends, since its mappings would keep a deleted generation on the disk. */
const IDLE_MS = 60_000;
/** The slowest that a live worker is expected to get through a column, however large the batch. */
const SLOWEST_BYTES_PER_MS = 5000;
const DISK_PATIENCE_MS = 10_000;

export interface ColumnPlace {
  readonly path: string;
  readonly rows: number;
  readonly chunkBytes: number;
  readonly column: number;
}

export interface PassResult {
  /** For each vector, its chunk in pieces. */
  readonly replies: Buffer[][];
  /** By the worker's clock, with the writing of the replies. */
  readonly seconds: number;
}

export interface PassWorkerOptions {
  readonly executable: string;
  readonly threads: number;
  readonly keptMib?: number;
}

export class PassWorker {
  #process: WorkerProcess | undefined;
  #idle: NodeJS.Timeout | undefined;

  constructor(private readonly options: PassWorkerOptions) {}

  get pid(): number | undefined {
    return this.#process?.pid;
  }

  /** Rejects if the program can't be run. */
  async start(): Promise<WorkerProcess> {
    this.#idle?.refresh();
    if (this.#process) return this.#process;
    const { executable, threads, keptMib = KEPT_COLUMNS_MIB } = this.options;
    const process = new WorkerProcess(executable);
    this.#process = process;
    void process.ended.then(() => this.#forget(process));
    this.#idle = setTimeout(() => (process.backlogBytes > 0 ? this.#idle?.refresh() : this.close()), IDLE_MS);
    await process.call(frame(RequestType.hello, [VERSION, threads, keptMib]));
    return process;
  }

  async pass(
    { path, rows, chunkBytes, column }: ColumnPlace,
    vectors: readonly Uint8Array[],
  ): Promise<PassResult> {
    const process = await this.start();
    const name = Buffer.from(path);
    const replies = vectors.map((): Buffer[] => []);
    let pieces = 0;
    const done = await process.call(
      frame(RequestType.pass, [rows, chunkBytes, column, vectors.length, name.length], name, ...vectors),
      {
        extraPatienceMs: DISK_PATIENCE_MS + (rows * chunkBytes) / SLOWEST_BYTES_PER_MS,
        onPart: (piece) => replies[pieces++ % replies.length]?.push(piece),
      },
    );
    return { replies, seconds: done.readUInt32LE() / 1e6 };
  }

  async close(): Promise<void> {
    const process = this.#process;
    if (!process) return;
    this.#forget(process);
    process.kill('it is no longer needed');
    await process.ended;
  }

  #forget(process: WorkerProcess): void {
    if (this.#process !== process) return;
    this.#process = undefined;
    clearTimeout(this.#idle);
    this.#idle = undefined;
  }
}
