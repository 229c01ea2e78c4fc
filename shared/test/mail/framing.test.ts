/** OpenPGP messages that are cut into very many packets or pieces, at each layer that can hold them. */
import { deflateRawSync } from 'node:zlib';
import fc from 'fast-check';
import * as openpgp from 'openpgp';
import { describe, expect, test } from 'vitest';
import { pack, u8, u16, u32 } from '../../src/bytes.ts';
import { framingOf } from '../../src/mail/pgp/framing.ts';
import { generateMailKey, readPublicKeys } from '../../src/mail/pgp/keys.ts';
import { MAX_OVERHEAD_BYTES, MAX_PACKETS, MAX_PIECES } from '../../src/mail/pgp/limits.ts';
import { detachedClaim, unpack } from '../../src/mail/pgp/packets.ts';

const ana = await generateMailKey({ name: '', address: 'ana@example.org' });
const key = await openpgp.readPrivateKey({ armoredKey: ana.privateKey });
const { literalData, compressedData, marker, padding } = openpgp.enums.packet;

const packet = (tag: number, body: Uint8Array) => pack([u8(0xc0 | tag), u8(255), u32(body.length), body]);
const repeated = (bytes: Uint8Array, count: number) => Buffer.alloc(count * bytes.length, bytes);
const LITERAL = packet(literalData, Buffer.from('b\0\0\0\0\0Hi'));
const markers = (count: number) => repeated(Uint8Array.of(0xc0 | marker, 0), count);
/** Content whose bytes are all `b`, in pieces of one byte after the first. */
const inPieces = (count: number) =>
  pack([
    u8(0xc0 | literalData),
    u8(0xe9),
    repeated(Uint8Array.of(0x62), 512),
    repeated(Uint8Array.of(0xe0, 0x62), count - 2),
    u8(0),
  ]);

const compressed = (bytes: Uint8Array) => packet(compressedData, pack([u8(1), deflateRawSync(bytes)]));

async function encrypted(bytes: Uint8Array, options = {}) {
  const message = await openpgp.createMessage({ text: '' });
  message.packets.write = () => bytes;
  return openpgp.encrypt({ message, encryptionKeys: key, format: 'binary', ...options });
}

const AEAD = { sessionKey: { data: new Uint8Array(32), algorithm: 'aes256', aeadAlgorithm: 'gcm' } };

describe.each([
  ['in the clear', async (bytes) => bytes],
  ['compressed', async (bytes) => compressed(bytes)],
  ['encrypted', encrypted],
  ['encrypted with AEAD', (bytes) => encrypted(bytes, AEAD)],
  ['compressed and encrypted', (bytes) => encrypted(compressed(bytes))],
])('%s', (_, wrap) => {
  const open = async (...parts) => unpack(await wrap(pack(parts)), [ana.privateKey]);

  test('as many packets as may be are read, with any amount of padding', async () => {
    const { content } = await open(
      markers(MAX_PACKETS - 2),
      LITERAL,
      packet(padding, new Uint8Array(MAX_OVERHEAD_BYTES)),
    );
    expect(Buffer.from(content).toString()).toBe('Hi');
  });

  test.each([
    ['packets', () => [markers(MAX_PACKETS), LITERAL]],
    ['packets after the content', () => [LITERAL, markers(MAX_PACKETS)]],
    ['pieces', () => [inPieces(MAX_PIECES + 1)]],
    ['bytes beside the content', () => [packet(marker, new Uint8Array(MAX_OVERHEAD_BYTES)), LITERAL]],
  ])('too many %s are refused', async (_what, parts) => {
    await expect(open(...parts())).rejects.toThrow('more OpenPGP packets than Sotto takes');
  });
});

test('AEAD chunks count as pieces', async () => {
  const binaryMessage = await openpgp.encrypt({
    message: await openpgp.createMessage({ text: 'Hi' }),
    encryptionKeys: key,
    ...AEAD,
    config: { aeadChunkSizeByte: 0 },
    format: 'binary',
  });
  expect((await unpack(binaryMessage, [ana.privateKey])).content).toHaveLength(2);
  const { packets } = await openpgp.readMessage({ binaryMessage });
  packets[1].encrypted = new Uint8Array(64 * MAX_PIECES);
  await expect(unpack(packets.write(), [ana.privateKey])).rejects.toThrow('more OpenPGP packets');
});

test('of millions of packets, only so many are looked at', () => {
  expect(framingOf(markers(12_000_000)).packets).toBe(MAX_PIECES + 1);
  expect(framingOf(inPieces(12_000_000)).pieces).toBe(MAX_PIECES + 1);
});

test('a detached signature has the same bounds, and a file of keys only that on pieces', async () => {
  const message = await openpgp.createMessage({ text: 'Hi' });
  const signature = await openpgp.sign({ message, signingKeys: key, detached: true, format: 'binary' });
  const signaturesAfter = async (count) =>
    (await detachedClaim([], pack([markers(count), signature]))).signatures;
  expect(await signaturesAfter(MAX_PACKETS - 1)).toHaveLength(1);
  expect(await signaturesAfter(MAX_PACKETS)).toBe('unreadable');
  const keysBefore = (count) => readPublicKeys(pack([key.toPublic().write(), markers(count)]));
  expect(await keysBefore(MAX_PACKETS)).toMatchObject([{ fingerprint: ana.fingerprint }]);
  await expect(keysBefore(MAX_PIECES)).rejects.toThrow('Sotto can’t read');
});

test('packets end where the library ends them, in every form of length', async () => {
  const forms = [
    (body) => [u8(0xa8), u8(body.length % 256), body.subarray(0, body.length % 256)],
    (body) => [u8(0xa9), u16(body.length), body],
    (body) => [u8(0xaa), u32(body.length), body],
    (body) => [u8(0xca), body.length < 192 ? u8(body.length) : u16(body.length - 192 + 192 * 256), body],
    (body) => [packet(marker, body)],
  ];
  const filler = fc.tuple(fc.constantFrom(...forms), fc.nat(255), fc.oneof(fc.nat(200), fc.nat(8383)));
  const property = fc.asyncProperty(
    fc.array(filler),
    fc.integer({ min: 1, max: 9 }),
    async (fillers, pieces) => {
      const before = pack(fillers.flatMap(([form, byte, length]) => form(new Uint8Array(length).fill(byte))));
      // The first kind of content has no length, and runs to the end.
      const bytes = pack([
        before,
        pieces === 1 ? pack([u8(0xaf), Buffer.from('b\0\0\0\0\0'), markers(9)]) : inPieces(pieces),
      ]);
      expect((await unpack(bytes, [])).content).toHaveLength(pieces === 1 ? 18 : 512 - 104 + pieces - 2);
      expect(framingOf(bytes)).toEqual({
        packets: fillers.length + 1,
        pieces: fillers.length + pieces,
        overheadBytes: before.length,
      });
    },
  );
  await fc.assert(property, { seed: 1 });
});
