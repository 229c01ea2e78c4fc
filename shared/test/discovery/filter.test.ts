/** The cuckoo filter against a plain list, and the sizes that a check shows. */
import { expect, test } from 'vitest';
import { ByteReader, FormatError, pack, u16, u32 } from '../../src/bytes.ts';
import { applyChanges, CHANGE_BYTES, encodeChange, MAX_CHANGES } from '../../src/discovery/changes.ts';
import {
  BLOCK_BYTES,
  blockHolds,
  blockOf,
  bucketsFor,
  CuckooFilter,
  MAX_STASHED,
  readStash,
} from '../../src/discovery/filter.ts';
import { MAX_REMEMBERED, Values } from '../../src/discovery/memory.ts';
import { batchesFor, paddedSize, readsFor } from '../../src/discovery/plan.ts';
import { scatter } from '../../src/scatter.ts';

const entries = (count, from = 0) =>
  Array.from({ length: count }, (_, i) => ({
    tag: scatter(2 * (from + i) + 1),
    place: scatter(2 * (from + i) + 2),
  }));

function filled(list, buckets = bucketsFor(list.length)) {
  const filter = new CuckooFilter(buckets, true);
  for (const entry of list) filter.add(entry);
  return filter;
}

function resized(filter, buckets) {
  const other = new CuckooFilter(buckets, true);
  for (let block = 0; block < 32; block++) filter.copyInto(other, block, block + 1);
  return other;
}

const holding = (filter, list) => list.filter((entry) => filter.has(entry)).length;

test('a full filter holds all that was added and nothing else, in every form and size', () => {
  const [members, others] = [entries(41_779), entries(40_000, 50_000)];
  const filter = filled(members);
  expect([filter.buckets, bucketsFor(41_780)]).toEqual([16_384, 32_768]);
  const bytes = filter.encode();
  expect(bytes.length).toBe(6 + 4096 + 4 * members.length);
  const doubled = resized(filter, 32_768);
  for (const form of [filter, CuckooFilter.decode(bytes), doubled, resized(doubled, 16_384)])
    expect([form.count, holding(form, members), holding(form, others)]).toEqual([41_779, 41_779, 0]);

  const blocks = filter.blocks();
  const has = (entry) => blockHolds(blocks.subarray(blockOf(entry, 16_384) * BLOCK_BYTES), [], entry, 16_384);
  expect([holding({ has }, members), holding({ has }, others)]).toEqual([41_779, 0]);
});

test('a copy follows additions and deletions', () => {
  const all = entries(3000);
  const copy = CuckooFilter.decode(filled(all.slice(0, 2000), 1024).encode());
  const changes = all
    .slice(0, 1000)
    .flatMap((entry, i) => [encodeChange(entry, false, 1024), encodeChange(all[2000 + i], true, 1024)]);
  applyChanges(copy, pack(changes));
  expect([holding(copy, all.slice(0, 1000)), holding(copy, all.slice(1000)), copy.count]).toEqual([
    0, 2000, 2000,
  ]);
  expect(() => applyChanges(copy, changes[0])).toThrow('removes what the filter lacks');
  expect(() => applyChanges(copy, new Uint8Array((MAX_CHANGES + 1) * CHANGE_BYTES))).toThrow(
    'an update has 524296',
  );
});

test('entries that share a tag and buckets overflow into the stash, and are deleted one by one', () => {
  const twins = Array.from({ length: 9 }, (_, i) => ({ tag: 7, place: 5 + 1024 * i }));
  const filter = filled(twins, 1024);
  const stash = readStash(new ByteReader(filter.encodeStash()));
  expect(stash).toHaveLength(3);
  expect(blockHolds(new Uint8Array(BLOCK_BYTES), stash, twins[0], 1024)).toBe(true);
  const copy = CuckooFilter.decode(filter.encode());
  for (const twin of twins.slice(1)) expect([filter.delete(twin), copy.delete(twin)]).toEqual([true, true]);
  expect(twins.map((twin) => resized(filter, 16_384).has(twin))).toEqual([true, ...Array(8).fill(false)]);
  expect([copy.has(twins[0]), copy.count]).toEqual([true, 1]);
  expect(() => filled(entries(48 + MAX_STASHED + 1), 16)).toThrow('the filter is full');
});

test('what is not a filter is refused before room is made for it', () => {
  const good = filled(entries(20)).encode();
  const heads = [
    pack([u32(2 ** 25), u16(0)]),
    pack([u32(24), good.subarray(4)]),
    pack([u32(16), u16(MAX_STASHED + 1)]),
  ];
  for (const bad of [good.subarray(0, -1), pack([good, u32(1)]), ...heads])
    expect(() => CuckooFilter.decode(bad)).toThrow(FormatError);
});

test('sizes follow from padded counts, whatever quota the server names', () => {
  expect([0, 1, 16, 17, 257, 1024, 1025].map(paddedSize)).toEqual([0, 16, 16, 64, 1024, 1024, 2048]);
  for (const left of [0, 15, 300, 500, 1023, 9999])
    expect(batchesFor(257, left, 'voprf')).toEqual(batchesFor(1024, left, 'voprf'));
  expect(batchesFor(2000, 1100, 'voprf')).toEqual([1024, 64]);

  const large = { scheme: 'matrix', buckets: 2 ** 25, fetchBytes: 2 ** 28 };
  expect([1, 257, 1024, 1025].map((count) => readsFor(count, large))).toEqual([1, 64, 64, undefined]);
  expect(readsFor(1, { ...large, fetchBytes: 800 })).toBeUndefined();
  expect(readsFor(1, { ...large, buckets: 512 })).toBeUndefined();
  expect(readsFor(1, { scheme: 'fastpir', buckets: 2 ** 22, fetchBytes: 2 ** 25 })).toBe(1);
  expect(readsFor(1, { ...large, scheme: 'fastpir' })).toBeUndefined();
});

test('a device remembers the values that it has used last', () => {
  const values = new Values();
  values.pin({ epoch: 1, suite: 'lowmc', publicKey: new Uint8Array() });
  const name = (i) => i.toString(16).padStart(32, '0');
  for (const i of [...Array(MAX_REMEMBERED + 1).keys(), 0]) values.set(name(i), new Uint8Array(32));
  const kept = Values.decode(values.encode());
  expect([0, 1, 2].map((i) => kept.get(name(i))?.length)).toEqual([32, undefined, 32]);
});
