/** What is FastPIR's own: its noise margin, and that its bytes can't be told from random ones. */

import { randomBytes } from 'node:crypto';
import { MAX_TABLE_WIDTH, pirSizes, TABLE_LIMITS } from '@sotto/shared/pir';
import { expect, it } from 'vitest';
import { Lookup, randomRows, startPool } from './fixtures.ts';

const DEGREE = 4096;
const SALT_BYTES = 8;
const BAND_BYTES = (DEGREE * (24 + 28)) / 8;
/** The most noise that decoding bears, q / 2t, in units of an answer's 24-bit words. */
const TOLERANCE = 2 ** 24 / (2 * 270_337);

/** An answer with `share` of the tolerance added to the noise of every coefficient. */
function noisier(own: Uint8Array, share: number): Uint8Array {
  const bytes = Buffer.from(own);
  for (let band = SALT_BYTES; band < bytes.length; band += BAND_BYTES) {
    for (let at = band; at < band + 3 * DEGREE; at += 3) {
      bytes.writeUIntLE((bytes.readUIntLE(at, 3) + Math.round(share * TOLERANCE)) & 0xff_ffff, at, 3);
    }
  }
  return bytes;
}

// Noise grows with the number of plaintexts in a band, so these are the worst shapes. Columns that are all
// alike would be the worst bytes, by a factor of up to 45, if the worker did not pad them.
const { rows: mostRows, bytes: mostBytes } = TABLE_LIMITS.fastpir;
it.each([
  [mostRows, mostBytes / mostRows],
  [16_385, Math.floor(mostBytes / 16_385)],
  [Math.floor(mostBytes / 9361), 9361],
  [mostBytes / MAX_TABLE_WIDTH, MAX_TABLE_WIDTH],
])(
  'uses under half of its noise tolerance on %i rows of %i equal bytes',
  { timeout: 120_000 },
  async (rows, width) => {
    const table = (await startPool()).pool.table('fastpir', width);
    const bytes = new Uint8Array(rows * width);
    for (const [row, byte] of randomBytes(rows).entries())
      bytes.fill(byte & 1 ? 0xff : 0x55, row * width, (row + 1) * width);
    await table.publish(1, bytes);
    const lookup = new Lookup(rows - 1, rows, width, 'fastpir');
    const { common, own } = await table.readOnce(lookup.encrypted);
    for (const share of [-0.5, 0, 0.5]) {
      expect(lookup.decode({ common, own: noisier(own, share) })).toEqual(lookup.rowOf(bytes));
    }
    expect(lookup.decode({ common, own: noisier(own, 1) })).not.toEqual(lookup.rowOf(bytes));
  },
);

it('refuses a table past its own limit, which is lower than that of matrix PIR', async () => {
  const table = (await startPool()).pool.table('fastpir', 256);
  expect(() => table.publish(1, new Uint8Array(mostBytes + 256))).toThrow(/size in bytes .* to 134217728/);
});

it('reads rows from all over a block', async () => {
  const table = (await startPool()).pool.table('fastpir', 13);
  const bytes = randomRows(4100, 13);
  await table.publish(1, bytes);
  for (const row of [0, 1, 2, 682, 1023, 1024, 1365, 2045, 2046, 2047, 2048, 4095, 4096, 4099]) {
    const lookup = new Lookup(row, 4100, 13, 'fastpir');
    expect(lookup.decode(await table.readOnce(lookup.encrypted))).toEqual(lookup.rowOf(bytes));
  }
});

it('answers any bytes of the right length', async () => {
  const table = (await startPool()).pool.table('fastpir', 40);
  const { keyBytes, selectorBytes, ownBytes } = pirSizes('fastpir', { rows: 3000, width: 40 });
  await table.publish(1, randomRows(3000, 40));
  for (const make of [randomBytes, Buffer.alloc, (size: number): Buffer => Buffer.alloc(size, 255)]) {
    const { own } = await table.readOnce({ rows: 3000, key: make(keyBytes), selector: make(selectorBytes) });
    expect(own).toHaveLength(ownBytes);
  }
});

/** How many deviations from fair the least fair bit is, of records that are `period` bytes long. */
function worstBias(bytes: Uint8Array, period: number): number {
  const records = bytes.length / period;
  const biases = Array.from({ length: 8 * period }, (_, bit) => {
    let ones = 0;
    for (let at = bit >> 3; at < bytes.length; at += period) ones += ((bytes[at] as number) >> (bit & 7)) & 1;
    return Math.abs(2 * ones - records) / Math.sqrt(records);
  });
  return Math.max(...biases);
}

it('has no biased bit in a key, a selector, or the answer from a table of zeros', async () => {
  const table = (await startPool()).pool.table('fastpir', 288);
  await table.publish(1, new Uint8Array(288));
  const { encrypted } = new Lookup(0, 20_000, 288, 'fastpir');
  const { own } = await table.readOnce(encrypted);
  const mask = SALT_BYTES + 3 * DEGREE;
  expect(worstBias(encrypted.key.subarray(32), 11)).toBeLessThan(6.5);
  expect(worstBias(encrypted.selector, 13)).toBeLessThan(6.5);
  expect(worstBias(own.subarray(SALT_BYTES, mask), 3)).toBeLessThan(6.5);
  expect(worstBias(own.subarray(mask), 7)).toBeLessThan(6.5);
});
