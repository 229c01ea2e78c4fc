/** The private table on a pool of workers: checks what callers give it, and spreads readers over shards. */

import { checkLength, checkRows, checkTableShape, pirSizes } from '@sotto/shared/pir';
import type {
  Answer,
  EncryptedQuery,
  OneShotAnswer,
  PrivateTable,
  PublishReport,
  Reader,
} from './private-table.ts';
import type { TableSpec } from './replica.ts';
import type { ReaderState, Shard } from './shard.ts';

/**
 * Every worker with readers repeats Prepare, which costs about as much as this many answers. So one worker
 * takes this many channels before the next is brought in.
 */
export const CHANNELS_BEFORE_SPREADING = 128;

export class ShardedTable implements PrivateTable {
  /** `shards`, starting from one that differs by table, so that small tables use different workers. */
  readonly #preferred: readonly Shard[];
  #closed = false;

  constructor(
    private readonly spec: TableSpec,
    /** One for each worker of the pool, in the pool's order. */
    readonly shards: readonly Shard[],
    private readonly onClose: () => void,
  ) {
    const first = spec.id % shards.length;
    this.#preferred = [...shards.slice(first), ...shards.slice(0, first)];
  }

  addReader(channels: number, onAnswer: (answer: Answer) => void): Reader {
    if (this.#closed) throw new Error('The table is closed');
    if (!Number.isInteger(channels) || channels < 1) {
      throw new RangeError(`A reader needs a whole number of channels, at least 1, not ${channels}`);
    }
    const candidates = this.#candidates();
    const shard =
      candidates.find(({ channelCount }) => channelCount < CHANNELS_BEFORE_SPREADING) ??
      candidates.reduce((best, next) => (next.channelCount < best.channelCount ? next : best));
    const state: ReaderState = { channels: Array.from({ length: channels }, () => undefined), onAnswer };
    shard.addReader(state);
    return {
      setQuery: (channel: number, query: EncryptedQuery, tag: number): void => {
        if (!Number.isInteger(channel) || channel < 0 || channel >= channels) {
          throw new RangeError(`The channel must be from 0 to ${channels - 1}, not ${channel}`);
        }
        if (tag === 0 || tag !== tag >>> 0) {
          throw new RangeError(`A query's tag must be a whole number from 1 to 2^32 - 1, not ${tag}`);
        }
        this.#check(query);
        shard.setQuery(state, channel, query, tag);
      },
      close: (): void => shard.removeReader(state),
    };
  }

  publish(version: number, rows: Uint8Array): Promise<PublishReport> {
    const { width } = this.spec;
    if (!Number.isSafeInteger(version)) {
      throw new RangeError(`A table's version must be a safe integer, not ${version}`);
    }
    if (rows.length % width !== 0) {
      throw new RangeError(`${rows.length} bytes are not a whole number of rows of ${width} bytes`);
    }
    const snapshot = { version, rows: rows.length / width, bytes: rows };
    checkTableShape(this.spec.scheme, { rows: snapshot.rows, width });
    const shards = this.#closed ? [] : this.shards;
    return Promise.all(shards.map((shard) => shard.publish(snapshot))).then((reports) => ({
      prepareMs: Math.max(0, ...reports.map((report) => report.prepareMs)),
      productMs: Math.max(0, ...reports.map((report) => report.productMs)),
      answered: reports.reduce((sum, report) => sum + report.answered, 0),
      skipped: reports.reduce((sum, report) => sum + report.skipped, 0),
      refusal: reports.find((report) => report.refusal)?.refusal,
    }));
  }

  async readOnce(query: EncryptedQuery): Promise<OneShotAnswer> {
    if (this.#closed) throw new Error('The table is closed');
    this.#check(query);
    // The first choice is the likeliest to have this version prepared already.
    return (this.#candidates()[0] as Shard).readOnce(query);
  }

  close(): void {
    if (this.#closed) return;
    this.#closed = true;
    for (const shard of this.shards) shard.close();
    this.onClose();
  }

  /** The shards whose worker is up, or all of them if none is. */
  #candidates(): readonly Shard[] {
    const up = this.#preferred.filter((shard) => shard.isUp);
    return up.length > 0 ? up : this.#preferred;
  }

  #check({ rows, key, selector }: EncryptedQuery): void {
    checkRows(this.spec.scheme, rows);
    const { keyBytes, selectorBytes } = pirSizes(this.spec.scheme, { rows, width: this.spec.width });
    checkLength("A query's key", key, keyBytes);
    checkLength(`The selector of a query with ${rows} rows`, selector, selectorBytes);
  }
}
