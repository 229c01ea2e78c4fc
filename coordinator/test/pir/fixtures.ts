/** What the private table's tests share: the real worker, the real wasm module, and a reader that decodes. */

import { randomFillSync } from 'node:crypto';
import { fileURLToPath } from 'node:url';
import type { PirScheme, Query } from '@sotto/shared/pir';
import { loadPir } from '@sotto/wasm';
import { onTestFinished } from 'vitest';
import { WorkerPool } from '../../src/pir/pool.ts';
import type { Answer, EncryptedQuery, PrivateTable, Reader } from '../../src/pir/private-table.ts';

export const WORKER = fileURLToPath(new URL('../../../build/native/sotto-worker', import.meta.url));

const pir = await loadPir();

export interface TestPool {
  readonly pool: WorkerPool;
  /** Each warning's message and details, as one line. */
  readonly warnings: string[];
}

/** A pool that is closed when the test ends. It has not yet answered. */
export function makePool(size: number = 1, executable: string = WORKER, memoryMib?: number): TestPool {
  const warnings: string[] = [];
  const log = {
    warn: (details: object, text: string) => warnings.push(`${text} ${JSON.stringify(details)}`),
  };
  const pool = new WorkerPool({ size, executable, memoryMib, log });
  onTestFinished(() => pool.close());
  return { pool, warnings };
}

export async function startPool(size: number = 1): Promise<TestPool> {
  const made = makePool(size);
  await made.pool.whenReady();
  return made;
}

export function randomRows(rows: number, width: number): Uint8Array {
  return randomFillSync(new Uint8Array(rows * width));
}

/** A query for one row, with the secret that decodes its answers. */
export class Lookup {
  readonly encrypted: EncryptedQuery;
  readonly #query: Query;

  constructor(
    readonly row: number,
    rows: number,
    readonly width: number,
    scheme: PirScheme = 'matrix',
  ) {
    const draft = pir.draft(scheme, width);
    this.#query = draft.aim(row, rows);
    this.encrypted = { rows, key: draft.key, selector: this.#query.selector };
    onTestFinished(() => this.#query.dispose());
  }

  decode({ common, own }: { common: Uint8Array; own: Uint8Array }): Uint8Array {
    return this.#query.decode(common, own);
  }

  /** What an answer from `table` should decode to. */
  rowOf(table: Uint8Array): Uint8Array {
    return table.slice(this.row * this.width, (this.row + 1) * this.width);
  }
}

/** A reader that keeps its answers. Channel i starts with lookup i, if there is one, under the tag i + 1. */
export class Listener {
  readonly answers: Answer[] = [];
  readonly reader: Reader;

  constructor(table: PrivateTable, lookups: readonly Lookup[], channels: number = lookups.length) {
    this.reader = table.addReader(channels, (answer) => this.answers.push(answer));
    for (const [channel, lookup] of lookups.entries()) {
      this.reader.setQuery(channel, lookup.encrypted, channel + 1);
    }
  }

  get versions(): number[] {
    return this.answers.map((answer) => answer.version);
  }

  /** One channel of the newest answer. */
  latest(channel: number = 0): { tag: number; common: Uint8Array; own: Uint8Array } {
    const answer = this.answers.at(-1);
    const part = answer?.channels[channel];
    if (!answer || !part) throw new Error(`There is no answer for channel ${channel}`);
    return { ...part, common: answer.common };
  }
}
