/** A real worker, held to chosen cores, with one table and its queries in memory. */
import { execFileSync } from 'node:child_process';
import { randomFillSync, randomInt } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import type { EncryptedQuery } from '@sotto/coordinator/pir/private-table';
import { Replica } from '@sotto/coordinator/pir/replica';
import { WorkerProcess } from '@sotto/coordinator/pir/worker-process';
import { requests, type Timings } from '@sotto/coordinator/pir/worker-protocol';
import { type Pir, type PirScheme, pirSizes, type Query, type TableShape } from '@sotto/shared/pir';

/** About how many of a load's queries are real ones, whose answers are decoded. The rest are random bytes. */
const SAMPLE = 16;
/** Room for the largest load. */
const MEMORY_MIB = 8192;

export function nativeProgram(name: string): string {
  return fileURLToPath(new URL(`../../build/native/${name}`, import.meta.url));
}

function statusField(pid: number, name: string): string {
  return readFileSync(`/proc/${pid}/status`, 'utf8').match(new RegExp(`^${name}:\\s*(\\S+)`, 'm'))?.[1] ?? '';
}

/** The cores that this process may run on. */
export function allowedCores(): number[] {
  return statusField(process.pid, 'Cpus_allowed_list')
    .split(',')
    .flatMap((range) => {
      const [first = 0, last = first] = range.split('-').map(Number);
      return Array.from({ length: last - first + 1 }, (_, index) => first + index);
    });
}

export function holdTo(pid: number, cores: readonly number[]): void {
  execFileSync('taskset', ['--all-tasks', '--pid', '--cpu-list', cores.join(), `${pid}`]);
}

export interface LoadSpec extends TableShape {
  readonly scheme: PirScheme;
  readonly queries: number;
  readonly program?: string;
}

export interface Round extends Timings {
  /** By this process's clock, from sending the new rows to holding the last answer. */
  readonly wallMs: number;
}

/** Counts the bytes decoded over a whole run. */
export interface Tally {
  decoded: number;
  wrong: number;
}

export class Load {
  /** The growth of the worker's resident memory, over the size of the queries that caused it. */
  memoryOverQueries = 0;
  instructionSet = '';
  readonly #worker: WorkerProcess;
  readonly #replica: Replica;
  readonly #queries: EncryptedQuery[] = [];
  readonly #sample = new Map<number, { row: number; query: Query }>();

  constructor(
    private readonly spec: LoadSpec,
    private readonly tally: Tally,
  ) {
    this.#worker = new WorkerProcess(nativeProgram(spec.program ?? 'sotto-worker'));
    this.#replica = new Replica(this.#worker, { id: 0, scheme: spec.scheme, width: spec.width });
  }

  /** Gives the worker one thread for each of `cores`, and no others to run on. */
  async pin(cores: readonly number[]): Promise<void> {
    this.instructionSet = (
      await this.#worker.call(requests.hello({ threads: cores.length, memoryMib: MEMORY_MIB }))
    ).toString();
    holdTo(this.#worker.pid as number, cores);
  }

  async fill(pir: Pir): Promise<void> {
    const { scheme, rows, width, queries } = this.spec;
    const { keyBytes, selectorBytes } = pirSizes(scheme, { rows, width });
    // Overlapping views of one buffer are all different, and cost this process no memory.
    const noise = randomFillSync(new Uint8Array(keyBytes + selectorBytes + queries));
    const residentBytes = (): number => 1024 * Number(statusField(this.#worker.pid as number, 'VmRSS'));
    // One more than a multiple of 6 is coprime to a block's 96, so the sample meets every place in a tile.
    const step = 6 * Math.floor(queries / SAMPLE / 6) + 1;
    const before = residentBytes();
    for (let index = 0; index < queries; index++) {
      let key: Uint8Array = noise.subarray(index, index + keyBytes);
      let selector: Uint8Array = noise.subarray(index + keyBytes, index + keyBytes + selectorBytes);
      if (index % step === 0 || index === queries - 1) {
        const [row, draft] = [randomInt(rows), pir.draft(scheme, width)];
        const query = draft.aim(row, rows);
        this.#sample.set(index, { row, query });
        [key, selector] = [draft.key, query.selector];
      }
      const query = { rows, key, selector };
      this.#queries.push(query);
      this.#replica.offer(query);
      if (this.#worker.backlogBytes > 2 ** 21 || index === queries - 1) await this.#drain();
    }
    this.memoryOverQueries = (residentBytes() - before) / (queries * (keyBytes + selectorBytes));
  }

  /** Sends fresh random rows, has every query answered, and checks the sample. */
  async round(): Promise<Round> {
    const { rows, width } = this.spec;
    const bytes = randomFillSync(new Uint8Array(rows * width));
    const owns: Uint8Array[] = [];
    let common: Uint8Array = new Uint8Array();
    const startMs = performance.now();
    const timings = await this.#replica.answer({ version: 0, rows, bytes }, this.#queries, {
      onCommon: (part) => {
        common = part;
      },
      onOwn: (own) => owns.push(own),
    });
    const wallMs = performance.now() - startMs;
    for (const [index, { row, query }] of this.#sample) {
      const record = query.decode(common, owns[index] as Uint8Array);
      this.tally.decoded += width;
      this.tally.wrong += record.filter((byte, column) => byte !== bytes[row * width + column]).length;
    }
    return { ...timings, wallMs };
  }

  async close(): Promise<void> {
    for (const { query } of this.#sample.values()) query.dispose();
    this.#worker.kill('the measurement is over');
    await this.#worker.ended;
  }

  /** Requests are served in order, so all are done once a later one is. */
  async #drain(): Promise<void> {
    void this.#worker.call(requests.openTable(1, 'matrix', 1)).catch(() => {});
    await this.#worker.call(requests.closeTable(1));
  }
}
