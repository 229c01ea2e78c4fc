/**
 * What helpers save a server. Two servers get the same rows and queries, and only one has helpers. Every answer of
 * the two is compared, and a sample is decoded.
 */
import { randomBytes, randomInt } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { issueToken } from '@sotto/shared/helpers/token';
import { SigningKey } from '@sotto/shared/keys';
import { type Pir, pirSizes, type Query } from '@sotto/shared/pir';
import { loadPir } from '@sotto/wasm';
import { compareKernels } from './helpers-kernel.ts';
import { BenchHelper, BenchServer } from './helpers-rig.ts';
import type { Benchmark, Figure } from './report.ts';

export interface Setup {
  readonly rows: number;
  readonly queries: number;
  readonly width: number;
  readonly tickMs: number;
  readonly helpers: number;
  readonly mbit: number;
  readonly measuredTicks: number;
}

const SETUP: Setup = {
  rows: 32_768,
  queries: 4416,
  width: 1024,
  tickMs: 30_000,
  helpers: 6,
  mbit: 20,
  measuredTicks: 4,
};
const REPLACED_SHARE = 1 / 64;
/** Every so many queries, one is real. The rest are random bytes, which cost the same. */
const REAL_EVERY = 256;
const MOST_LOADING_TICKS = 12;
const STAY_MS = { hour: 3_600_000, tenMinutes: 600_000 } as const;

/** Feeds both servers, one tick at a time. */
class Readers {
  compared = 0;
  wrong = 0;
  readonly waitsMs: number[] = [];
  readonly #real = new Map<number, { row: number; query: Query }>();
  #version = 0;
  #nextReader = 0;
  #nextTickMs = 0;

  constructor(
    private readonly setup: Setup,
    private readonly pir: Pir,
    private readonly servers: readonly [lending: BenchServer, plain: BenchServer],
  ) {}

  async replace(count: number): Promise<void> {
    const { rows, width } = this.setup;
    const { keyBytes, selectorBytes } = pirSizes('matrix', { rows, width });
    for (let done = 0; done < count; done++) {
      const reader = this.#nextReader++ % this.setup.queries;
      const bytes =
        reader % REAL_EVERY === 0 ? this.#realQuery(reader) : randomBytes(keyBytes + selectorBytes);
      for (const server of this.servers) await server.setQuery(reader, bytes);
    }
  }

