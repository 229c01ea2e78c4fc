/** The two ways to look values up in the server's filter. What either sends is the same whatever it finds. */
import { ByteReader, expectLength, FormatError, randomBytes } from '../bytes.ts';
import type { Pir } from '../pir.ts';
import { readSizes } from '../reads/layout.ts';
import { PrivateRead } from '../reads/private-read.ts';
import { applyChanges } from './changes.ts';
import type { Connection } from './connection.ts';
import { blockHolds, blockOf, CuckooFilter, type Entry, entryOf, readStash } from './filter.ts';
import type { Terms } from './frames.ts';
import type { FilterCopy } from './memory.ts';
import { blockShape, LEAST_BATCH, privateReadBytes } from './plan.ts';
import { VALUE_BYTES } from './prf.ts';
import type { CheckProgress } from './view.ts';

type Asker = Pick<Connection, 'ask'>;
type Report = (progress: CheckProgress) => void;

/** Fetches the filter, or changes `held` into it. */
export async function fetchFilter(
  connection: Asker,
  epoch: number,
  held: FilterCopy | undefined,
  report: Report,
): Promise<FilterCopy> {
  const reply = await connection.ask({ type: 'fetch' }, ['filter', 'changes'], (progress) =>
    report({ step: 'comparing', ...progress }),
  );
  if (reply.type === 'filter') {
    const filter = CuckooFilter.decode(reply.filter);
    return { epoch, digest: reply.digest, buckets: filter.buckets, filter };
  }
  if (held?.epoch !== epoch) throw new FormatError('an update came for a filter that is not here');
  applyChanges(held.filter, reply.changes);
  return { ...held, digest: reply.digest };
}

/**
 * Reads each value's block privately, in `reads` queries. Random values stand in for the missing. It hangs up before it
 * looks at them, or the time until its next query could show a match.
 */
export async function readBlocks(
  connection: Pick<Connection, 'ask' | 'close'>,
  pir: Pir,
  { scheme, buckets }: Pick<Terms, 'scheme' | 'buckets'>,
  { values, reads }: { values: readonly (Uint8Array | undefined)[]; reads: number },
  report: Report,
): Promise<boolean[]> {
  const shape = blockShape(scheme, buckets);
  const bytes = privateReadBytes(scheme, buckets);
  const fetched: { entry: Entry; block: Uint8Array; stash: readonly Entry[] }[] = [];
  for (let done = 0; done < reads; done++) {
    report({ step: 'comparing', done: done * bytes, total: reads * bytes });
    const entries = Array.from({ length: LEAST_BATCH }, (_, index) => {
      const cover = randomBytes(VALUE_BYTES);
      return entryOf(values[done * LEAST_BATCH + index] ?? cover);
    });
    const wanted = entries.map((entry) => blockOf(entry, buckets));
    const read = new PrivateRead(pir, shape, wanted);
    try {
      const input = new ByteReader(
        (await connection.ask({ type: 'read', query: read.query }, ['blocks'])).body,
      );
      const [stash, answer] = [readStash(input), input.rest()];
      expectLength('an answer', answer, readSizes(shape).answerBytes);
      const blocks = read.decode(answer);
      for (const entry of entries)
        fetched.push({ entry, block: blocks.get(blockOf(entry, buckets)) as Uint8Array, stash });
    } finally {
      read.dispose();
    }
  }
  connection.close();
  report({ step: 'comparing', done: reads * bytes, total: reads * bytes });
  return fetched
    .slice(0, values.length)
    .map(({ entry, block, stash }) => blockHolds(block, stash, entry, buckets));
}
