/** The wasm module alone. coordinator/test/pir checks that real answers decode to the right rows. */

import { randomBytes } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { PIR_SCHEMES, type PirScheme, pirSizes, TABLE_LIMITS } from '@sotto/shared/pir';
import { describe, expect, it, vi } from 'vitest';
import { loadPir } from '../src/index.ts';
import { Runtime } from '../src/runtime.ts';

const WASM = new URL('../dist/sotto.wasm', import.meta.url);
const KEY_BYTES = pirSizes('matrix', { rows: 1, width: 1 }).keyBytes;

const pir = await loadPir();
// SEAL's set-up draws random bytes too, which would upset the tests that rig the generator.
for (const scheme of PIR_SCHEMES) pir.draft(scheme, 1).dispose();

it("draws every secret from the platform's generator, and never the same one", async () => {
  const random = vi.spyOn(crypto, 'getRandomValues');
  const keys = [pir, pir, await loadPir(), await loadPir()].map((instance) => {
    random.mockClear();
    const draft = instance.draft('matrix', 1);
    draft.dispose();
    expect(random).toHaveBeenCalled();
    return new Int32Array(draft.key.buffer);
  });
  random.mockRestore();
  // Keys under one secret would differ only by noise, which is a few units in a word.
  for (const [index, key] of keys.entries()) {
    for (const other of keys.slice(0, index)) {
      expect(
        key.filter((word, at) => Math.abs((word - (other[at] as number)) | 0) < 256).length,
      ).toBeLessThan(8);
    }
  }
});

/** A query for which the platform's generator gave a fixed secret and seed, and noise from `noiseSeed`. */
function riggedQuery(
  scheme: PirScheme,
  row: number,
  noiseSeed: number,
): { key: Uint8Array; selector: Uint8Array } {
  // SEAL seeds the secret first, with 64 bytes. FastPIR then draws the 32 of its masks' seed.
  const fixed = scheme === 'matrix' ? 64 : 96;
  let drawn = 0;
  const random = vi.spyOn(crypto, 'getRandomValues').mockImplementation((view) => {
    const bytes = view as Uint8Array;
    for (let at = 0; at < bytes.length; at++, drawn++)
      bytes[at] = drawn < fixed ? 1 : noiseSeed + (drawn >> 6);
    return view;
  });
  const draft = pir.draft(scheme, 9);
  const query = draft.aim(row, 6000);
  query.dispose();
  random.mockRestore();
  return { key: draft.key, selector: query.selector };
}

function wordsOfRiggedQuery(row: number, noiseSeed: number): { key: Int32Array; selector: Int32Array } {
  const { key, selector } = riggedQuery('matrix', row, noiseSeed);
  return { key: new Int32Array(key.buffer), selector: new Int32Array(selector.buffer) };
}

it('adds noise of the right size to both the key and the selector', () => {
  const [first, second] = [wordsOfRiggedQuery(0, 0), wordsOfRiggedQuery(0, 100)];
  for (const part of ['key', 'selector'] as const) {
    const gaps = first[part].map((word, at) => Math.abs((word - (second[part][at] as number)) | 0));
    // Two samples with a deviation of 3.24 are 3.65 apart on average, and a word's unit is 32 of theirs.
    const meanGap = (32 * gaps.reduce((sum, gap) => sum + gap)) / gaps.length;
    expect(meanGap).toBeGreaterThan(3.2);
    expect(meanGap).toBeLessThan(4.1);
  }
});

it('lets the row change nothing but its own word of the selector', () => {
  const [first, second] = [wordsOfRiggedQuery(7, 0), wordsOfRiggedQuery(4096, 0)];
  expect(first.key).toEqual(second.key);
  const differing = [...first.selector.keys()].filter((at) => first.selector[at] !== second.selector[at]);
  expect(differing).toEqual([7, 4096]);
});

it("adds noise of the right size to FastPIR's selector", () => {
  const [first, second] = [0, 100].map((noiseSeed) => {
    const { selector } = riggedQuery('fastpir', 0, noiseSeed);
    const view = new DataView(selector.buffer);
    // Every second word of 52 bits starts on a byte.
    return Array.from({ length: selector.length / 13 }, (_, at) => view.getInt32(13 * at, true));
  }) as [number[], number[]];
  // As above, but a word's unit is 4.
  const meanGap =
    (4 * first.reduce((sum, word, at) => sum + Math.abs(word - (second[at] as number)), 0)) / first.length;
  expect(meanGap).toBeGreaterThan(3.2);
  expect(meanGap).toBeLessThan(4.1);
});

it("lets the row change nothing but its own block of FastPIR's selector", () => {
  const [first, second] = [riggedQuery('fastpir', 7, 0), riggedQuery('fastpir', 4096, 0)];
  expect(first.key).toEqual(second.key);
  const blockBytes = first.selector.length / 3;
  const differing = [...first.selector.keys()].filter((at) => first.selector[at] !== second.selector[at]);
  expect(new Set(differing.map((at) => Math.floor(at / blockBytes)))).toEqual(new Set([0, 2]));
});

