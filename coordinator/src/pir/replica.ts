/**
 * What one worker process holds of one table. It sends the worker only what that lacks, so a restarted
 * worker is refilled by nothing more than making a new replica.
 */

import { type PirScheme, pirSizes } from '@sotto/shared/pir';
import type { EncryptedQuery } from './private-table.ts';
import { type WorkerProcess, WorkerRefusal } from './worker-process.ts';
import { parseTimings, type Request, requests, type Timings } from './worker-protocol.ts';

/** Queries are sent ahead of need only while the worker is less than this far behind. */
const EAGER_BACKLOG_BYTES = 2 ** 22;
/** A live worker is expected to get through this much of a query times the width in a millisecond. */
const SLOWEST_WORK_PER_MS = 20_000;

export interface TableSpec {
  /** The table's name in the worker protocol. */
  readonly id: number;
  readonly scheme: PirScheme;
  readonly width: number;
}

/** One published version of a table. */
export interface Snapshot {
  readonly version: number;
  readonly rows: number;
  readonly bytes: Uint8Array;
}

export interface AnswerSink {
  /** Called first. */
  onCommon(common: Uint8Array): void;
  /** Called for each query in order, as soon as its answer is here. */
  onOwn(own: Uint8Array, index: number): void;
}

export class Replica {
  readonly #slots = new Map<EncryptedQuery, number>();
  readonly #freeSlots: number[] = [];
  #snapshot: Snapshot | undefined;

  constructor(
    readonly process: WorkerProcess,
    private readonly spec: TableSpec,
  ) {
    this.#send(requests.openTable(spec.id, spec.scheme, spec.width));
  }

  /** Sends a query now, to keep it off the next tick's critical path, unless the worker is behind. */
  offer(query: EncryptedQuery): void {
    if (this.process.backlogBytes < EAGER_BACKLOG_BYTES) this.#slotOf(query);
  }

  /** Frees the worker's copy. Answers that were already asked for still come. */
  drop(query: EncryptedQuery): void {
    const slot = this.#slots.get(query);
    if (slot === undefined) return;
    this.#slots.delete(query);
    this.#freeSlots.push(slot);
    this.#send(requests.dropQuery(this.spec.id, slot));
  }

  /** Answers `queries`, none of which may be shorter than `snapshot`. Rejects if the worker is lost. */
  async answer(snapshot: Snapshot, queries: readonly EncryptedQuery[], sink: AnswerSink): Promise<Timings> {
    const { id, scheme, width } = this.spec;
    const sizes = pirSizes(scheme, { rows: snapshot.rows, width });
    const slots = queries.map((query) => this.#slotOf(query));
    if (this.#snapshot !== snapshot) this.#send(requests.setRows(id, snapshot.bytes));
    this.#snapshot = snapshot;

    let hasCommon = false;
    let count = 0;
    const onPart = (body: Buffer): void => {
      const fits = hasCommon
        ? body.length % sizes.ownBytes === 0 && count + body.length / sizes.ownBytes <= slots.length
        : body.length === sizes.commonBytes;
      if (!fits) throw new Error(`a part of ${body.length} bytes does not fit the answer`);
      const view = new Uint8Array(body.buffer, body.byteOffset, body.length);
      if (!hasCommon) {
        hasCommon = true;
        sink.onCommon(view);
        return;
      }
      for (let at = 0; at < view.length; at += sizes.ownBytes) {
        sink.onOwn(view.subarray(at, at + sizes.ownBytes), count++);
      }
    };
    const extraPatienceMs = ((sizes.keyBytes + sizes.selectorBytes) * width) / SLOWEST_WORK_PER_MS;
    const done = await this.process.call(requests.answer(id, slots), { onPart, extraPatienceMs });
    if (!hasCommon || count < slots.length) {
      throw new Error(`The worker gave ${count} answers to ${slots.length} queries`);
    }
    return parseTimings(done);
  }

  close(): void {
    this.#send(requests.closeTable(this.spec.id));
  }

  #slotOf(query: EncryptedQuery): number {
    let slot = this.#slots.get(query);
    if (slot === undefined) {
      slot = this.#freeSlots.pop() ?? this.#slots.size;
      this.#slots.set(query, slot);
      this.#send(requests.setQuery(this.spec.id, slot, query));
    }
    return slot;
  }

  /** After a refusal this record of the worker's state would be wrong, so the worker starts afresh. */
  #send(request: Request): void {
    this.process.call(request).catch((error: Error) => {
      if (error instanceof WorkerRefusal) this.process.kill(`it refused a request: ${error.message}`);
    });
  }
}
