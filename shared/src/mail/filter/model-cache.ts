/**
 * The client's copy of one encrypted model. It is fetched whole before any mail is looked at, so what is fetched
 * says nothing of the mail. Each stored entry starts with a version and the server's name for it.
 */
import { equalBytes } from '@noble/curves/utils.js';
import { expectLength, pack, u8 } from '../../bytes.ts';
import type { FilterStorage } from './api.ts';
import { type Connection, fromServer } from './connection.ts';
import type { FilterReply, FilterRequest } from './frames.ts';
import {
  CIPHERTEXT_BYTES,
  ciphertextCount,
  decodeHead,
  type Head,
  PIECE_BYTES,
  pieceCount,
  type Shape,
} from './layout.ts';

/** An entry of any other version is fetched again. */
const ENTRY_VERSION = 1;

type Grant = Extract<FilterReply, { type: 'grant' }>;

export interface EncryptedModel<Kind extends Head['kind']> {
  readonly head: Extract<Head, { kind: Kind }>;
  readonly shape: Shape;
  readonly ciphertexts: Uint8Array;
}

export class ModelCache<Kind extends Head['kind']> {
  readonly #kind: Kind;
  readonly #storage: FilterStorage;
  #held: { readonly grant: Grant; readonly model: EncryptedModel<Kind> } | undefined;

  constructor(kind: Kind, storage: FilterStorage) {
    this.#kind = kind;
    this.#storage = storage;
  }

  /** The model of the grant: from memory, from storage, or else from the server. A broken download resumes. */
  async load(connection: Connection, grant: Grant): Promise<EncryptedModel<Kind>> {
    const same = (id: 'headId' | 'keyId'): boolean =>
      !!this.#held && equalBytes(this.#held.grant[id], grant[id]);
    if (this.#held && same('headId') && same('keyId')) return this.#held.model;
    this.#held = undefined;

    const head = await this.#entry(connection, 'head', grant.headId, { type: 'head' }, (bytes) =>
      decodeHead(this.#kind, bytes),
    );
    const shape = { features: head.hashes.length, columns: head.kind === 'spam' ? 1 : head.names.length };
    const ciphertexts = new Uint8Array(ciphertextCount(shape) * CIPHERTEXT_BYTES);
    for (let index = 0; index < pieceCount(shape); index++) {
      const room = ciphertexts.subarray(index * PIECE_BYTES, (index + 1) * PIECE_BYTES);
      await this.#entry(connection, index, grant.keyId, { type: 'piece', index }, (bytes) => {
        expectLength('a piece of the model', bytes, room.length);
        room.set(bytes);
      });
    }
    await this.#dropPieces(pieceCount(shape));
    const model = { head: head as EncryptedModel<Kind>['head'], shape, ciphertexts };
    this.#held = { grant, model };
    return model;
  }

  async drop(): Promise<void> {
    this.#held = undefined;
    await this.#dropPieces(0);
    await this.#storage.delete(this.#nameOf('head'));
  }

  #nameOf(part: 'head' | number): string {
    return `${this.#kind}/${part}`;
  }

  async #entry<Value>(
    connection: Connection,
    part: 'head' | number,
    id: Uint8Array,
    request: FilterRequest,
    open: (bytes: Uint8Array) => Value,
  ): Promise<Value> {
    const tag = pack([u8(ENTRY_VERSION), id]);
    const stored = await this.#storage.get(this.#nameOf(part));
    try {
      if (stored && equalBytes(stored.subarray(0, tag.length), tag)) return open(stored.subarray(tag.length));
    } catch {
      // It is damaged, and is replaced below.
    }
    const bytes = await connection.data(request);
    const value = await fromServer(() => open(bytes));
    await this.#storage.put(this.#nameOf(part), pack([tag, bytes]));
    return value;
  }

  /** From the last one back, so that an interruption leaves no gap to hide the rest behind. */
  async #dropPieces(first: number): Promise<void> {
    let end = first;
    while (await this.#storage.get(this.#nameOf(end))) end++;
    while (end-- > first) await this.#storage.delete(this.#nameOf(end));
  }
}
