/** Frames, contents and envelopes against bytes that were written by hand, and against arbitrary ones. */
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { contents } from '../../src/messages/content.ts';
import { readEnvelope, writeEnvelope } from '../../src/messages/envelope.ts';
import { messageClientFrames, messageServerFrames } from '../../src/messages/frames.ts';
import { headOf } from '../../src/messages/lanes.ts';
import { fileLetter, readLetter, textLetter } from '../../src/messages/letters.ts';

const unhex = (text) => Uint8Array.from(Buffer.from(text.replaceAll(' ', ''), 'hex'));
const x = (count) => 'ab'.repeat(count);
const bytes = (count) => unhex(x(count));

const round = 0x010203040506;
const directory = { buckets: 3, cards: 4, salt: bytes(16) };
const duties = { round, liveRows: 32, slots: 2, directory, knock: true, readsDirectory: false };
const backlog = { timeMs: 9, times: 8, reads: 1, batched: true, ages: unhex('00ff') };
const DUTIES = `a6 010203040506 00000020 00000002 00000003 04 ${x(16)}`;
const written = { id: bytes(8), timeMs: round };

const VECTORS = {
  'client frames': [
    messageClientFrames,
    ['21 01 000000000007', { type: 'join', saver: true, generation: 7 }],
    [`22 010203040506 ${x(512)}`, { type: 'deposit', round, tuple: bytes(512) }],
    [`23 010203040506 02 ${x(3)}`, { type: 'read', round, index: 2, piece: bytes(3) }],
    [`24 010203040506 ${x(80)}`, { type: 'knock', round, knock: bytes(80) }],
    [`25 ${x(256)}`, { type: 'claim', card: bytes(256) }],
    ['26', { type: 'erase' }],
  ],
  'server frames': [
    messageServerFrames,
    [
      `a1 ${x(64)} 00 0f00 00000102`,
      { type: 'welcome', signature: bytes(64), plan: { scheme: 'matrix', roundMs: 3840 }, slot: 258 },
    ],
    [`a2 01 ${x(12)}`, { type: 'stored', failing: true, labels: bytes(12) }],
    [`a3 010203040506 ${x(6)}`, { type: 'column', round, labels: bytes(6) }],
    [`a4 00000005 ${x(8192)}`, { type: 'row', slot: 5, row: bytes(8192) }],
    [`a5 ${x(90)}`, { type: 'knocks', entries: bytes(90) }],
    [`${DUTIES} 01`, { type: 'duties', duties }],
    [
      `${DUTIES} 06 000000000009 08 01 01 00ff`,
      { type: 'duties', duties: { ...duties, knock: false, readsDirectory: true, backlog } },
    ],
    [`a7 010203040506 01 ${x(4)}`, { type: 'answer', round, index: 1, answer: bytes(4) }],
    [`a8 01 ${x(16)}`, { type: 'claimed', held: true, id: bytes(16) }],
    ['a9', { type: 'erased' }],
  ],
  contents: [
    contents,
    [`01 ${x(8)} 010203040506 c3a9f09f998f`, { type: 'text', ...written, text: 'é🙏' }],
    [`02 ${x(8)} 010203040506 01 61 03 622f63`, { type: 'file', ...written, name: 'a', mediaType: 'b/c' }],
    [
      `03 ${x(16)} 00000001 02 00000003 ${x(32)}`,
      { type: 'key', salt: bytes(16), epoch: 1, seat: 2, day: 3, secret: bytes(32) },
    ],
    [
      `04 02 4869 01 ${x(32)} 00000007 02 426f`,
      { type: 'roster', name: 'Hi', members: [{ identityKey: bytes(32), slot: 7, name: 'Bo' }] },
    ],
    ...['removed', 'ended', 'left', 'renew'].map((type, i) => [
      `0${5 + i} ${x(16)}`,
      { type, room: bytes(16) },
    ]),
  ],
  envelopes: [
    { encode: writeEnvelope, decode: readEnvelope },
    [
      `01 00000002 00000003 00000004 02 00000005 00000006 00000007 0003 ${x(3)}`,
      { opening: true, epoch: 2, earlier: 3, slot: 4, acks: [5, 6], seq: 7, piece: bytes(3) },
    ],
  ],
};

describe.each(Object.entries(VECTORS))('%s', (_, [{ encode, decode }, ...vectors]) => {
  test('are read and written as these bytes', () => {
    for (const [text, value] of vectors) {
      expect(decode(unhex(text))).toEqual(value);
      expect(encode(value)).toEqual(unhex(text));
    }
  });

  test('changed, cut or lengthened, give a value or a typed error', () => {
    const outcomes = new Set();
    const edits = fc.array(fc.tuple(fc.nat(100), fc.nat(255)), { maxLength: 6 });
    const growth = fc.integer({ min: -3, max: 2 });
    const property = fc.property(fc.constantFrom(...vectors), edits, growth, ([text], changes, more) => {
      const out = unhex(more < 0 ? text.replaceAll(' ', '').slice(0, 2 * more) : text + x(more));
      for (const [at, value] of changes) out[at % out.length] = value;
      try {
        decode(out);
        outcomes.add('value');
      } catch (error) {
        outcomes.add(error.name === 'PlanError' ? 'FormatError' : error.name);
      }
    });
    fc.assert(property, { seed: 1, numRuns: 500 });
    expect(outcomes).toEqual(new Set(['value', 'FormatError']));
  });
});

describe('a letter', () => {
  const opened = ({ entry }) =>
    readLetter(
      'c',
      { id: 'a', name: 'Ada' },
      { head: headOf(entry), body: entry.body, bodyBytes: entry.body.length },
      9,
    );

  test('keeps any text, short or long', () => {
    const property = fc.property(fc.string({ unit: 'binary', maxLength: 400, size: 'max' }), (rest) => {
      const text = `\ufeff<b>${rest}`;
      expect(opened(textLetter('c', text, 5)).message).toMatchObject({ text, timeMs: 5, state: 'received' });
    });
    fc.assert(property, { seed: 1, numRuns: 100 });
  });

  test('shows a file by the same name on both sides, and that name is no path', () => {
    const names = fc.string({ unit: fc.constantFrom(...'a./\\\n\u202e名🙏'), maxLength: 120, size: 'max' });
    const property = fc.property(names, (name) => {
      const letter = fileLetter('c', { name, type: 'image/png', bytes: bytes(2) }, 5);
      expect(opened(letter)).toMatchObject({ message: { file: letter.message.file }, file: bytes(2) });
      expect(letter.message.file.name).toMatch(/^[^/\\\n\u202e]{1,60}$/u);
    });
    fc.assert(property, { seed: 1, numRuns: 100 });
  });
});
