/** The private-read route of contact discovery, on a filter too large to download: 2^26 random tags, and a few real ones. */
import { randomFillSync } from 'node:crypto';
import { Shelf } from '@sotto/coordinator/discovery/shelf';
import { pack, randomBytes, u16, u32 } from '@sotto/shared/bytes';
import { readBlocks } from '@sotto/shared/discovery/compare';
import type { Connection } from '@sotto/shared/discovery/connection';
import { bucketsFor, CuckooFilter, entryOf } from '@sotto/shared/discovery/filter';
import { readsFor } from '@sotto/shared/discovery/plan';
import { VALUE_BYTES } from '@sotto/shared/discovery/prf';
import { loadPir } from '@sotto/wasm';
import type { Figure } from './report.ts';

const ENTRIES = 2 ** 26;
const MIB = 2 ** 20;

function syntheticFilter(): CuckooFilter {
  const buckets = bucketsFor(ENTRIES);
  const head = pack([u32(buckets), u16(0)]);
  const bytes = randomFillSync(new Uint8Array(head.length + buckets / 4 + 4 * ENTRIES));
  bytes.set(head);
  // Two tags in every bucket.
  return CuckooFilter.decode(bytes.fill(0b10101010, head.length, head.length + buckets / 4));
}

export async function privateReads(): Promise<{ missed: number; figures: Figure[] }> {
  const [pir, filter] = [await loadPir(), syntheticFilter()];
  const values = Array.from({ length: 1024 }, () => randomBytes(VALUE_BYTES));
  const listed = (index: number): boolean => index % 2 === 0;
  for (const value of values.filter((_, index) => listed(index))) filter.add(entryOf(value));
  const terms = { scheme: 'matrix', buckets: filter.buckets, fetchBytes: filter.encodedBytes } as const;
  const shelf = new Shelf({ scheme: terms.scheme, threads: 1, memoryMib: 2048, now: Date.now });
  let missed = 0;

  async function check(count: number): Promise<{ mib: number; seconds: number }> {
    const reads = readsFor(count, terms);
    if (reads === undefined) throw new Error(`The planner would download the filter for ${count} contacts`);
    let bytes = 0;
    const ask = async ({ query }: { query: Uint8Array }): Promise<{ body: Uint8Array }> => {
      const body = await shelf.read({ digest: 0, filter }, query);
      bytes += query.length + body.length;
      return { body };
    };
    const startMs = performance.now();
    const wanted = { values: values.slice(0, count), reads };
    const found = await readBlocks(
      { ask, close: () => undefined } as unknown as Connection,
      pir,
      terms,
      wanted,
      () => undefined,
    );
    if (found.some((is, index) => is && !listed(index))) throw new Error('A private read gave a false match');
    missed += found.filter((is, index) => !is && listed(index)).length;
    return { mib: bytes / MIB, seconds: (performance.now() - startMs) / 1000 };
  }

  try {
    const [first, few, many] = [await check(16), await check(16), await check(1024)];
    const figures = [
      {
        name: 'downloadMib2p26',
        value: filter.encodedBytes / MIB,
        meaning: 'The whole filter of 2^26 entries',
      },
      { name: 'pirMib16', value: few.mib, meaning: 'Reading it privately for 16 contacts, up plus down' },
      {
        name: 'pirSeconds16',
        value: few.seconds,
        meaning: 'Client in Node and one thread of the server, in turn',
      },
      { name: 'pirMib1024', value: many.mib, meaning: 'The same for 1,024' },
      { name: 'pirSeconds1024', value: many.seconds, meaning: 'The same for 1,024' },
      {
        name: 'pirPrepareSeconds',
        value: first.seconds - few.seconds,
        meaning: 'Once for each version of it',
      },
    ];
    return { missed, figures };
  } finally {
    await shelf.close();
  }
}
