/** A table of records that clients read privately, one or many at a time, and the bounds on what may wait for it. */

import { checkLength, type PirScheme } from '@sotto/shared/pir';
import { type Layout, layoutOf, type ReadShape } from '@sotto/shared/reads/layout';
import type { PrivateTable } from '../pir/private-table.ts';
import { Publication } from './publication.ts';

export const MAX_WAITING_QUERIES = 16_384;
/** Counts the queries and their answers. */
export const MAX_WAITING_MIB = 512;
/** A publication stays in memory for as long as a query waits for it. */
export const MAX_PUBLICATIONS_IN_USE = 4;

const tablesAlike = (a: Layout, b: Layout): boolean =>
  a.scheme === b.scheme && a.table.width === b.table.width;

export class RecordTable {
  #latest: Publication | undefined;
  /** How many queries wait for each publication that has any. */
  readonly #inUse = new Map<Publication, number>();
  /** Tables that suit the latest publication. Using them again saves a worker from faulting in fresh memory. */
  readonly #spare: PrivateTable[] = [];
  readonly #spareMemory: Uint8Array[] = [];
  #version = 0;
  #waitingQueries = 0;
  #waitingBytes = 0;
  #closed = false;

  constructor(private readonly tables: (scheme: PirScheme, width: number) => PrivateTable) {}

  /**
   * Takes over `records`, and never changes them. No worker does anything until a query comes. Throws a
   * RangeError for a shape past the limits or the wrong number of bytes, and the last publication then stands.
   */
  publish(shape: ReadShape, records: Uint8Array): void {
    const layout = layoutOf(shape);
    checkLength(`A table of ${shape.records} records`, records, shape.records * shape.recordBytes);
    if (this.#closed) return;
    const last = this.#latest;
    this.#latest = new Publication(layout, records, (rows) => this.#tableOf(layout, rows), this.#spareMemory);
    if (!last) return;
    this.#keepSpare(tablesAlike(layout, last.layout) ? layout.buckets : 0);
    if (!this.#inUse.has(last)) this.#retire(last);
  }

  /**
   * Answers from the publication that is the latest now, even if another follows meanwhile. `query` must not
   * change until then. Rejects if its length is wrong, nothing is published, or too much is waiting.
   */
  async answer(query: Uint8Array): Promise<Uint8Array> {
    const publication = this.#latest;
    if (this.#closed) throw new Error('The table is closed');
    if (!publication) throw new Error('Nothing has been published in this table yet');
    const { queryBytes, answerBytes } = publication.layout;
    checkLength('The query', query, queryBytes);
    this.#checkRoom(publication, queryBytes + answerBytes);
    this.#count(publication, 1);
    try {
      return await publication.answer(query);
    } finally {
      this.#count(publication, -1);
    }
  }

  /** Rejects the queries that wait. */
  close(): void {
    this.#closed = true;
    const last = this.#latest;
    this.#latest = undefined;
    if (last) this.#retire(last);
    for (const publication of this.#inUse.keys()) this.#retire(publication);
    this.#keepSpare(0);
    this.#spareMemory.length = 0;
  }

  #tableOf(layout: Layout, rows: Uint8Array): PrivateTable {
    const spare = this.#latest && tablesAlike(layout, this.#latest.layout) ? this.#spare.shift() : undefined;
    const table = spare ?? this.tables(layout.scheme, layout.table.width);
    void table.publish(++this.#version, rows);
    return table;
  }

  #retire(publication: Publication): void {
    const latest = this.#latest?.layout;
    for (const table of publication.retire()) {
      const useful = latest && tablesAlike(latest, publication.layout) && this.#spare.length < latest.buckets;
      if (useful) this.#spare.push(table);
      else table.close();
    }
  }

  #keepSpare(most: number): void {
    for (const table of this.#spare.splice(most)) table.close();
  }

  #checkRoom(publication: Publication, bytes: number): void {
    if (this.#waitingQueries >= MAX_WAITING_QUERIES) {
      throw new Error(`The table is busy: ${MAX_WAITING_QUERIES} queries are waiting already`);
    }
    if (this.#waitingBytes + bytes > MAX_WAITING_MIB * 2 ** 20) {
      throw new Error(`The table is busy: its waiting queries would pass ${MAX_WAITING_MIB} MiB`);
    }
    if (!this.#inUse.has(publication) && this.#inUse.size >= MAX_PUBLICATIONS_IN_USE) {
      throw new Error(`The table is busy: ${MAX_PUBLICATIONS_IN_USE} older versions are still being read`);
    }
  }

  #count(publication: Publication, change: 1 | -1): void {
    const { queryBytes, answerBytes } = publication.layout;
    this.#waitingQueries += change;
    this.#waitingBytes += change * (queryBytes + answerBytes);
    const queries = (this.#inUse.get(publication) ?? 0) + change;
    if (queries > 0) {
      this.#inUse.set(publication, queries);
      return;
    }
    this.#inUse.delete(publication);
    if (publication !== this.#latest) this.#retire(publication);
  }
}
