/** Cutting messages into pieces, and joining them again. */
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { FormatError, pack, randomBytes, u16, u32 } from '../../src/bytes.ts';
import { cutPiece, joinPiece, newEntry, newInbox, uncutBytes } from '../../src/messages/lanes.ts';

const hex = (bytes) => Buffer.from(bytes).toString('hex');

test('messages written at any moments come out whole, once each, and begin in order', () => {
  const message = fc.tuple(fc.nat(900), fc.oneof(fc.constant(0), fc.nat(3000)), fc.nat(3));
  const property = fc.property(fc.array(message), fc.integer({ min: 3, max: 450 }), (plan, pieceBytes) => {
    const [outbox, inbox, written, begun] = [[], newInbox(), [], []];
    let [seq, longest] = [0, 0];
    const pending = () => outbox.some((entry) => uncutBytes(entry) > 0);
    const carry = () => {
      const piece = cutPiece(outbox, seq++, pieceBytes);
      longest = Math.max(longest, piece.length);
      begun.push(...joinPiece(inbox, piece).begun);
    };
    for (const [headBytes, bodyBytes, pieces] of plan) {
      written.push([randomBytes(headBytes), randomBytes(bodyBytes)]);
      outbox.push(newEntry(...written.at(-1), 0));
      for (let i = 0; i < pieces && pending(); i++) carry();
    }
    while (pending()) carry();
    expect(begun.map(({ head, body }) => [head, body].map(hex))).toEqual(
      written.map((parts) => parts.map(hex)),
    );
    expect([inbox, longest <= pieceBytes]).toEqual([newInbox(), true]);
  });
  fc.assert(property, { seed: 1, numRuns: 30 });
});

test('a short message goes in the next piece, whatever long one is on its way', () => {
  const [outbox, inbox] = [[newEntry(Uint8Array.of(1), new Uint8Array(60_000), 0)], newInbox()];
  joinPiece(inbox, cutPiece(outbox, 0, 400));
  outbox.push(newEntry(Uint8Array.of(2), new Uint8Array(), 0));
  const { begun, grown } = joinPiece(inbox, cutPiece(outbox, 1, 400));
  expect([begun.map(({ head }) => head[0]), grown.map(({ head }) => head[0])]).toEqual([[2], [1]]);
  expect(outbox.map(({ cut }) => cut.seqs)).toEqual([[0, 1], [1]]);
});

test('changed pieces give messages within their stated lengths, or a typed error', () => {
  const outbox = [300, 0, 90].map((bytes) => newEntry(Uint8Array.of(1, 2, 3), new Uint8Array(bytes), 0));
  const pieces = Array.from({ length: 23 }, (_, seq) => cutPiece(outbox, seq, 21));
  const edits = fc.array(fc.tuple(fc.nat(3), fc.nat(20), fc.nat(255)), { maxLength: 3 });
  const outcomes = new Set();
  const property = fc.property(edits, (changes) => {
    const [inbox, changed] = [newInbox(), pieces.map((piece) => piece.slice())];
    for (const [seq, at, byte] of changes) changed[seq][at] = byte;
    try {
      for (const { body, bodyBytes } of changed.flatMap((piece) => joinPiece(inbox, piece).begun))
        expect([body.length <= bodyBytes, bodyBytes <= 65_536]).toEqual([true, true]);
      outcomes.add('value');
    } catch (error) {
      if (!(error instanceof FormatError)) throw error;
      outcomes.add('refusal');
    }
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
  expect(outcomes.size).toBe(2);
});

test.each([
  [/too long/, [u16(6), u16(8193), u32(0)]],
  [/too long/, [u16(6), u16(0), u32(65_537)]],
  [/a body without a head/, [u16(0), u16(1)]],
  [
    /too many long messages/,
    [
      u16(6 * 300),
      ...Array(300)
        .fill([u16(0), u32(1)])
        .flat(),
    ],
  ],
  [FormatError, [u16(9), u16(0)]],
])('what no honest sender makes is refused (%#)', (error, fields) => {
  expect(() => joinPiece(newInbox(), pack(fields))).toThrow(error);
});
