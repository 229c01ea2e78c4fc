/** Made-up models and mails of the paper's sizes. Their words are numbered, and their weights look random. */
import type { Features, LinearModel, SpamModel, TopicModel } from '@sotto/shared/mail/filter/model';

export const SIZES = {
  spamFeatures: 200_000,
  topics: 2048,
  topicFeatures: 5000,
  mailFeatures: 5000,
} as const;
const PUBLIC_FEATURES = 1000;

const hashOf = (word: number): number => Math.imul(word + 1, 0x9e3779b1) >>> 0;

function mix(value: number): number {
  const once = Math.imul(value ^ (value >>> 16), 0x85ebca6b);
  return Math.imul(once ^ (once >>> 13), 0xc2b2ae35);
}

function linear(features: number, columns: number): LinearModel {
  return {
    hashes: new Uint32Array(features).map((_, word) => hashOf(word)).sort(),
    weights: new Int8Array(features * columns).map((_, at) => (mix(at + features) >> 8) % 128),
    biases: new Int32Array(columns),
  };
}

export const syntheticSpamModel = (): SpamModel => ({ kind: 'spam', ...linear(SIZES.spamFeatures, 1) });

export const syntheticTopicModel = (): TopicModel => ({
  kind: 'topics',
  names: Array.from({ length: SIZES.topics }, (_, topic) => `topic ${topic}`),
  publicModel: linear(PUBLIC_FEATURES, SIZES.topics),
  ...linear(SIZES.topicFeatures, SIZES.topics),
});

/** Every word of it is in both models. Its counts differ from mail to mail. */
export function syntheticMail(seed: number): Features {
  return {
    hashes: new Uint32Array(SIZES.mailFeatures).map((_, word) => hashOf(word)).sort(),
    counts: new Uint8Array(SIZES.mailFeatures).map((_, at) => 1 + ((mix(at + (seed << 16)) >>> 8) % 3)),
  };
}
