/** The smallest mail models that use every part of the filter. */
import type { LinearModel, SpamModel, TopicModel } from '@sotto/shared/mail/filter/model';

const FEATURES = 4;
export const TOPICS: readonly number[] = [0, 1, 2];

const linear = (columns: number): LinearModel => ({
  hashes: Uint32Array.from({ length: FEATURES }, (_, index) => index),
  biases: new Int32Array(columns),
  weights: Int8Array.from({ length: FEATURES * columns }, (_, index) => index - 2),
});

export const MODELS: { readonly spam: SpamModel; readonly topics: TopicModel } = {
  spam: { kind: 'spam', ...linear(1) },
  topics: {
    kind: 'topics',
    names: TOPICS.map((topic) => `topic ${topic}`),
    publicModel: linear(TOPICS.length),
    ...linear(TOPICS.length),
  },
};

/** One of each feature, and 1 for the bias. */
export const COUNTS: Uint8Array = new Uint8Array(FEATURES + 1).fill(1);
