/** The provider's side of one connection: each request in, its reply out. It knows nothing of sockets. */
import { derive } from '@sotto/shared/keys';
import {
  FILTER_VERSION,
  type FilterReply,
  type FilterRequest,
  filterReplies,
  filterRequests,
  ID_BYTES,
} from '@sotto/shared/mail/filter/frames';
import {
  CIPHERTEXT_BYTES,
  ciphertextCount,
  PIECE_BYTES,
  pieceCount,
  SUM_BYTES,
  shapeOf,
} from '@sotto/shared/mail/filter/layout';
import { CANDIDATES, type Model } from '@sotto/shared/mail/filter/model';
import { CLOSE } from '@sotto/shared/wire/frames';
import { Rejection } from '../../connections/transport.ts';
import type { ServedModel } from './model-files.ts';
import type { NativeProvider, NativeSession } from './native.ts';

/** What all sessions share. */
export interface Provider {
  readonly native: Pick<NativeProvider, 'session'>;
  /** The ticket's account. Throws if it proves none. */
  admit(ticket: string): Uint8Array;
  model(kind: Model['kind']): Promise<ServedModel | undefined>;
  /** Counts a run for good, and gives the secret to make it under, or nothing past the quota. */
  spend(account: Uint8Array, kind: Model['kind']): Promise<Uint8Array | undefined>;
  /** Counts a download of this many pieces, unless that would pass the account's allowance. */
  mayDownload(account: Uint8Array, pieces: number): boolean;
  learned(topic: string): void;
}

/** One run that has been paid for. It keeps its model, whatever the operator does meanwhile. */
interface Grant {
  readonly served: ServedModel;
  readonly seed: Uint8Array;
}

interface Key {
  /** What it was derived from. */
  readonly name: string;
  readonly seed: Uint8Array;
  readonly id: Uint8Array;
}

const DONE: FilterReply = { type: 'done' };
const data = (bytes: Uint8Array): FilterReply => ({ type: 'data', bytes });
const outOfTurn = (type: string): Rejection => new Rejection(CLOSE.badFrame, `${type} came out of turn`);

/** How much a client fetches of a model, once. */
export const downloadBytes = ({ head, model }: ServedModel): number =>
  head.length + ciphertextCount(shapeOf(model)) * CIPHERTEXT_BYTES;

export class FilterSession {
  readonly #provider: Provider;
  /** The last of each kind, which the next run most likely has too. */
  readonly #keys: Partial<Record<Model['kind'], Key>> = {};
  #account: Uint8Array | undefined;
  #grant: Grant | undefined;
  /** While the client's circuit is awaited. */
  #topicNames: readonly string[] | undefined;
  #native: NativeSession | undefined;
  #closed = false;

  constructor(provider: Provider) {
    this.#provider = provider;
  }

  /** Serve one at a time. After a rejection, close the session. */
  async serve(request: Uint8Array): Promise<Uint8Array> {
    return filterReplies.encode(await this.#reply(filterRequests.decode(request)));
  }

  close(): void {
    this.#closed = true;
    this.#native?.close();
  }

  async #reply(request: FilterRequest): Promise<FilterReply> {
    const account = this.#account;
    if (!account) {
      if (request.type !== 'hello') throw outOfTurn(request.type);
      if (request.version !== FILTER_VERSION) return { type: 'refused', obstacle: 'version' };
      this.#account = this.#provider.admit(request.ticket);
      return DONE;
    }
    if (request.type === 'status') return this.#status();
    if (request.type === 'begin') return this.#begin(account, request.kind);
    if (request.type === 'garbled') return this.#finishTopic(request.circuit);

    if (!this.#grant) throw outOfTurn(request.type);
    const { served, seed } = this.#grant;
    const { model, head } = served;
    if (request.type === 'pair') return data(await this.#worker().pair(model.kind, request.hello));
    if (request.type === 'head' || request.type === 'piece') {
      if (request.type === 'piece' && request.index >= pieceCount(shapeOf(model)))
        throw new Rejection(CLOSE.badFrame, `the model has no piece ${request.index}`);
      if (
        !this.#provider.mayDownload(
          account,
          request.type === 'head' ? Math.ceil(head.length / PIECE_BYTES) : 1,
        )
      )
        return { type: 'refused', obstacle: 'quota' };
      return data(request.type === 'head' ? head : await this.#worker().encrypt(seed, model, request.index));
    }

    // Whatever comes of it, this uses the grant up. A key serves only its own kind of circuit.
    this.#grant = undefined;
    if (request.type === 'spam' && model.kind === 'spam')
      return data(await this.#worker().spam(seed, request.sum, request.request));
    if (request.type !== 'sums' || model.kind !== 'topics') throw outOfTurn(request.type);
    const expected = Math.min(CANDIDATES, model.names.length) * SUM_BYTES;
    if (request.sums.length !== expected)
      throw new Rejection(CLOSE.badFrame, `the sums have ${request.sums.length} bytes, expected ${expected}`);
    this.#topicNames = model.names;
    return data(await this.#worker().beginTopic(seed, request.sums));
  }

  async #status(): Promise<FilterReply> {
    const [spam, topics] = await Promise.all([this.#provider.model('spam'), this.#provider.model('topics')]);
    return {
      type: 'status',
      spam: spam !== undefined,
      topics: topics?.model.biases.length ?? 0,
      topicBytes: topics ? downloadBytes(topics) : 0,
    };
  }

  async #begin(account: Uint8Array, kind: Model['kind']): Promise<FilterReply> {
    this.#grant = undefined;
    const served = await this.#provider.model(kind);
    if (!served) return { type: 'refused', obstacle: 'no-model' };
    const secret = await this.#provider.spend(account, kind);
    if (!secret) return { type: 'refused', obstacle: 'quota' };
    const name = Buffer.concat([secret, served.digest]).toString('hex');
    let key = this.#keys[kind];
    if (key?.name !== name) {
      // Two models under one key would give away their difference.
      const seed = derive(secret, 'mail model key', [served.digest]);
      key = { name, seed, id: derive(seed, 'mail model key id', [], ID_BYTES) };
      this.#keys[kind] = key;
    }
    this.#grant = { served, seed: key.seed };
    return { type: 'grant', headId: served.headDigest.subarray(0, ID_BYTES), keyId: key.id };
  }

  /** The reply is the same whatever came out, or a client could use the shared topic key as an oracle. */
  async #finishTopic(circuit: Uint8Array): Promise<FilterReply> {
    const names = this.#topicNames;
    if (!names) throw outOfTurn('garbled');
    this.#topicNames = undefined;
    const topic = names[await this.#worker().finishTopic(circuit)];
    if (topic !== undefined) this.#provider.learned(topic);
    return DONE;
  }

  #worker(): NativeSession {
    if (this.#closed) throw new Rejection(CLOSE.shutdown, 'the connection has ended');
    this.#native ??= this.#provider.native.session();
    return this.#native;
  }
}
