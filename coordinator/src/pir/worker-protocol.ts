/** The frames on a worker's pipes, as docs/worker-protocol.md gives them. No IO happens here. */

import type { PirScheme } from '@sotto/shared/pir';
import type { EncryptedQuery } from './private-table.ts';

export const WORKER_PROTOCOL_VERSION = 1;

const RequestType = {
  hello: 1,
  openTable: 2,
  closeTable: 3,
  setRows: 4,
  setQuery: 5,
  dropQuery: 6,
  answer: 7,
  answerOnce: 15,
  fromTray: 16,
} as const;

export const ReplyType = { done: 128, error: 129, part: 130, full: 131 } as const;

const SCHEME_CODES: Record<PirScheme, number> = { matrix: 1, fastpir: 2 };

/** What one worker may use. */
export interface Resources {
  readonly threads: number;
  readonly memoryMib: number;
}

const HEADER_BYTES = 5;
/** Far above any real reply, so that a corrupt length is refused rather than allocated. */
const MAX_REPLY_BYTES = 2 ** 26;

/** One frame, in pieces, so that rows and queries reach the pipe without being copied. */
export type Request = readonly Uint8Array[];

export interface Reply {
  readonly type: number;
  readonly body: Buffer;
}

export function frame(type: number, words: readonly number[], ...tails: Uint8Array[]): Request {
  const head = Buffer.allocUnsafe(HEADER_BYTES + 4 * words.length);
  head.writeUInt32LE(tails.reduce((sum, tail) => sum + tail.length, 4 * words.length));
  head.writeUInt8(type, 4);
  for (const [index, word] of words.entries()) head.writeUInt32LE(word, HEADER_BYTES + 4 * index);
  return [head, ...tails];
}

export const requests = {
  hello: ({ threads, memoryMib }: Resources, version: number = WORKER_PROTOCOL_VERSION): Request =>
    frame(RequestType.hello, [version, threads, memoryMib]),
  openTable: (table: number, scheme: PirScheme, width: number): Request =>
    frame(RequestType.openTable, [table, SCHEME_CODES[scheme], width]),
  closeTable: (table: number): Request => frame(RequestType.closeTable, [table]),
  setRows: (table: number, rows: Uint8Array): Request => frame(RequestType.setRows, [table], rows),
  setQuery: (table: number, slot: number, { rows, key, selector }: EncryptedQuery): Request =>
    frame(RequestType.setQuery, [table, slot, rows], key, selector),
  dropQuery: (table: number, slot: number): Request => frame(RequestType.dropQuery, [table, slot]),
  fromTray: (offset: number, length: number): Request => frame(RequestType.fromTray, [offset, length]),
  answer: (table: number, slots: readonly number[]): Request => frame(RequestType.answer, [table, ...slots]),
  answerOnce(table: number, queries: readonly EncryptedQuery[]): Request {
    const tails = queries.flatMap(({ rows, key, selector }) => {
      const head = Buffer.allocUnsafe(8);
      head.writeUInt32LE(rows);
      head.writeUInt32LE(key.length + selector.length, 4);
      return [head, key, selector];
    });
    return frame(RequestType.answerOnce, [table], ...tails);
  },
};

export interface Timings {
  readonly prepareMs: number;
  readonly productMs: number;
}

/** Reads the body of the `done` reply to `answer`. */
export function parseTimings(body: Buffer): Timings {
  return { prepareMs: body.readUInt32LE(0) / 1000, productMs: body.readUInt32LE(4) / 1000 };
}

/**
 * Cuts a byte stream into replies. A body is a view of its chunk if it lies within one, and otherwise has memory
 * of its own. So bodies may be kept, as long as the caller doesn't reuse chunks.
 */
export class ReplyParser {
  readonly #header = Buffer.alloc(HEADER_BYTES);
  /** The buffer being filled: the header, or a body. */
  #target: Buffer = this.#header;
  #filled = 0;

  /** Yields the replies that `chunk` completes. Throws on a length that no worker would send. */
  *push(chunk: Buffer): Generator<Reply> {
    for (let offset = 0; ; ) {
      const copied = chunk.copy(this.#target, this.#filled, offset);
      offset += copied;
      this.#filled += copied;
      if (this.#filled < this.#target.length) return;
      this.#filled = 0;
      if (this.#target === this.#header) {
        const length = this.#header.readUInt32LE(0);
        if (length > MAX_REPLY_BYTES) {
          throw new RangeError(`a reply of ${length} bytes is past the limit of ${MAX_REPLY_BYTES}`);
        }
        if (offset + length <= chunk.length) {
          yield { type: this.#header.readUInt8(4), body: chunk.subarray(offset, offset + length) };
          offset += length;
        } else this.#target = Buffer.allocUnsafeSlow(length);
      } else {
        const body = this.#target;
        this.#target = this.#header;
        yield { type: this.#header.readUInt8(4), body };
      }
    }
  }
}
