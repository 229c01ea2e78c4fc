/** One version's lent work, from the rows going out to the answers coming back. No result is used unchecked. */
import { pirSizes } from '@sotto/shared/pir';
import type { Replica, Snapshot } from '../pir/replica.ts';
import type { Request } from '../pir/worker-protocol.ts';
import { KEY_ROWS, resultBytesOf, rowsPerOrder, type Stripe } from './costs.ts';
import type { Outcome } from './metrics.ts';
import { isAccepted, lendingRequests, msOf } from './requests.ts';
import type { Slice } from './slice.ts';
import type { Reply } from './volunteer.ts';

/** A live worker is expected to get through this many products in a millisecond. */
const SLOWEST_PRODUCTS_PER_MS = 500_000;

/** A slice's part in one version. */
export interface Job {
  readonly slice: Slice;
  readonly stripe: Stripe;
  readonly seats: number;
  /** How many of them were sent just ahead of the rows. */
  readonly loads: number;
}

export interface Verdict {
  readonly outcome: Outcome;
  readonly checkMs: number;
}

interface Piece {
  readonly first: number;
  readonly count: number;
}

/** Cuts rows into pieces that a helper can multiply as they come. */
function piecesOf(first: number, rows: number, rowBytes: number): Piece[] {
  const size = rowsPerOrder(rowBytes);
  return Array.from({ length: Math.ceil(rows / size) }, (_, index) => ({
    first: first + index * size,
    count: Math.min(size, rows - index * size),
  }));
}

export class Loan {
  readonly #table: number;
  /** Slices with the same rows share them. */
  readonly #keyRows = new Map<string, Promise<Buffer>>();

  constructor(
    private readonly replica: Replica,
    private readonly snapshot: Snapshot,
    private readonly queries: number,
  ) {
    this.#table = replica.spec.id;
  }

  /** These requests send nothing until they are done, so they get the time that the whole product could take. */
  call(request: Request, onPart?: (body: Buffer) => void): Promise<Buffer> {
    const products = this.queries * (KEY_ROWS + this.snapshot.rows) * Math.max(40, this.replica.spec.width);
    const extraPatienceMs = Math.min(products / SLOWEST_PRODUCTS_PER_MS, 2 ** 30);
    return this.replica.process.call(request, { extraPatienceMs, ...(onPart && { onPart }) });
  }

  /**
   * Sends the job's rows, and then calls `sent`. Key rows come from the worker, which must have been sent this
   * version. Rejects only if the worker can't give them, and has then sent the helper nothing.
   */
  async run({ slice, stripe, seats }: Job, sent: () => void): Promise<Reply> {
    const { volunteer, range } = slice;
    const { width } = stripe;
    const keys = piecesOf(range.first, stripe.keyRows, 2 * width);
    const keyValues = keys.length > 0 ? await Promise.all(keys.map((piece) => this.#keyRowsOf(piece))) : [];
    if (slice.isClosed) return 'gone';
    const send = ({ first, count }: Piece, values: Uint8Array): void =>
      volunteer.send(
        { type: 'rows', slice: slice.id, first: first - range.first, count, bytes: values.length },
        values,
      );
    for (const [index, piece] of keys.entries()) send(piece, keyValues[index] as Buffer);
    for (const piece of piecesOf(Math.max(range.first, KEY_ROWS), stripe.tableRows, width)) {
      const start = (piece.first - KEY_ROWS) * width;
      send(piece, this.snapshot.bytes.subarray(start, start + piece.count * width));
    }
    slice.isBusy = true;
    const replying = volunteer.finish(slice.id, resultBytesOf(stripe, seats));
    sent();
    const reply = await replying;
    slice.isBusy = false;
    return reply;
  }

  /** Has the worker check a result, and keep it if it is right. */
  async judge({ slice }: Job, reply: Reply): Promise<Verdict> {
    if (typeof reply === 'string') {
      return {
        outcome: ({ missed: 'late', malformed: 'rejected', gone: 'gone' } as const)[reply],
        checkMs: 0,
      };
    }
    const done = await this.call(lendingRequests.check(this.#table, slice.id, reply));
    return { outcome: isAccepted(done) ? 'accepted' : 'rejected', checkMs: msOf(done) };
  }

  /** Has the worker redo what it has not accepted, and give the own parts in order. Resolves with the redoing's time. */
  async settle(count: number, onOwn: (own: Uint8Array, index: number) => void): Promise<number> {
    const { ownBytes } = pirSizes('matrix', { rows: this.snapshot.rows, width: this.replica.spec.width });
    let hasCommon = false;
    let given = 0;
    const done = await this.call(lendingRequests.settle(this.#table), (body) => {
      const owns = new Uint8Array(body.buffer, body.byteOffset, hasCommon ? body.length : 0);
      hasCommon = true;
      if (owns.length % ownBytes !== 0 || given + owns.length / ownBytes > count) {
        throw new Error(`a part of ${body.length} bytes does not fit the answer`);
      }
      for (let at = 0; at < owns.length; at += ownBytes) onOwn(owns.subarray(at, at + ownBytes), given++);
    });
    if (given < count) throw new Error(`The worker gave ${given} answers to ${count} queries`);
    return msOf(done);
  }

  #keyRowsOf({ first, count }: Piece): Promise<Buffer> {
    const name = `${first}+${count}`;
    const values = this.#keyRows.get(name) ?? this.call(lendingRequests.keyRows(this.#table, first, count));
    this.#keyRows.set(name, values);
    return values;
  }
}
