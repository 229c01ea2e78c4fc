/**
 * Private reads of a large table, through the product's own classes and a real worker with one thread. A shared
 * machine's speed drifts, so separate and batched reads take turns.
 */
import { randomFillSync, randomInt } from 'node:crypto';
import { tuneHeap } from '@sotto/coordinator/heap';
import { WorkerPool } from '@sotto/coordinator/pir/pool';
import { RecordTable } from '@sotto/coordinator/reads/record-table';
import { type ReadShape, readSizes } from '@sotto/shared/reads/layout';
import { PrivateRead } from '@sotto/shared/reads/private-read';
import { loadPir } from '@sotto/wasm';
import { cpuSeconds } from './cpu.ts';
import { nativeProgram } from './pir-load.ts';
import type { Figure } from './report.ts';

const TABLE = { scheme: 'matrix', records: 262_144, recordBytes: 256 } as const;
const READS = 64;
const CLIENTS = 256;
/** Clients come in waves, as all of their queries together would pass a table's bound on what may wait. */
const WAVES = 4;

const pir = await loadPir();

interface Cost {
  /** Prepare and the product, by the worker's own clock. */
  computeSeconds: number;
  /** All of each process's processor time. */
  workerSeconds: number;
  coordinatorSeconds: number;
}

/** One way to read the table, and what it has cost the server so far. */
class Route {
  readonly cost: Cost = { computeSeconds: 0, workerSeconds: 0, coordinatorSeconds: 0 };
  /** The size of the last real query and its answer. */
  trafficBytes = 0;
  readonly #table: RecordTable;
  readonly #noise: Uint8Array[];

  constructor(
    private readonly pool: WorkerPool,
    private readonly shape: ReadShape,
    private readonly records: Uint8Array,
    clientsPerWave: number,
  ) {
    this.#table = new RecordTable((scheme, width) => pool.table(scheme, width));
    const { queryBytes } = readSizes(shape);
    this.#noise = Array.from({ length: clientsPerWave - 1 }, () =>
      randomFillSync(new Uint8Array(queryBytes)),
    );
  }

  async warmUp(): Promise<void> {
    this.#table.publish(this.shape, this.records);
    await this.#table.answer(this.#noise[0] as Uint8Array);
  }

  /** The next wave pays for spreading the records, sending them to the worker, and Prepare. */
  async publish(): Promise<void> {
    await this.#timed(async () => this.#table.publish(this.shape, this.records));
  }

  /** One client of the wave makes a real query, whose records are checked. The others send random bytes. */
  async wave(): Promise<void> {
    const { records, recordBytes, reads } = this.shape;
    const wanted = Array.from({ length: reads }, () => randomInt(records));
    const read = new PrivateRead(pir, this.shape, wanted);
    const place = randomInt(this.#noise.length + 1);
    const queries = [...this.#noise.slice(0, place), read.query, ...this.#noise.slice(place)];
    const answers = await this.#timed(() => Promise.all(queries.map((query) => this.#table.answer(query))));
    const answer = answers[place] as Uint8Array;
    const fetched = read.decode(answer);
    read.dispose();
    for (const [index, record] of fetched) {
      const expected = this.records.subarray(index * recordBytes, (index + 1) * recordBytes);
      if (Buffer.compare(record, expected) !== 0) throw new Error(`Record ${index} was decoded wrongly`);
    }
    // The code leaves a record out now and then. More than a few is a fault.
    if (fetched.size < 0.9 * new Set(wanted).size)
      throw new Error(`Only ${fetched.size} of ${reads} records came`);
    this.trafficBytes = read.query.length + answer.length;
  }

  async #timed<T>(work: () => Promise<T>): Promise<T> {
    const pid = this.pool.pids[0] as number;
    const [workerBefore, ownBefore] = [cpuSeconds(pid), process.cpuUsage()];
    const computeBefore = this.pool.computeSeconds;
    const result = await work();
    this.cost.computeSeconds += this.pool.computeSeconds - computeBefore;
    const { user, system } = process.cpuUsage(ownBefore);
    this.cost.coordinatorSeconds += (user + system) / 1e6;
    this.cost.workerSeconds += cpuSeconds(pid) - workerBefore;
    return result;
  }
}

export async function measureReads(progress: (message: string) => void): Promise<Figure[]> {
  tuneHeap();
  const pool = new WorkerPool({ size: 1, threads: 1, executable: nativeProgram('sotto-worker') });
  try {
    await pool.whenReady();
    const records = randomFillSync(new Uint8Array(TABLE.records * TABLE.recordBytes));
    const route = (reads: number, batched: boolean, clientsPerWave: number): Route =>
      new Route(pool, { ...TABLE, reads, batched }, records, clientsPerWave);

    progress('One read among 262,144 records');
    const single = route(1, false, 1);
    await single.publish();
    await single.wave();

    const separate = route(READS, false, CLIENTS / WAVES);
    const batched = route(READS, true, CLIENTS / WAVES);
    // A server has published before, so neither route is charged for a worker's first use of its memory.
    for (const each of [separate, batched]) await each.warmUp();
    await separate.publish();
    // Each turn has one wave of the separate reads, and a whole run of the batched ones from a new publication.
    for (let turn = 1; turn <= WAVES; turn++) {
      progress(`${CLIENTS} clients with ${READS} reads each, turn ${turn} of ${WAVES}`);
      await separate.wave();
      await batched.publish();
      for (let wave = 0; wave < WAVES; wave++) await batched.wave();
    }
    return figures(single, separate, batched);
  } finally {
    await pool.close();
  }
}

function figures(single: Route, separate: Route, batched: Route): Figure[] {
  const seconds = ({ cost }: Route): number => cost.workerSeconds + cost.coordinatorSeconds;
  return [
    {
      name: 'bytesPerRead262k',
      value: single.trafficBytes,
      atMost: 200_000,
      meaning: 'Up plus down, for one read among 262,144 records of 256 B',
    },
    {
      name: 'batchGain64',
      value: seconds(separate) / (seconds(batched) / WAVES),
      atLeast: 8,
      meaning: 'Processor time of worker and coordinator, with Prepare: separate reads over batched',
    },
    {
      name: 'batchGain64Arithmetic',
      value: separate.cost.computeSeconds / (batched.cost.computeSeconds / WAVES),
      meaning: 'The same for Prepare and the product alone, without carrying the queries',
    },
    {
      name: 'batchGain64Worker',
      value: separate.cost.workerSeconds / (batched.cost.workerSeconds / WAVES),
      meaning: 'The same for all that the worker does',
    },
    {
      name: 'separateReadsSeconds',
      value: seconds(separate),
      meaning: 'Both processes, for the separate reads',
    },
    { name: 'batchedReadsSeconds', value: seconds(batched) / WAVES, meaning: 'And for the batched ones' },
  ];
}
