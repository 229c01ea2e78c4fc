/**
 * Matrix PIR beside FastPIR, through the real worker on one core. A shared machine's speed drifts, so the two
 * sides of every ratio take turns, and each time or rate is the median over those turns.
 */
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { pirSizes } from '@sotto/shared/pir';
import { loadPir } from '@sotto/wasm';
import { percentile } from '../audio/percentile.ts';
import { inChromium } from './in-chromium.ts';
import {
  allowedCores,
  holdTo,
  Load,
  type LoadSpec,
  nativeProgram,
  type Round,
  type Tally,
} from './pir-load.ts';
import type { Benchmark, Figure } from './report.ts';

const WIDTH = 96;
const FASTPIR_SAMPLE = 8;
/** FastPIR's authors' code takes 21 ms at 32,768 x 96 B on a core whose AVX2 loop does 83 G a second. */
const AUTHORS_MS_TIMES_PEAK = 21 * 83e9;
/** How much slower than that a fair rival may be. */
const ALLOWANCE = 1.25;

const pir = await loadPir();
const cores = allowedCores();
/** The last, as the first tends to take the interrupts. */
const oneCore = cores.slice(-1);
/** For this process. Left alone, the kernel would often wake it on the worker's core. */
const otherCores = cores.length > 1 ? cores.slice(0, -1) : cores;

function median<T>(items: readonly T[], value: (item: T) => number): number {
  return percentile(items.map(value), 50);
}

async function turns<T>(count: number, measure: () => Promise<T>): Promise<T[]> {
  const results: T[] = [];
  while (results.length < count) results.push(await measure());
  return results;
}

/** Multiply-adds a second in a register-only loop, by instruction set, and as `product` for the kernel's mix. */
async function peaks(where: readonly number[] = oneCore): Promise<Record<string, number>> {
  const args = ['--cpu-list', where.join(), nativeProgram('sotto-peak')];
  return JSON.parse((await promisify(execFile)('taskset', args)).stdout);
}

/** Two for each word of a query and each column, as a word is two 16-bit limbs. */
function multiplyAdds(rows: number, queries: number): number {
  const { keyBytes, selectorBytes } = pirSizes('matrix', { rows, width: WIDTH });
  return ((keyBytes + selectorBytes) / 2) * WIDTH * queries;
}

class Bench {
  readonly tally: Tally = { decoded: 0, wrong: 0 };
  readonly #open: Load[] = [];

  /** A load that has had one round, which expands the public polynomials and touches all memory. */
  async load(spec: LoadSpec): Promise<Load> {
    const load = new Load(spec, this.tally);
    this.#open.push(load);
    await load.pin(oneCore);
    await load.fill(pir);
    await load.round();
    return load;
  }