it('lets a draft be aimed only once', () => {
  const draft = pir.draft('matrix', 4);
  const query = draft.aim(0, 2);
  expect(() => draft.aim(1, 2)).toThrow(/aimed already/);
  // The secret has moved, so disposing of the draft leaves the query whole.
  draft.dispose();
  expect(query.decode(new Uint8Array(4096), new Uint8Array(8))).toEqual(new Uint8Array(4));
  query.dispose();
  query.dispose();
  expect(() => query.decode(new Uint8Array(4096), new Uint8Array(8))).toThrow(/disposed/);

  const unused = pir.draft('matrix', 4);
  unused.dispose();
  expect(() => unused.aim(0, 2)).toThrow(/disposed/);
});

it('names what is wrong with its arguments', () => {
  expect(() => pir.draft('other' as PirScheme, 1)).toThrow(/Unknown PIR scheme "other"/);
  expect(() => pir.draft('matrix', 0)).toThrow(/width .* not 0/);
  const draft = pir.draft('matrix', 2);
  for (const row of [-1, 4, 0.5, Number.NaN]) expect(() => draft.aim(row, 4)).toThrow(/from 0 to 3$/);
  expect(() => draft.aim(0, TABLE_LIMITS.matrix.rows + 1)).toThrow(/rows .* not 4194305/);
  const query = draft.aim(0, 4);
  expect(() => query.decode(new Uint8Array(1), new Uint8Array(4))).toThrow(/common part must be 4096/);
  expect(() => query.decode(new Uint8Array(4096), new Uint8Array(5))).toThrow(/own part must be 4 bytes/);
  query.dispose();
});

it('loads from bytes or a URL, and says where it looked in vain', async () => {
  for (const source of [await readFile(WASM), WASM]) {
    expect((await loadPir(source)).draft('matrix', 1).key).toHaveLength(KEY_BYTES);
  }
  await expect(loadPir(new URL('missing.wasm', WASM))).rejects.toThrow(/Can't load .*missing\.wasm/);
});

describe.each(PIR_SCHEMES)('%s', (scheme) => {
  it.each([1, 2047, 2048, 2049])('makes queries of the stated size for %i rows', (rows) => {
    const draft = pir.draft(scheme, 256);
    const query = draft.aim(rows - 1, rows);
    const { keyBytes, selectorBytes } = pirSizes(scheme, { rows, width: 256 });
    expect([draft.key.length, query.selector.length]).toEqual([keyBytes, selectorBytes]);
    query.dispose();
  });

  const { keyBytes, selectorBytes, commonBytes, ownBytes } = pirSizes(scheme, { rows: 3000, width: 256 });

  function draftIn(runtime: Runtime): number {
    let secret = 0;
    runtime.call([], keyBytes, (key) => {
      secret = runtime.glue[`_sotto_draft_${scheme}`](key, keyBytes);
      return secret;
    });
    return secret;
  }

  function aimIn(runtime: Runtime, secret: number, row: number): Uint8Array {
    return runtime.call([], selectorBytes, (out) => runtime.glue._sotto_aim(secret, row, out, selectorBytes));
  }

  it('refuses a second selector in the C++ too', async () => {
    const runtime = await Runtime.load();
    const secret = draftIn(runtime);
    aimIn(runtime, secret, 0);
    expect(() => aimIn(runtime, secret, 0)).toThrow(/made a selector already/);
  });

  it('leaves nothing that depends on a secret in memory once it is erased', async () => {
    /** The memory of a new instance after one whole query. */
    async function memoryAfterQuery(row: number): Promise<Uint8Array> {
      const runtime = await Runtime.load();
      const { glue } = runtime;
      const secret = draftIn(runtime);
      aimIn(runtime, secret, row);
      runtime.call([randomBytes(commonBytes), randomBytes(ownBytes)], 256, (out, common, own) =>
        glue._sotto_decode(secret, common, commonBytes, own, ownBytes, out, 256),
      );
      glue._sotto_erase(secret);
      return glue.HEAPU8;
    }
    const [first, second] = [await memoryAfterQuery(5), await memoryAfterQuery(2999)];
    const differing: number[] = [];
    for (const [address, byte] of first.entries()) if (byte !== second[address]) differing.push(address);
    expect(differing).toEqual([]);
  });

  it.each([1, 256, 513, 9217])('decodes any bytes of the right lengths to %i bytes', (width) => {
    const query = pir.draft(scheme, width).aim(0, 1);
    const sizes = pirSizes(scheme, { rows: 1, width });
    for (const make of [randomBytes, Buffer.alloc, (size: number): Buffer => Buffer.alloc(size, 255)]) {
      expect(query.decode(make(sizes.commonBytes), make(sizes.ownBytes))).toHaveLength(width);
    }
    query.dispose();
  });

  // A row of 9 bytes needs one Galois key, so it reaches all of FastPIR's code at the least cost.
  const width = scheme === 'matrix' ? 256 : 9;

  it('does not grow its heap over 10,000 queries', { timeout: 600_000, tags: ['long'] }, async () => {
    const fresh = await loadPir();
    const sizes = pirSizes(scheme, { rows: 64, width });
    const [common, own] = [randomBytes(sizes.commonBytes), randomBytes(sizes.ownBytes)];
    const cycle = (row: number): void => {
      const query = fresh.draft(scheme, width).aim(row % 64, 64);
      query.decode(common, own);
      query.dispose();
    };
    cycle(0);
    const before = fresh.heapBytes();
    for (let row = 0; row < 10_000; row++) cycle(row);
    expect(fresh.heapBytes()).toBe(before);
  });
});
