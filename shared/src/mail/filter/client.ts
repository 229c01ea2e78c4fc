/**
 * The client of the private filter. What it sends, how much and in what order, follows from the server's models
 * alone: not from the mail, nor the verdict, nor whether the provider garbled honestly.
 */
import { pack, u8 } from '../../bytes.ts';
import { Turns } from '../../turns.ts';
import {
  type FilterHost,
  type FilterStatus,
  FilterUnavailable,
  type MailFilter,
  type SpamVerdict,
  type TopicRun,
} from './api.ts';
import { Connection, fromServer, unavailable } from './connection.ts';
import type { MailCrypto } from './crypto.ts';
import { FILTER_VERSION } from './frames.ts';
import { spanOf } from './layout.ts';
import { candidatesFor, checkFeatures, type Features, rowCounts } from './model.ts';
import { ModelCache } from './model-cache.ts';
import { guessIn, seenName, seenRecord } from './seen.ts';

/** Calls that may wait their turn. */
export const MAX_WAITING_CALLS = 1000;

export interface FilterClientOptions extends FilterHost {
  readonly crypto: MailCrypto;
}

/** A count for each of the model's features, and then 1 for the bias. */
const countsFor = (hashes: Uint32Array, features: Features): Uint8Array =>
  pack([rowCounts(hashes, features), u8(1)]);

export class FilterClient implements MailFilter {
  readonly #options: FilterClientOptions;
  readonly #spam: ModelCache<'spam'>;
  readonly #topics: ModelCache<'topics'>;
  #connection: Connection | undefined;
  readonly #turns = new Turns();
  #waiting = 0;
  #closed = false;

  constructor(options: FilterClientOptions) {
    this.#options = options;
    this.#spam = new ModelCache('spam', options.storage);
    this.#topics = new ModelCache('topics', options.storage);
  }

  status(): Promise<FilterStatus> {
    return this.#online(async (connection) => {
      const { spam, topics, topicBytes } = await connection.ask({ type: 'status' }, 'status');
      return { spam, topics: topics > 0 ? { count: topics, downloadBytes: topicBytes } : undefined };
    });
  }

  async spam(features: Features): Promise<SpamVerdict> {
    checkFeatures(features);
    return this.#online(async (connection) => {
      const grant = await connection.ask({ type: 'begin', kind: 'spam' }, 'grant');
      const { head, shape, ciphertexts } = await this.#spam.load(connection, grant);
      await connection.pair('spam');
      const { party } = connection;
      const sum = party.sum(ciphertexts, spanOf(shape, 0), countsFor(head.hashes, features));
      const garbled = await connection.data({ type: 'spam', sum, request: party.ask() });
      return (await fromServer(() => party.isSpam(garbled))) ? 'spam' : 'ham';
    });
  }

  async topic(features: Features): Promise<TopicRun> {
    checkFeatures(features);
    const name = seenName(features);
    return this.#online(async (connection) => {
      const grant = await connection.ask({ type: 'begin', kind: 'topics' }, 'grant');
      const { head, shape, ciphertexts } = await this.#topics.load(connection, grant);
      await connection.pair('topics');
      const { party } = connection;
      const candidates = candidatesFor(head.publicModel, features);
      const counts = countsFor(head.hashes, features);
      const sums = pack(candidates.map((topic) => party.sum(ciphertexts, spanOf(shape, topic), counts)));
      const request = await connection.data({ type: 'sums', sums });

      // The public model is the provider's too, so a repeat gives the guess that it made the first time.
      const { storage } = this.#options;
      const seen = await storage.get(name);
      const guess = seen ? guessIn(seen) : (candidates[0] as number);
      const outputs = candidates.map((topic) => (seen ? guess : topic));
      const circuit = await fromServer(() => party.garble(outputs, request));
      await storage.put(name, seenRecord(guess));
      await connection.ask({ type: 'garbled', circuit }, 'done');
      const names = [...new Set(outputs)].flatMap((topic) => head.names[topic] ?? []);
      return { candidates: names, repeated: seen !== undefined };
    });
  }

  dropTopicModel(): Promise<void> {
    return this.#inTurn(() => this.#topics.drop());
  }

  hangUp(): void {
    this.#connection?.close();
    this.#connection = undefined;
  }

  /** For good. Calls that are waiting or under way reject. */
  close(): void {
    this.#closed = true;
    this.hangUp();
  }

  #inTurn<Result>(work: () => Promise<Result>): Promise<Result> {
    if (this.#waiting >= MAX_WAITING_CALLS)
      return Promise.reject(new RangeError(`${MAX_WAITING_CALLS} calls are waiting for the filter already`));
    this.#waiting++;
    return this.#turns.run(work, () => this.#waiting--);
  }

  /** A call that fails may leave the two sides' transfers out of step, so the next one starts afresh. */
  #online<Result>(work: (connection: Connection) => Promise<Result>): Promise<Result> {
    return this.#inTurn(async () => {
      try {
        return await work(await this.#connect());
      } catch (error) {
        const cutOff = !this.#connection;
        this.hangUp();
        throw cutOff && !(error instanceof FilterUnavailable) ? unavailable('connection', error) : error;
      }
    });
  }

  async #connect(): Promise<Connection> {
    if (this.#connection && !this.#connection.closed) return this.#connection;
    this.hangUp();
    const host = this.#options;
    if (this.#closed) throw unavailable('connection');
    const ticket = await fromServer(() => host.ticket());
    const connection = new Connection(await fromServer(() => host.connect()), host.crypto.party());
    this.#connection = connection;
    if (this.#closed) throw unavailable('connection');
    await connection.ask({ type: 'hello', version: FILTER_VERSION, ticket }, 'done');
    return connection;
  }
}
