/** Naive Bayes, logistic regression and a linear SVM. Each gives the same result for the same examples, every time. */
import { byLabel, type Matrix, type Row } from './selection.ts';

export const METHODS = ['bayes', 'logistic', 'svm'] as const;
export type Method = (typeof METHODS)[number];

/** Laid out like a `LinearModel`'s. */
export interface Weights {
  readonly weights: Float32Array;
  readonly biases: Float64Array;
}

/** Scores for each class. The highest wins. */
export function learnClasses(matrix: Matrix, method: Method): Weights {
  if (method === 'bayes') return naiveBayes(matrix);
  return eachAgainstRest(matrix, LOSSES[method], [...Array(matrix.classes).keys()]);
}

/** One score, which is above zero for class 1 of two. */
export function learnBinary(matrix: Matrix, method: Method): Weights {
  if (method !== 'bayes') return eachAgainstRest(matrix, LOSSES[method], [1]);
  // Its two scores are centred, so they are each other's negatives.
  const { weights, biases } = naiveBayes(matrix);
  return { weights: weights.subarray(matrix.hashes.length), biases: biases.subarray(1) };
}

const SMOOTHING = 0.1;

/** Multinomial. Each feature's mean over the classes is taken off, which changes no verdict and saves bits. */
function naiveBayes({ hashes, classes, rows }: Matrix): Weights {
  const weights = new Float32Array(classes * hashes.length);
  const biases = new Float64Array(classes);
  const means = new Float64Array(hashes.length);
  for (const [label, group] of byLabel(rows, classes).entries()) {
    const totals = new Float64Array(hashes.length).fill(SMOOTHING);
    for (const row of group) addRow(totals, row.columns, row.counts, 1);
    const all = totals.reduce((sum, total) => sum + total, 0);
    for (let column = 0; column < hashes.length; column++) {
      const weight = Math.log((totals[column] as number) / all);
      weights[label * hashes.length + column] = weight;
      means[column] = (means[column] as number) + weight / classes;
    }
    biases[label] = Math.log(group.length + 1);
  }
  for (let at = 0; at < weights.length; at++)
    weights[at] = (weights[at] as number) - (means[at % hashes.length] as number);
  const meanBias = biases.reduce((sum, bias) => sum + bias, 0) / classes;
  return { weights, biases: biases.map((bias) => bias - meanBias) };
}

function addRow(into: Float64Array, columns: Uint32Array, values: Uint8Array, times: number): void {
  for (let at = 0; at < columns.length; at++) {
    const column = columns[at] as number;
    into[column] = (into[column] as number) + times * (values[at] as number);
  }
}

interface Loss {
  /** What an error costs, beside the square of the weights. */
  readonly cost: number;
  /** The best dual value of one example of unit length, given its margin without its own part in the weights. */
  solve(margin: number, cost: number): number;
}

const LOSSES: Readonly<Record<Exclude<Method, 'bayes'>, Loss>> = {
  /** The squared hinge: Hsieh et al., "A dual coordinate descent method for large-scale linear SVM" (2008). */
  svm: { cost: 4, solve: (margin, cost) => Math.max(0, (1 - margin) / (1 + 1 / (2 * cost))) },
  /** Its dual value solves a = cost / (1 + exp(margin + a)), whose right side falls as a rises. */
  logistic: {
    cost: 100,
    solve(margin, cost) {
      let [low, high] = [0, cost / (1 + Math.exp(margin))];
      while (high - low > 1e-5) {
        const middle = (low + high) / 2;
        if (middle * (1 + Math.exp(margin + middle)) < cost) low = middle;
        else high = middle;
      }
      return (low + high) / 2;
    },
  },
};

const MAX_PASSES = 50;
/** A pass that moves no dual value by more than this is the last. */
const SETTLED = 0.01;

/**
 * Dual coordinate descent. Each mail is scaled to unit length, so that a long one has no more say than a short one.
 * That changes neither a score's sign nor which score is highest, so whoever classifies need not do it.
 * The bias is the weight of one more feature, which every mail has once.
 */
function eachAgainstRest({ hashes, rows }: Matrix, loss: Loss, labels: readonly number[]): Weights {
  const weights = new Float32Array(labels.length * hashes.length);
  const scales = rows.map(({ counts }) => counts.reduce((sum, count) => sum + count ** 2, 1) ** -0.5);
  const biases = Float64Array.from(labels, (label, index) => {
    const column = new Float64Array(hashes.length);
    const duals = new Float64Array(rows.length);
    const shuffled = shuffler(rows.length);
    let bias = 0;
    for (let [pass, moved] = [0, Number.POSITIVE_INFINITY]; pass < MAX_PASSES && moved > SETTLED; pass++) {
      moved = 0;
      for (const at of shuffled()) {
        const [row, dual] = [rows[at] as Row, duals[at] as number];
        const signed = (row.label === label ? 1 : -1) * (scales[at] as number);
        const step = loss.solve(signed * (dot(column, row) + bias) - dual, loss.cost) - dual;
        if (step === 0) continue;
        duals[at] = dual + step;
        addRow(column, row.columns, row.counts, step * signed);
        bias += step * signed;
        moved = Math.max(moved, Math.abs(step));
      }
    }
    weights.set(column, index * hashes.length);
    return bias;
  });
  return { weights, biases };
}

function dot(weights: Float64Array, { columns, counts }: Row): number {
  let sum = 0;
  for (let at = 0; at < columns.length; at++)
    sum += (weights[columns[at] as number] as number) * (counts[at] as number);
  return sum;
}

/** Another order of the numbers below `length` at each call, from a fixed seed. */
function shuffler(length: number): () => Uint32Array {
  const order = Uint32Array.from({ length }, (_, at) => at);
  let state = 1;
  return () => {
    for (let at = length - 1; at > 0; at--) {
      state = (state * 48_271) % 0x7fffffff;
      const other = state % (at + 1);
      [order[at], order[other]] = [order[other] as number, order[at] as number];
    }
    return order;
  };
}