  /** The plain server has its turn while the helpers are idle, so that it shares the cores with nothing. */
  async tick(): Promise<void> {
    const { rows, queries, width, tickMs } = this.setup;
    await sleep(Math.max(0, this.#nextTickMs - performance.now()));
    this.#nextTickMs = performance.now() + tickMs;
    const table = randomBytes(rows * width);
    const version = ++this.#version;
    const lent = await this.servers[0].publish(version, table, queries);
    const plain = await this.servers[1].publish(version, table, queries);
    this.waitsMs.push(lent.waitMs);
    for (let reader = 0; reader < queries; reader++) {
      const own = lent.owns[reader] as Uint8Array;
      const real = this.#real.get(reader);
      const expected = real && table.subarray(real.row * width, (real.row + 1) * width);
      const decodes = !expected || expected.equals(real.query.decode(lent.common, own));
      if (!decodes || Buffer.compare(own, plain.owns[reader] as Uint8Array) !== 0) this.wrong++;
      this.compared++;
    }
    await this.replace(queries * REPLACED_SHARE);
  }

  #realQuery(reader: number): Uint8Array {
    const { rows, width } = this.setup;
    const [row, draft] = [randomInt(rows), this.pir.draft('matrix', width)];
    const query = draft.aim(row, rows);
    this.#real.get(reader)?.query.dispose();
    this.#real.set(reader, { row, query });
    return Buffer.concat([draft.key, query.selector]);
  }
}

export async function measureLending(setup: Setup, progress: (message: string) => void): Promise<Figure[]> {
  const { rows, queries, width, tickMs, measuredTicks } = setup;
  const secrets = Array.from({ length: setup.helpers }, () => randomBytes(32));
  const accounts = secrets.map((secret) => Buffer.from(new SigningKey(secret).publicKey).toString('hex'));
  const lending = await BenchServer.start({ rows, width, tickMs, accounts, helpers: true });
  const plain = await BenchServer.start({ rows, width, tickMs, accounts, helpers: false });
  const helpers = secrets.map(() => new BenchHelper(lending.ready.port, setup.mbit));
  const readers = new Readers(setup, await loadPir(), [lending, plain]);
  const products = queries * (pirSizes('matrix', setup).keyBytes / 4 + rows) * width;
  const take = async (): Promise<Tally> => {
    const metric = await lending.metrics();
    return {
      coordinator: lending.cpuSeconds.coordinator,
      worker: lending.cpuSeconds.worker,
      plainCoordinator: plain.cpuSeconds.coordinator,
      plainWorker: plain.cpuSeconds.worker,
      lent: metric('lent_products_total') / products,
      recovered: metric('recovered_products_total') / products,
      rejected: metric('results_total', 'rejected'),
      check: metric('check_seconds_total'),
      saved: metric('saved_seconds'),
      bytes: helpers.map(({ bytes }) => ({ ...bytes })),
    };
  };
  let last: Tally;
  /** Returns the share of the product that was lent. */
  const tick = async (phase: string): Promise<number> => {
    const before = last;
    await readers.tick();
    last = await take();
    const ms = (name: 'coordinator' | 'worker' | 'check' | 'plainCoordinator' | 'plainWorker'): number =>
      Math.round(1000 * (last[name] - before[name]));
    progress(
      `${phase}: lent ${(last.lent - before.lent).toFixed(3)}, redone ${(last.recovered - before.recovered).toFixed(3)}, ` +
        `answered in ${Math.round(readers.waitsMs.at(-1) ?? 0)} ms; CPU ${ms('coordinator')} + ${ms('worker')} ms ` +
        `(checks ${ms('check')}), and without helpers ${ms('plainCoordinator')} + ${ms('plainWorker')}`,
    );
    return last.lent - before.lent;
  };

  try {
    progress(`Loading ${queries} queries into two servers`);
    await readers.replace(queries);
    await readers.tick();
    last = await take();
    const start = last;
    for (const [index, helper] of helpers.entries()) {
      await helper.start(
        issueToken(secrets[index] as Buffer, Buffer.from(lending.ready.serverKey, 'hex'), Date.now()),
      );
    }
    let loadingTicks = 1;
    while ((await tick('Loading')) < 0.98 && loadingTicks < MOST_LOADING_TICKS) loadingTicks++;
    const loaded = last;
    for (let count = 0; count < measuredTicks; count++) await tick('Measuring');
    const end = last;
    const longestWaitMs = Math.max(...readers.waitsMs.slice(-measuredTicks));
    const peaks = helpers.map(({ peakBytes }) => peakBytes);

    (helpers[0] as BenchHelper).isToCheat = true;
    setTimeout(() => helpers[1]?.stop(), tickMs / 2);
    await tick('One cheats and one vanishes');
    if (end.rejected !== 0 || last.rejected !== 1) {
      throw new Error(
        `${end.rejected} honest results were rejected, and ${last.rejected - end.rejected} of 1 false`,
      );
    }
    if (readers.wrong > 0) throw new Error(`${readers.wrong} of ${readers.compared} answers were wrong`);
    return figuresOf(setup, { start, loaded, end, loadingTicks, longestWaitMs, peaks }, readers);
  } finally {
    for (const helper of helpers) helper.stop();
    await Promise.all([lending.stop(), plain.stop()]);
  }
}

type Count =
  | 'coordinator'
  | 'worker'
  | 'plainCoordinator'
  | 'plainWorker'
  | 'lent'
  | 'recovered'
  | 'rejected'
  | 'check'
  | 'saved';

/** Totals so far. Times are in seconds, and work is in whole products of the table. */
interface Tally extends Readonly<Record<Count, number>> {
  readonly bytes: readonly { readonly down: number; readonly up: number }[];
}

interface Outcome {
  readonly start: Tally;
  readonly loaded: Tally;
  readonly end: Tally;
  readonly loadingTicks: number;
  readonly longestWaitMs: number;
  readonly peaks: readonly number[];
}

function figuresOf(setup: Setup, outcome: Outcome, readers: Readers): Figure[] {
  const { start, loaded, end, loadingTicks, peaks } = outcome;
  const { tickMs, measuredTicks } = setup;
  const perTick = (name: Count): number => (end[name] - loaded[name]) / measuredTicks;
  const ms = (name: Count): number => 1000 * perTick(name);
  const [withMs, withoutMs] = [ms('coordinator') + ms('worker'), ms('plainCoordinator') + ms('plainWorker')];
  // All that the loading ticks cost beyond settled ones, the work that was not yet lent included.
  const setUpMs =
    1000 * (loaded.coordinator + loaded.worker - start.coordinator - start.worker) - loadingTicks * withMs;
  const saving = (stayMs: number): number => withoutMs / (withMs + (setUpMs * tickMs) / stayMs);
  const traffic = (index: number, direction: 'down' | 'up'): number =>
    ((end.bytes[index]?.[direction] ?? 0) - (loaded.bytes[index]?.[direction] ?? 0)) / measuredTicks;
  return [
    {
      name: 'wrongAccepted',
      value: readers.wrong,
      atMost: 0,
      meaning: `Of ${readers.compared} answers, with a cheat in the last tick`,
    },
    {
      name: 'serverCpuSaving',
      value: saving(STAY_MS.hour),
      atLeast: 4,
      meaning: 'Without helpers over with them, if they stay an hour',
    },
    {
      name: 'serverCpuSavingTenMinutes',
      value: saving(STAY_MS.tenMinutes),
      meaning: 'If they stay ten minutes',
    },
    { name: 'serverCpuSavingSettled', value: withoutMs / withMs, meaning: 'Once their slices are loaded' },
    {
      name: 'workerCpuSaving',
      value: ms('plainWorker') / ms('worker'),
      meaning: 'The same for the native worker alone',
    },
    {
      name: 'checkShare',
      value: ms('check') / (ms('plainWorker') - ms('worker') + ms('check')),
      atMost: 0.06,
      meaning: "Checks and their upkeep, over the worker's time for the lent work",
    },
    { name: 'rows', value: setup.rows, meaning: 'In the table' },
    { name: 'queries', value: setup.queries, meaning: 'Standing ones' },
    { name: 'width', value: setup.width, meaning: 'Bytes in a row' },
    { name: 'tickMs', value: tickMs, meaning: `Each replaces 1/${1 / REPLACED_SHARE} of the queries` },
    {
      name: 'helpers',
      value: setup.helpers,
      meaning: `Each is held to ${setup.mbit} Mbit/s in each direction`,
    },
    { name: 'lentShare', value: perTick('lent'), meaning: 'Of the product' },
    { name: 'recoveredShare', value: perTick('recovered'), meaning: 'Of the product: lent, and then redone' },
    { name: 'coordinatorMs', value: ms('coordinator'), meaning: 'Processor time in a tick, with helpers' },
    { name: 'workerMs', value: ms('worker'), meaning: 'The same' },
    {
      name: 'checkMs',
      value: ms('check'),
      meaning: "The part of the worker's that is checks and their upkeep",
    },
    { name: 'coordinatorMsAlone', value: ms('plainCoordinator'), meaning: 'Without helpers' },
    { name: 'workerMsAlone', value: ms('plainWorker'), meaning: 'The same' },
    {
      name: 'savedMsByMetric',
      value: ms('saved'),
      meaning: "What the server's own metric says that it saved in a tick",
    },
    { name: 'setUpMs', value: setUpMs, meaning: 'Extra processor time until the slices were loaded' },
    { name: 'loadingSeconds', value: (loadingTicks * tickMs) / 1000, meaning: 'How long that took' },
    {
      name: 'answerMsMax',
      value: outcome.longestWaitMs,
      meaning: 'From the rows to the last answer, with helpers',
    },
    {
      name: 'helperMemoryMbMax',
      value: Math.max(...peaks) / 1e6,
      atMost: 256,
      meaning: 'The largest resident set of any helper',
    },
    ...peaks.flatMap((peak, index) => [
      {
        name: `helper${index + 1}DownBytesPerRound`,
        value: Math.round(traffic(index, 'down')),
        meaning: 'A round is a tick',
      },
      {
        name: `helper${index + 1}UpBytesPerRound`,
        value: Math.round(traffic(index, 'up')),
        meaning: 'The same',
      },
      { name: `helper${index + 1}MemoryMb`, value: peak / 1e6, meaning: 'Its whole process, at its peak' },
    ]),
  ];
}

export const run: Benchmark = async (progress) => {
  progress('Timing the kernel in Chromium and with AVX2');
  const kernels = await compareKernels();
  return (await measureLending(SETUP, progress)).toSpliced(6, 0, ...kernels);
};
