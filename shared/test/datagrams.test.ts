import fc from 'fast-check';
import { expect, test } from 'vitest';
import { FormatError } from '../src/bytes.ts';
import {
  Assembler,
  MAX_DATAGRAM_BYTES,
  MAX_PIECED_BYTES,
  piecedBytes,
  split,
} from '../src/datagrams/pieces.ts';
import {
  descriptionOf,
  endpointOf,
  readAccept,
  readOffer,
  writeAccept,
  writeOffer,
} from '../src/datagrams/signals.ts';

const frameOf = (length) => Uint8Array.from({ length }, (_, i) => (i * 167 + (i >> 8) * 13 + 5) & 255);
const assemble = (datagrams, assembler = new Assembler(MAX_PIECED_BYTES)) =>
  datagrams.map((one) => assembler.take(one)).filter(Boolean);

test.each([1, 256, 1141, 5632])(
  'the data use shown for a frame of %i bytes is what its datagrams take',
  (length) => {
    expect(piecedBytes(length)).toBe(Buffer.concat(split(9, frameOf(length))).length);
  },
);

test.each([1, 263, 1140, 1141, 5666])(
  'a frame of %i bytes survives the loss of any two pieces, but not three',
  (length) => {
    const frame = frameOf(length);
    const datagrams = split(9, frame);
    expect(Math.max(...datagrams.map((one) => one.length))).toBeLessThanOrEqual(MAX_DATAGRAM_BYTES);
    for (const x of datagrams.keys()) {
      for (const y of datagrams.keys()) {
        const [restored, ...more] = assemble(datagrams.filter((_, i) => i !== x && i !== y).reverse());
        expect([Buffer.compare(restored, frame), more]).toEqual([0, []]);
      }
    }
    expect(assemble(datagrams.slice(3))).toEqual([]);
  },
);

test('the largest frame is restored, and interleaved or repeated pieces give each frame once', () => {
  const [large, small] = [frameOf(MAX_PIECED_BYTES), frameOf(3000)];
  const datagrams = split(1, large).filter((_, i) => i !== 3 && i !== 249);
  datagrams.splice(100, 0, ...split(2, small), ...split(2, small));
  expect(assemble(datagrams).map((frame, i) => Buffer.compare(frame, [small, large][i]))).toEqual([0, 0]);
});

test('any bytes give a frame, nothing, or a FormatError', () => {
  const assembler = new Assembler(4000);
  const valid = split(1, frameOf(3000));
  const mutated = fc.tuple(fc.nat(4), fc.nat(8), fc.nat(255)).map(([i, at, byte]) => valid[i].with(at, byte));
  const property = fc.property(fc.oneof(fc.uint8Array(), mutated), (bytes) => {
    for (const read of [(input) => assembler.take(input), readOffer, readAccept]) {
      try {
        read(bytes);
      } catch (error) {
        expect(error).toBeInstanceOf(FormatError);
      }
    }
  });
  fc.assert(property, { seed: 5, numRuns: 1000 });
  expect(() => new Assembler(2999).take(valid[0])).toThrow(/3000 bytes, expected 1 to 2999/);
});

const END = { ufrag: 'abcd', password: 'p'.repeat(22), fingerprint: frameOf(32) };

test('signals survive the wire, and text that would add a line to a description is refused', () => {
  const accept = {
    ...END,
    address: '::1',
    port: 9,
    relay: { url: 'turn:localhost:3478', username: '1', credential: 'c=' },
  };
  expect(readOffer(writeOffer(END))).toEqual(END);
  expect(readAccept(writeAccept(accept))).toEqual(accept);
  expect(endpointOf(descriptionOf(accept))).toEqual(END);
  expect(() => readOffer(writeOffer({ ...END, ufrag: 'abcd\r\na=candidate' }))).toThrow(/ICE user name/);
  expect(() =>
    readAccept(writeAccept({ ...accept, relay: { ...accept.relay, url: 'stun:localhost' } })),
  ).toThrow(/TURN/);
});
