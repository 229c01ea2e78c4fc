/** The client's side of one private read of a table of records: a query of fixed size, and its decoding. */

import { ByteReader } from '../bytes.ts';
import { checkLength, type Pir, type Query } from '../pir.ts';
import { type Layout, layoutOf, type ReadShape } from './layout.ts';

function checkWanted({ records, reads }: ReadShape, wanted: readonly number[]): void {
  if (wanted.length > reads) {
    throw new RangeError(`This read can fetch at most ${reads} records, not ${wanted.length}`);
  }
  for (const record of wanted) {
    if (!Number.isInteger(record) || record < 0 || record >= records) {
      throw new RangeError(`A record's number must be from 0 to ${records - 1}`);
    }
  }
}

/** The row of the table that each PIR query asks for, if any. */
function chooseRows(shape: ReadShape, layout: Layout, wanted: readonly number[]): (number | undefined)[] {
  const rows = new Set(wanted.map((record) => Math.floor(record / layout.recordsPerRow)));
  // Cover rows make an idle client place as many as a busy one. They come last, so they displace none.
  const count = Math.min(shape.reads, Math.ceil(shape.records / layout.recordsPerRow));
  for (let cover = 0; rows.size < count; cover++) rows.add(cover);
  const listed = [...rows];
  return layout.code?.place(rows) ?? Array.from({ length: shape.reads }, (_, index) => listed[index]);
}

export class PrivateRead {
  /** Random bytes of this length are a valid query too, and can't be told from it. */
  readonly query: Uint8Array;
  readonly #recordBytes: number;
  readonly #layout: Layout;
  readonly #parts: { readonly row: number | undefined; readonly query: Query }[] = [];
  #wanted: readonly number[];
  #disposed = false;

  /** `wanted` has up to `shape.reads` record numbers, most urgent first. The work is the same for none. */
  constructor(pir: Pir, shape: ReadShape, wanted: readonly number[]) {
    this.#layout = layoutOf(shape);
    checkWanted(shape, wanted);
    this.#recordBytes = shape.recordBytes;
    this.#wanted = [...wanted];
    const { code, table, sizes, queryBytes } = this.#layout;
    this.query = new Uint8Array(queryBytes);
    try {
      for (const [index, row] of chooseRows(shape, this.#layout, wanted).entries()) {
        const draft = pir.draft(shape.scheme, table.width);
        try {
          const query = draft.aim(code?.positionOf(row ?? 0) ?? row ?? 0, table.rows);
          this.#parts.push({ row, query });
          const at = index * (sizes.keyBytes + sizes.selectorBytes);
          this.query.set(draft.key, at);
          this.query.set(query.selector, at + sizes.keyBytes);
        } finally {
          draft.dispose();
        }
      }
    } catch (error) {
      this.dispose();
      throw error;
    }
  }

  /**
   * The wanted records, by number and in the order asked, except any that the batch code could not place. Any
   * bytes of the right length decode, so the caller must authenticate the records.
   */
  decode(answer: Uint8Array): Map<number, Uint8Array> {
    if (this.#disposed) throw new Error('This read was disposed of');
    const { queriesPerBucket, recordsPerRow, sizes, answerBytes } = this.#layout;
    checkLength('The answer', answer, answerBytes);
    const reader = new ByteReader(answer);
    const rows = new Map<number | undefined, Uint8Array>();
    let common: Uint8Array = new Uint8Array();
    for (const [index, { row, query }] of this.#parts.entries()) {
      if (index % queriesPerBucket === 0) common = reader.bytes(sizes.commonBytes);
      rows.set(row, query.decode(common, reader.bytes(sizes.ownBytes)));
    }
    const records = new Map<number, Uint8Array>();
    for (const record of this.#wanted) {
      const row = rows.get(Math.floor(record / recordsPerRow));
      const at = (record % recordsPerRow) * this.#recordBytes;
      if (row) records.set(record, row.slice(at, at + this.#recordBytes));
    }
    return records;
  }

  /** Erases the secrets. */
  dispose(): void {
    this.#disposed = true;
    this.#wanted = [];
    for (const { query } of this.#parts.splice(0)) query.dispose();
  }
}
