/** Feature selection, the three learners, quantisation and the figures. */
import {
  CANDIDATES,
  type Features,
  isSpam,
  MAX_BIAS,
  MAX_WEIGHT,
  NO_FEATURES,
} from '@sotto/shared/mail/filter/model';
import { decodeModel, encodeModel } from '@sotto/shared/mail/filter/model-file';
import { expect, test } from 'vitest';
import { evaluateSpam, evaluateTopics } from '../../src/mail/models/evaluate.ts';
import { Examples } from '../../src/mail/models/examples.ts';
import { learnBinary, METHODS } from '../../src/mail/models/learners.ts';
import { chiSquare, type Example, select } from '../../src/mail/models/selection.ts';
import { quantise, trainSpam, trainTopics } from '../../src/mail/models/train.ts';
import { examplesOf, featuresOfText, HAM_TEXTS, SPAM_TEXTS, tinySpamModel } from './tiny-models.ts';

function having(...hashes: number[]): Features {
  const distinct = Uint32Array.from(new Set(hashes)).sort();
  return { hashes: distinct, counts: new Uint8Array(distinct.length).fill(1) };
}

/** Each mail has 12 of its class's 40 words, 2 of any class's, and 30 of 2,000 that say nothing. */
function madeUp(classes: number, each: number, seed: number): Example[] {
  let state = seed;
  const draw = (length: number, below: number, from = 0) =>
    Array.from({ length }, () => {
      state = (state * 16_807) % 0x7fffffff;
      return from + (state % below);
    });
  return Array.from({ length: classes * each }, (_, n) => {
    const label = n % classes;
    return {
      label,
      features: having(...draw(12, 40, 40 * label), ...draw(2, 40 * classes), ...draw(30, 2000, 1e6)),
    };
  });
}

test('chi-square is Pearson’s, and picks the features that tell the classes apart', () => {
  // Feature 1 is in 3 of 4 of one class and 1 of 6 of the other: 10 × (3×5 - 1×1)² / (4×6×4×6).
  const examples = [...'1110100000'].map((has, at) => ({
    features: has === '1' ? having(1, 2) : having(2),
    label: Number(at >= 4),
  }));
  const { hashes, scores } = chiSquare(examples, 2);
  expect([...hashes]).toEqual([1, 2]);
  expect([...scores]).toEqual([expect.closeTo(1960 / 576, 9), 0]);
  expect([...select(madeUp(3, 150, 1), 3, 120).hashes]).toEqual([...Array(120).keys()]);
});

test.each([
  ['svm', 4, (margin: number) => 2 * Math.max(0, 1 - margin)],
  ['logistic', 100, (margin: number) => 1 / (1 + Math.exp(margin))],
] as const)('%s reaches the least of its own loss, where the gradient vanishes', (method, cost, slope) => {
  const matrix = select(madeUp(2, 30, 2), 2, 200);
  const { weights, biases } = learnBinary(matrix, method);
  const gradient = [...weights];
  for (const { columns, label } of matrix.rows) {
    const signed = (2 * label - 1) / Math.sqrt(columns.length + 1);
    const margin = signed * columns.reduce((sum, column) => sum + weights[column], biases[0]);
    for (const column of columns) gradient[column] -= cost * slope(margin) * signed;
  }
  expect(Math.hypot(...gradient) / Math.hypot(...weights)).toBeLessThan(0.03);
});

test('naive Bayes weighs a word by the odds of meeting it', () => {
  const examples = [having(1, 2), having(1), having(2)].map((features, at) => ({
    features,
    label: Number(at < 2),
  }));
  const { weights } = learnBinary(select(examples, 2, 2), 'bayes');
  expect(2 * weights[0]).toBeCloseTo(Math.log(2.1 / 3.2 / (0.1 / 1.2)), 5);
});

test.each(METHODS)('%s makes models that do well on new mail, the same every time', (method) => {
  const spam = trainSpam(madeUp(2, 100, 3), { method, features: 300 });
  expect(spam.hashes).toHaveLength(300);
  expect(decodeModel(encodeModel(spam))).toEqual(trainSpam(madeUp(2, 100, 3), { method, features: 300 }));
  expect(evaluateSpam(spam, madeUp(2, 100, 4)).accuracy).toBeGreaterThan(0.97);

  const names = Array.from({ length: CANDIDATES + 5 }, (_, n) => `topic ${n}`);
  const topics = trainTopics(madeUp(names.length, 20, 5), names, { method, features: 1500 });
  const figures = evaluateTopics(decodeModel(encodeModel(topics)), madeUp(names.length, 6, 6));
  expect(figures.accuracy).toBeGreaterThan(0.95);
  expect(figures.publicAccuracy).toBeLessThan(figures.accuracy);
});

test('quantising uses the whole range, with one scale, and keeps the bias within its limit', () => {
  const rounded = (weights: number[], bias: number) => {
    const model = quantise(new Uint32Array(weights.length), {
      weights: Float32Array.from(weights),
      biases: Float64Array.of(bias),
    });
    return [...model.weights, ...model.biases];
  };
  expect(rounded([-2, 0.5], 10)).toEqual([-MAX_WEIGHT, 32, 635]);
  expect(rounded([1], -1e5)).toEqual([10, -MAX_BIAS]);
  expect(rounded([0], 0)).toEqual([0, 0]);
});

test('a mail of unknown words, or of one bad word, is not spam, even if most mail is', () => {
  const model = trainSpam(examplesOf([HAM_TEXTS.slice(0, 1), SPAM_TEXTS]), { method: 'bayes' });
  for (const features of [NO_FEATURES, featuresOfText('会議の予定'), featuresOfText('click')])
    expect(isSpam(model, features)).toBe(false);
});

test('the figures count each kind of mistake', () => {
  const [ham, spam] = [HAM_TEXTS, SPAM_TEXTS];
  expect(
    evaluateSpam(
      tinySpamModel(),
      examplesOf([
        [...ham, spam[0]],
        [...spam.slice(1), ham[0], ham[1]],
      ]),
    ),
  ).toEqual({
    mails: 10,
    accuracy: 0.7,
    precision: 0.75,
    recall: 0.6,
    hamCalledSpam: 1,
    spamMissed: 2,
  });
  expect(evaluateSpam(tinySpamModel(), examplesOf([ham]))).toMatchObject({
    accuracy: 1,
    precision: null,
    recall: null,
  });
});

test('a repeated mail is used once, so it is never both learned and held out, and a disputed one not at all', () => {
  const examples = new Examples();
  for (const [hash, label] of [
    [1, 0],
    [1, 0],
    [2, 0],
    [2, 1],
    [2, 1],
    [3, 1],
  ])
    examples.add(having(hash), label);
  examples.add(NO_FEATURES, 0);
  expect(examples.all.map(({ features }) => features.hashes[0])).toEqual([1, 3]);
  expect(Object.fromEntries(examples.omitted)).toEqual({
    repeated: 1,
    'under two labels': 3,
    'without words': 1,
  });
});

test('training says what is missing or too much', () => {
  expect(() => trainSpam(examplesOf([HAM_TEXTS]))).toThrow('no mail to learn "spam" from');
  expect(() => trainTopics([], Array(1000).fill('a'), { features: 50_001 })).toThrow(
    'at most 50000 features',
  );
});