  async closeAll(): Promise<void> {
    await Promise.all(this.#open.splice(0).map((load) => load.close()));
  }
}

interface Duel {
  readonly ours: Load;
  readonly oursMs: number;
  readonly theirsMs: number;
  readonly figures: Figure[];
  readonly results: readonly { round: Round; theirsMs: number; peak: Record<string, number> }[];
}

/** As many queries as rows. FastPIR's own preparation is spread over that many too. */
async function duel(bench: Bench, rows: number, atLeast?: number): Promise<Duel> {
  const ours = await bench.load({ scheme: 'matrix', rows, width: WIDTH, queries: rows });
  const theirs = await bench.load({ scheme: 'fastpir', rows, width: WIDTH, queries: FASTPIR_SAMPLE });
  const results = await turns(rows > 4096 ? 7 : 21, async () => {
    const { prepareMs, productMs } = await theirs.round();
    const theirsMs = productMs / FASTPIR_SAMPLE + prepareMs / rows;
    return { theirsMs, round: await ours.round(), peak: atLeast === undefined ? {} : await peaks() };
  });
  const oursMs = median(results, ({ round }) => round.wallMs / rows);
  const theirsMs = median(results, (result) => result.theirsMs);
  const figures: Figure[] = [
    {
      name: `overFastPir${rows}`,
      value: theirsMs / oursMs,
      ...(atLeast === undefined ? {} : { atLeast }),
      meaning: `FastPIR's time per answer over ours: ${rows} queries on ${rows} x ${WIDTH} B`,
    },
    {
      name: `answerUs${rows}`,
      value: 1000 * oursMs,
      meaning: 'Ours, with Prepare and the pipes',
    },
  ];
  return { ours, oursMs, theirsMs, figures, results };
}

function fastPirTime({ theirsMs }: Duel, rows: number): Figure {
  return { name: `fastPirMs${rows}`, value: theirsMs, meaning: "FastPIR's" };
}

function rates(result: Duel, rows: number): Figure[] {
  const { ours, oursMs, results } = result;
  const rate = ({ productMs }: Round): number => multiplyAdds(rows, rows) / (productMs / 1000);
  const peakOf = (name: string): number => median(results, ({ peak }) => peak[name] ?? Number.NaN);
  const [best, avx2] = [peakOf(ours.instructionSet), peakOf('AVX2')];
  return [
    {
      ...fastPirTime(result, rows),
      atMost: Number(((ALLOWANCE * AUTHORS_MS_TIMES_PEAK) / best).toPrecision(3)),
      meaning: "FastPIR's. The bound is 1.25 times its authors' time, scaled by peakGigaPlain",
    },
    {
      name: 'derivedOverAuthors32768',
      value: AUTHORS_MS_TIMES_PEAK / best / oursMs,
      meaning: "Derived, not measured: FastPIR's authors' time, scaled by peakGigaPlain, over ours",
    },
    { name: 'instructionSet', value: ours.instructionSet, meaning: "Highway's name for the kernel in use" },
    {
      name: 'productGiga',
      value: median(results, ({ round }) => rate(round)) / 1e9,
      meaning: '16-bit multiply-adds done or stood for a second, with queries streaming from memory',
    },
    { name: 'peakGiga', value: peakOf('product') / 1e9, meaning: 'The same instructions on registers alone' },
    { name: 'peakGigaPlain', value: best / 1e9, meaning: "The best loop without Winograd's identity" },
    { name: 'peakGigaAvx2', value: avx2 / 1e9, meaning: 'vpmaddwd and vpaddd on registers alone' },
    {
      name: 'shareOfPeak',
      value: median(results, ({ round, peak }) => rate(round) / (peak.product ?? Number.NaN)),
      atLeast: 0.85,
      meaning: "The product's rate over that peak",
    },
    {
      name: 'memoryOverQuery',
      value: ours.memoryOverQueries,
      atMost: 1.1,
      meaning: "The worker's resident memory per query, over the query's size",
    },
  ];
}

async function scaling(load: Load): Promise<Figure[]> {
  if (cores.length < 2) return [];
  const ratios = await turns(5, async () => {
    holdTo(process.pid, otherCores);
    await load.pin(oneCore);
    const one = await load.round();
    holdTo(process.pid, cores);
    await load.pin(cores.slice(-2));
    return one.wallMs / (await load.round()).wallMs;
  });
  holdTo(process.pid, otherCores);
  const peakOn = async (core: number): Promise<number> => (await peaks([core])).product ?? Number.NaN;
  const peakRatios = await turns(3, async () => {
    const alone = await peakOn(oneCore[0] as number);
    const together = await Promise.all(cores.slice(-2).map(peakOn));
    return together.reduce((sum, rate) => sum + rate) / alone;
  });
  return [
    {
      name: 'twoCoreScaling',
      value: percentile(ratios, 50),
      atLeast: 1.8,
      meaning: 'One thread on one core over two on two, with Prepare',
    },
    {
      name: 'twoCorePeakScaling',
      value: percentile(peakRatios, 50),
      meaning: "Two register-only loops at once over one: the machine's own limit on that",
    },
  ];
}

async function prepare(bench: Bench): Promise<Figure[]> {
  const spec: LoadSpec = { scheme: 'matrix', rows: 1024, width: 256, queries: 2 };
  const ours = await bench.load(spec);
  const scalar = await bench.load({ ...spec, program: 'sotto-scalar-worker' });
  const results = await turns(41, async () => ({ ours: await ours.round(), scalar: await scalar.round() }));
  await ours.pin(cores.slice(-2));
  const shared = await turns(41, () => ours.round());
  return [
    {
      name: 'prepareOverScalar',
      value: median(results, (turn) => turn.scalar.prepareMs / turn.ours.prepareMs),
      atLeast: 2.5,
      meaning: "Prepare on SEAL's scalar NTT over ours, at 1024 x 256 B",
    },
    { name: 'prepareMs', value: median(results, (turn) => turn.ours.prepareMs), meaning: 'Ours' },
    {
      name: 'prepareMsTwoCores',
      value: median(shared, (round) => round.prepareMs),
      meaning: 'Ours, on two threads',
    },
  ];
}

async function millionRows(bench: Bench): Promise<Figure[]> {
  const queries = 96;
  const load = await bench.load({ scheme: 'matrix', rows: 2 ** 20, width: WIDTH, queries });
  const rounds = await turns(3, () => load.round());
  return [
    {
      name: 'millionRowsPrepareMs',
      value: median(rounds, (round) => round.prepareMs),
      meaning: `Prepare at 2^20 x ${WIDTH} B`,
    },
    {
      name: 'millionRowsAnswerMs',
      value: median(rounds, (round) => round.productMs / queries),
      meaning: `The product there, per answer, for ${queries} queries`,
    },
  ];
}

export const run: Benchmark = async (progress) => {
  const bench = new Bench();
  const figures: Figure[] = [];
  const stage = async (title: string, measure: () => Promise<Figure[]>): Promise<void> => {
    progress(title);
    try {
      figures.push(...(await measure()));
    } finally {
      await bench.closeAll();
    }
  };
  holdTo(process.pid, otherCores);
  const smallDuel = async (rows: number, atLeast?: number): Promise<Figure[]> => {
    const result = await duel(bench, rows, atLeast);
    return [...result.figures, fastPirTime(result, rows)];
  };
  await stage('1,024 queries', () => smallDuel(1024));
  await stage('4,096 queries', () => smallDuel(4096, 300));
  await stage('32,768 queries, in 5 GB', async () => {
    const result = await duel(bench, 32_768, 200);
    return [...result.figures, ...rates(result, 32_768), ...(await scaling(result.ours))];
  });
  await stage('Prepare', () => prepare(bench));
  await stage('2^20 rows', () => millionRows(bench));
  holdTo(process.pid, cores);
  await stage('Chromium', () => inChromium('pir-page.ts', (measure: () => Promise<Figure[]>) => measure()));
  const { decoded, wrong } = bench.tally;
  if (wrong > 0) throw new Error(`${wrong} of the ${decoded} bytes decoded were wrong`);
  return [
    { name: 'wrongBytes', value: wrong, atMost: 0, meaning: 'In the decoded sample' },
    { name: 'decodedBytes', value: decoded, meaning: 'The sample, from every round of both schemes' },
    ...figures,
  ];
};
