/** Each generation's content keys, padded by this process's oblivious PRF and laid out for private reads. */
import { access, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { ristretto255_oprf } from '@noble/curves/ed25519.js';
import { expectLength, FormatError } from '@sotto/shared/bytes';
import type { PirScheme } from '@sotto/shared/pir';
import { readSizes } from '@sotto/shared/reads/layout';
import type { Catalogue } from '@sotto/shared/video/catalogue';
import { type KeyRequest, keyTableShape, oprfInput, toggleKey } from '@sotto/shared/video/key-read';
import { decodeKeys, keysPath, OBJECTS_FOLDER } from '@sotto/shared/video/layout';
import { WORKER_PROGRAM } from '../../paths.ts';
import { WorkerPool } from '../../pir/pool.ts';
import type { Log } from '../../pir/supervisor.ts';
import { RecordTable } from '../../reads/record-table.ts';
import { Generations } from '../generations.ts';
import { ifMissing } from '../library/files.ts';

/** Padding takes turns this long, and then leaves the event loop to the calls for as long again. */
const TURN_MS = 2;

// The library has RFC 9497's `Evaluate` for this mode too, but leaves it out of its types.
const oprf = ristretto255_oprf.oprf as typeof ristretto255_oprf.oprf & {
  evaluate(secretKey: Uint8Array, input: Uint8Array): Uint8Array;
};

interface KeyTable {
  readonly records: RecordTable;
  /** Absent if there are no titles. */
  readonly queryBytes: number | undefined;
}

export class KeyTables {
  /** It need not outlast the process, nor match another node's: one answer holds both the record and its pad. */
  readonly #secret = oprf.generateKeyPair().secretKey;
  /** By title id, so that a new generation costs only its new titles. */
  readonly #outputs = new Map<string, Uint8Array>();
  readonly #generations: Generations<KeyTable>;
  /** Of its own, so that a Prepare never delays a tick of voice, and started with the first title. */
  #pool: WorkerPool | undefined;
  #closed = false;

  constructor(
    private readonly library: string,
    private readonly scheme: PirScheme,
    private readonly log?: Log,
  ) {
    this.#generations = new Generations(
      () => join(library, OBJECTS_FOLDER),
      (generation, catalogue) => this.#open(generation, catalogue),
      ({ records }) => records.close(),
    );
  }

  /** Resolves with whether the library has the generation, once its keys can be read. */
  async prepare(generation: string): Promise<boolean> {
    return (await this.#find(generation)) !== undefined;
  }

  /** Gives nothing if the generation is gone. Throws a `BadKeyRequest` for a request that doesn't fit it. */
  async answer({ generation, blinded, query }: KeyRequest): Promise<Buffer | undefined> {
    const table = await this.#find(generation);
    if (table?.queryBytes === undefined) return undefined;
    let evaluated: Uint8Array;
    try {
      expectLength('the query', query, table.queryBytes);
      evaluated = oprf.blindEvaluate(this.#secret, blinded);
    } catch (error) {
      throw new BadKeyRequest(
        error instanceof FormatError ? error.message : 'the blinded id is no point of the group',
      );
    }
    await this.#workers().whenReady();
    return Buffer.concat([evaluated, await table.records.answer(query)]);
  }

  async close(): Promise<void> {
    this.#closed = true;
    await this.#pool?.close();
  }

  async #find(generation: string): Promise<KeyTable | undefined> {
    const pruned = await access(join(this.library, keysPath(generation))).then(() => false, ifMissing(true));
    return pruned ? undefined : this.#generations.get(generation);
  }

  #workers(): WorkerPool {
    if (this.#closed) throw new Error('The server is stopping');
    this.#pool ??= new WorkerPool({ size: 1, executable: WORKER_PROGRAM, log: this.log });
    return this.#pool;
  }

  async #open(generation: string, { titles }: Catalogue): Promise<KeyTable> {
    const path = join(this.library, keysPath(generation));
    const keys = decodeKeys(await readFile(path));
    if (keys.length !== titles.length)
      throw new Error(`${path} has ${keys.length} keys for ${titles.length} titles`);
    const records = new RecordTable((scheme, width) => this.#workers().table(scheme, width));
    if (titles.length === 0) return { records, queryBytes: undefined };

    this.#workers();
    const padded: Uint8Array[] = [];
    let turnStartMs = performance.now();
    for (const [position, { id }] of titles.entries()) {
      const output = this.#outputs.get(id) ?? oprf.evaluate(this.#secret, oprfInput(id));
      this.#outputs.set(id, output);
      padded.push(toggleKey(keys[position] as Uint8Array, output, generation));
      if (performance.now() - turnStartMs < TURN_MS) continue;
      await sleep(TURN_MS);
      if (this.#closed) return { records, queryBytes: undefined };
      turnStartMs = performance.now();
    }
    const shape = keyTableShape(this.scheme, titles.length);
    records.publish(shape, Buffer.concat(padded));
    return { records, queryBytes: readSizes(shape).queryBytes };
  }
}

export class BadKeyRequest extends Error {
  override readonly name = 'BadKeyRequest';
}
