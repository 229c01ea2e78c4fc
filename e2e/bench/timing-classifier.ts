/** An attacker who tries to tell, from when a client's uploads arrive, whether it is talking. */
import { percentile } from '../audio/percentile.ts';

/** One round of one client's uploads. */
export interface Window {
  readonly client: string;
  /** Windows are held out a block at a time. In each block, every client has windows of both kinds. */
  readonly block: number;
  readonly talking: boolean;
  /** By phase of the round, how long after its tick's close the upload arrived. Undefined if it never did. */
  readonly offsetsMs: readonly (number | undefined)[];
}

/** The chance that a talking window scores above an idle one: 0.5 is guessing, and 1 is certainty. */
export interface Verdict {
  readonly auc: number;
  /** Its 95% interval, from the spread between blocks. */
  readonly low: number;
  readonly high: number;
}

const TRAINING = { steps: 300, rate: 0.1, shrinkage: 0.05 } as const;
/** Student's t at 97.5%, for 2 blocks and up. With more, the last is a little too wide. */
const T = [12.71, 4.3, 3.18, 2.78, 2.57, 2.45, 2.36, 2.31, 2.26];

const mean = (values: readonly number[]): number => values.reduce((sum, x) => sum + x, 0) / values.length;

/** The median follows the pacer's lead, which the server sees too. The rest is measured from the median. */
function featuresOf({ offsetsMs }: Window): number[] {
  const arrived = offsetsMs.filter((offset) => offset !== undefined);
  const offsets = arrived.length > 1 ? arrived : [0, 0];
  const median = percentile(offsets, 50);
  const residuals = offsets.map((offset) => offset - median);
  const steps = offsets.slice(1).map((offset, i) => Math.abs(offset - (offsets[i] ?? 0)));
  return [
    offsetsMs.length - arrived.length,
    median,
    mean(offsets),
    Math.sqrt(mean(residuals.map((residual) => residual ** 2))),
    percentile(residuals.map(Math.abs), 50),
    ...[25, 50, 75].map((percent) => percentile(steps, percent)),
    ...[0, 25, 75, 90, 100].map((percent) => percentile(residuals, percent)),
    ...offsetsMs.map((offset) => (offset ?? median) - median),
  ];
}

/** The share of `values` that are below `value`, with ties counting half. */
const rankAmong = (values: readonly number[], value: number): number =>
  mean(values.map((other) => (Math.sign(value - other) + 1) / 2));

interface Example extends Window {
  readonly inputs: readonly number[];
}

/** Ranks each feature among the same client's windows. That needs no labels, and tames outliers and each device's habits. */
function examplesOf(windows: readonly Window[]): Example[] {
  const all = windows.map((window) => ({ ...window, inputs: featuresOf(window) }));
  return all.map((example) => {
    const own = all.filter(({ client }) => client === example.client);
    const column = (i: number): number[] => own.map(({ inputs }) => inputs[i] ?? 0);
    return { ...example, inputs: example.inputs.map((x, i) => 4 * (rankAmong(column(i), x) - 0.5)) };
  });
}

const scoreOf = (weights: readonly number[], { inputs }: Example): number =>
  inputs.reduce((sum, input, i) => sum + input * (weights[i] ?? 0), 0);

/** Logistic regression with an L1 penalty, so that a few telling features are not drowned by the rest. */
function train(examples: readonly Example[]): number[] {
  let weights = examples[0]?.inputs.map(() => 0) ?? [];
  for (let step = 0; step < TRAINING.steps; step++) {
    const errors = examples.map((one) => Number(one.talking) - 1 / (1 + Math.exp(-scoreOf(weights, one))));
    weights = weights.map((weight, i) => {
      const slope = mean(examples.map(({ inputs }, n) => (errors[n] ?? 0) * (inputs[i] ?? 0)));
      const moved = weight + TRAINING.rate * slope;
      return Math.sign(moved) * Math.max(0, Math.abs(moved) - TRAINING.rate * TRAINING.shrinkage);
    });
  }
  return weights;
}

/** Scores each block with a classifier that was trained on all the others. */
export function classify(windows: readonly Window[]): Verdict {
  const examples = examplesOf(windows);
  const blocks = [...new Set(windows.map(({ block }) => block))];
  const t = T[Math.min(blocks.length - 2, T.length - 1)];
  if (t === undefined) throw new RangeError('Holding out a block takes at least two');

  const aucs = blocks.map((held) => {
    const weights = train(examples.filter(({ block }) => block !== held));
    const scores = (talking: boolean): number[] =>
      examples
        .filter((one) => one.block === held && one.talking === talking)
        .map((one) => scoreOf(weights, one));
    const idle = scores(false);
    return mean(scores(true).map((score) => rankAmong(idle, score)));
  });
  const auc = mean(aucs);
  const margin = t * Math.sqrt(mean(aucs.map((one) => (one - auc) ** 2)) / (aucs.length - 1));
  return { auc, low: Math.max(0, auc - margin), high: Math.min(1, auc + margin) };
}
