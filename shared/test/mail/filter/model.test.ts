/** The models' file format, their scores in the clear, and their layout in ciphertexts. */
import { hexToBytes } from '@noble/hashes/utils.js';
import { expect, test } from 'vitest';
import { FormatError } from '../../../src/bytes.ts';
import {
  ciphertextCount,
  decodeHead,
  encodeHead,
  pieceCount,
  pieceValues,
  SLOTS,
  spanOf,
} from '../../../src/mail/filter/layout.ts';
import {
  candidatesFor,
  isSpam,
  MAX_BIAS,
  MAX_MODEL_FEATURES,
  MAX_TOPIC_NAME_BYTES,
  MAX_TOPICS,
  rowCounts,
  scores,
  topicOf,
} from '../../../src/mail/filter/model.ts';
import { decodeModel, encodeModel } from '../../../src/mail/filter/model-file.ts';

const MAGIC = '736f74746f2d6d6f64656c0a';
const file = (hex) => hexToBytes(MAGIC + hex.replaceAll(' ', ''));
const SPAM_V1 = file('0001 00 00000002 00000007 ffffffff fffffffb 05 80');
const TOPICS_V1 = file(
  '0001 01 0002 01 61 02 c3a9 00000001 00000007 00000000 00000001 02 00 00000002 00000007 00000009 00000003 00000000 0100 0104',
);
const mail = (entries) => ({
  hashes: Uint32Array.from(Object.keys(entries), Number).sort(),
  counts: Uint8Array.from(Object.values(entries)),
});

test('files of version 1 open, score, and are written the same', () => {
  const spam = decodeModel(SPAM_V1);
  expect(scores(spam, mail({ 3: 1, 7: 2, 4294967295: 1 }))).toEqual([-5 + 10 - 128]);
  expect([isSpam(spam, mail({ 7: 1 })), isSpam(spam, mail({ 7: 2 }))]).toEqual([false, true]);
  expect(encodeModel(spam)).toEqual(SPAM_V1);

  const topics = decodeModel(TOPICS_V1);
  expect(topics.names).toEqual(['a', 'é']);
  expect(candidatesFor(topics.publicModel, mail({ 7: 1 }))).toEqual([0, 1]);
  expect(candidatesFor(topics.publicModel, mail({ 9: 1 }))).toEqual([1, 0]);
  expect([topicOf(topics, mail({ 7: 1 })), topicOf(topics, mail({ 7: 1, 9: 1 }))]).toEqual([0, 1]);
  expect(encodeModel(topics)).toEqual(TOPICS_V1);
  const { weights: _, biases: __, ...head } = topics;
  expect(decodeHead('topics', encodeHead(topics))).toEqual(head);
});

test.each([
  [new Uint8Array(), 'not a Sotto mail model'],
  [file('0002 00'), 'version 2, and this Sotto reads version 1'],
  [file('0001 02'), 'unknown kind'],
  [file('0001 00 00000000'), 'from 1 to'],
  [file('0001 00 000f4241'), `from 1 to ${MAX_MODEL_FEATURES}, not 1000001`],
  [file('0001 00 00000002 00000007 00000007'), 'ascending'],
  [file('0001 00 00000001 00000007 000f4241 00'), `more than ${MAX_BIAS}`],
  [file('0001 00 00000001 00000007 00000000 00 00'), 'expected'],
  [file('0001 01 1001'), `from 1 to ${MAX_TOPICS}`],
  [file('0001 01 0001 65'), `from 1 to ${MAX_TOPIC_NAME_BYTES}`],
  [file('0001 01 0001 01 1b'), 'not a line of UTF-8'],
  [file('0001 01 0001 01 ff'), 'not a line of UTF-8'],
  [file(`0001 01 0005 ${'0161'.repeat(5)} 000f4240`), 'from 1 to 4200000, not 5000000'],
  [file(`0001 01 0033 ${'0161'.repeat(51)} 00000001 00000007 ${'00'.repeat(255)} 000f4240`), 'not 51000000'],
])('a bad file is refused: %#', (bytes, message) => {
  expect(() => decodeModel(bytes)).toThrow(message);
});

test('a file that is cut short anywhere is refused', () => {
  for (const length of TOPICS_V1.keys())
    expect(() => decodeModel(TOPICS_V1.slice(0, length))).toThrow(FormatError);
});

test('padding the look-ups adds no count, even to the hashes that it uses', () => {
  const hashes = Uint32Array.of(0, 5, 2 ** 19, 2 ** 31);
  expect([...rowCounts(hashes, mail({}))]).toEqual([0, 0, 0, 0]);
  expect([...rowCounts(hashes, mail({ 4: 3, [2 ** 31]: 2 }))]).toEqual([0, 0, 0, 2]);
});

test.each([
  [1, 1],
  [2047, 3],
  [2048, 70],
  [129_024, 2],
  [700, 400],
])('%i features by %i columns waste no slot, and each span holds its column', (features, columns) => {
  const shape = { features, columns };
  const model = {
    hashes: new Uint32Array(features),
    weights: new Int8Array(features * columns).map((_, at) => at % 251),
    biases: new Int32Array(columns).map((_, column) => 1000 + column),
  };
  const slots = new Int32Array(ciphertextCount(shape) * SLOTS);
  let filled = 0;
  for (let piece = 0; piece < pieceCount(shape); piece++) {
    const values = pieceValues(model, piece);
    slots.set(values, filled);
    filled += values.length;
  }
  expect(filled).toBe(slots.length);
  expect(filled - (features + 1) * columns).toBeLessThan(2 * SLOTS);
  expect(slots.subarray(0, SLOTS).some(Boolean)).toBe(false);
  for (const column of model.biases.keys()) {
    const { first, count, offset } = spanOf(shape, column);
    const held = slots.subarray(first * SLOTS, (first + count) * SLOTS);
    expect(held.length).toBe(spanOf(shape, 0).count * SLOTS);
    const weights = model.weights.subarray(column * features, (column + 1) * features);
    expect(weights.every((weight, row) => held[offset + row] === weight)).toBe(true);
    expect(held[offset + features]).toBe(1000 + column);
  }
});
