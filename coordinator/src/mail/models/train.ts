/** From labelled mail to a quantised model: feature selection, a learner, and rounding to small integers. */
import {
  type LinearModel,
  MAX_BIAS,
  MAX_MODEL_WEIGHTS,
  MAX_PUBLIC_WEIGHTS,
  MAX_WEIGHT,
  type SpamModel,
  type TopicModel,
} from '@sotto/shared/mail/filter/model';
import { clamp } from '@sotto/shared/wire/codec';
import { OperatorError } from '../../errors.ts';
import { learnBinary, learnClasses, type Method, type Weights } from './learners.ts';
import { byLabel, type Example, type Matrix, select } from './selection.ts';

/** The labels of a spam model's examples. */
export const HAM = 0;
export const SPAM = 1;

export const DEFAULT_METHOD: Method = 'svm';
export const DEFAULT_FEATURES = { spam: 20_000, topics: 5000 } as const;
/**
 * The evidence that spam takes at least: as much as the two most telling words. Lost mail costs more than spam, and
 * otherwise a short note, or one in a language that the model has not met, would be spam by a word or two.
 */
const DOUBT = 2 * MAX_WEIGHT;
/** The public model is meant to be much poorer than the private one, which the provider keeps to itself. */
const PUBLIC_FEATURES = 1000;
const PUBLIC_ONE_IN = 10;

export interface TrainingOptions {
  readonly method?: Method;
  /** How many to keep. A model has fewer if its mail has. */
  readonly features?: number;
}

/** One scale serves all columns, so that their scores can still be compared. */
export function quantise(hashes: Uint32Array, { weights, biases }: Weights): LinearModel {
  const peak = (most: number, value: number): number => Math.max(most, Math.abs(value));
  const step = Math.max(weights.reduce(peak, 0) / MAX_WEIGHT, biases.reduce(peak, 0) / MAX_BIAS) || 1;
  return {
    hashes,
    weights: new Int8Array(weights.length).map((_, at) => Math.round((weights[at] as number) / step)),
    biases: Int32Array.from(biases, (bias) => Math.round(bias / step)),
  };
}

function matrixOf(examples: readonly Example[], names: readonly string[], features: number): Matrix {
  const empty = byLabel(examples, names.length).findIndex((group) => group.length === 0);
  if (empty >= 0) throw new OperatorError(`there is no mail to learn "${names[empty]}" from`);
  const matrix = select(examples, names.length, features);
  if (matrix.hashes.length === 0) throw new OperatorError('none of the mail has any words');
  return matrix;
}

export function trainSpam(examples: readonly Example[], options: TrainingOptions = {}): SpamModel {
  const { method = DEFAULT_METHOD, features = DEFAULT_FEATURES.spam } = options;
  const matrix = matrixOf(examples, ['ham', 'spam'], features);
  const model = quantise(matrix.hashes, learnBinary(matrix, method));
  return {
    kind: 'spam',
    ...model,
    biases: model.biases.map((bias) => clamp(bias - DOUBT, -MAX_BIAS, -DOUBT)),
  };
}

/** The examples' labels are positions in `names`. */
export function trainTopics(
  examples: readonly Example[],
  names: readonly string[],
  options: TrainingOptions = {},
): TopicModel {
  const { method = DEFAULT_METHOD, features = DEFAULT_FEATURES.topics } = options;
  if (features * names.length > MAX_MODEL_WEIGHTS) {
    const most = Math.floor(MAX_MODEL_WEIGHTS / names.length);
    throw new OperatorError(`${names.length} topics can have at most ${most} features. Lower --features`);
  }
  const matrix = matrixOf(examples, names, features);
  const sample = byLabel(examples, names.length).flatMap((group) =>
    group.filter((_, at) => at % PUBLIC_ONE_IN === 0),
  );
  const small = matrixOf(
    sample,
    names,
    Math.min(PUBLIC_FEATURES, features, Math.floor(MAX_PUBLIC_WEIGHTS / names.length)),
  );
  return {
    kind: 'topics',
    names,
    publicModel: quantise(small.hashes, learnClasses(small, 'bayes')),
    ...quantise(matrix.hashes, learnClasses(matrix, method)),
  };
}
