/** The server's side of one client's check: it answers each request in turn, under the key that it first named. */
import { expectLength, FormatError } from '@sotto/shared/bytes';
import {
  DISCOVERY_CLOSE,
  DISCOVERY_VERSION,
  type DiscoveryRequest,
  discoveryReplies,
  type FilterVersion,
} from '@sotto/shared/discovery/frames';
import { blockShape, LEAST_BATCH, privateReadBytes } from '@sotto/shared/discovery/plan';
import { MAX_PRF_REQUEST_BYTES, PRF_SUITES, PrfError } from '@sotto/shared/discovery/prf';
import type { PirScheme } from '@sotto/shared/pir';
import { readSizes } from '@sotto/shared/reads/layout';
import { CLOSE } from '@sotto/shared/wire/frames';
import { Rejection } from '../connections/transport.ts';
import type { DiscoveryConfig } from './config.ts';
import type { Edition } from './edition.ts';
import type { Key } from './epochs.ts';
import type { PrfSession } from './prf-worker.ts';
import type { Register } from './register.ts';
import type { Shelf } from './shelf.ts';

export interface CheckOptions {
  readonly register: Register;
  readonly shelf: Shelf;
  readonly scheme: PirScheme;
  readonly config: DiscoveryConfig;
  now(): number;
  /** The account's key. Throws a `Rejection` unless the ticket is good. */
  holderOf(ticket: string): Uint8Array;
  evaluated(count: number): void;
}

/** Takes one of the node's places for the account. Throws a `Rejection` if there is none. */
export type Seat = (account: Uint8Array) => void;

interface Opened {
  readonly account: Uint8Array;
  readonly allowed: boolean;
  readonly key: Key;
  readonly held: FilterVersion;
  readonly buckets: number;
  /** Absent if even one private read would cost more than the whole filter. */
  readonly queryBytes: number | undefined;
}

type Reply = Uint8Array<ArrayBuffer>;

/** Until a client has shown that it has a quota. */
const MAX_STRANGER_BYTES = 512;
const FAULT_CODES = {
  malformed: CLOSE.badFrame,
  'invalid point': DISCOVERY_CLOSE.invalidPoint,
  'bad proof': DISCOVERY_CLOSE.cheating,
  cheating: DISCOVERY_CLOSE.cheating,
} as const;

export class Check {
  readonly #options: CheckOptions;
  readonly #seat: Seat;
  #opened: Opened | undefined;
  #session: PrfSession | undefined;
  #inBatch = false;
  #closed = false;
  /** Of the filter, by either route. Once it has cost as much as the whole, there is no more to be had. */
  #comparedBytes = 0;

  constructor(options: CheckOptions, seat: Seat) {
    this.#options = options;
    this.#seat = seat;
  }

  get maxRequestBytes(): number {
    const opened = this.#opened;
    return opened?.allowed
      ? Math.max(MAX_PRF_REQUEST_BYTES, 1 + (opened.queryBytes ?? 0))
      : MAX_STRANGER_BYTES;
  }

  /** One at a time. It rejects with a `Rejection` or a `FormatError` for the client's faults. */
  async answer(request: DiscoveryRequest): Promise<Reply> {
    const opened = this.#opened;
    if (request.type === 'open' && !opened) return this.#open(request);
    if (
      request.type === 'open' ||
      !opened ||
      this.#inBatch !== (request.type === 'evaluate' && request.count === 0)
    )
      throw new FormatError(`a request to ${request.type} came out of turn`);
    if (!opened.allowed)
      throw new Rejection(
        DISCOVERY_CLOSE.unverified,
        'only invited or verified accounts can look contacts up',
      );
    const { current } = this.#options.register.epochs;
    if (current?.epoch !== opened.key.epoch)
      throw new Rejection(DISCOVERY_CLOSE.outdated, 'the key has changed');
    if (request.type === 'evaluate') return this.#evaluate(opened, request);
    const { edition } = current;
    if (this.#comparedBytes >= edition.filter.encodedBytes)
      throw new Rejection(CLOSE.tooFast, 'this connection has had as much as the whole filter');
    if (request.type === 'read') return this.#read(opened, edition, request.query);
    this.#comparedBytes = Number.POSITIVE_INFINITY;
    return edition.replyTo(opened.held, this.#options.now());
  }

  close(): void {
    this.#closed = true;
    this.#session?.close();
  }

  async #open({ version, held, ticket }: DiscoveryRequest & { type: 'open' }): Promise<Reply> {
    const { register, scheme, config, now, holderOf } = this.#options;
    if (version !== DISCOVERY_VERSION)
      throw new Rejection(
        CLOSE.version,
        `this server speaks discovery version ${DISCOVERY_VERSION}, not ${version}`,
      );
    const account = holderOf(Buffer.from(ticket).toString());
    const standing = register.standingOf(account);
    // Accounts can be free, so those without a quota must not be able to fill the places.
    if (standing !== 'none') this.#seat(account);
    const { epoch, suite, seed, edition } = await register.current();
    const key = { epoch, suite, seed };
    const publicKey = await register.worker.publicKey(key);
    const { buckets, encodedBytes } = edition.filter;
    const readable = privateReadBytes(scheme, buckets) < encodedBytes;
    const queryBytes = readable ? readSizes(blockShape(scheme, buckets)).queryBytes : undefined;
    this.#opened = { account, allowed: standing !== 'none', key, held, buckets, queryBytes };
    const quota = register.quotas.quotaOf(account, config, now());
    const fetchBytes = edition.bytesFor(held);
    return discoveryReplies.encode({
      type: 'terms',
      terms: { epoch, suite, publicKey, standing, quota, scheme, buckets, fetchBytes },
    });
  }

  async #evaluate(
    { account, key }: Opened,
    { count, message }: DiscoveryRequest & { type: 'evaluate' },
  ): Promise<Reply> {
    const { register, config, now, evaluated } = this.#options;
    const { batch } = PRF_SUITES[key.suite];
    if (count % LEAST_BATCH !== 0 || count > batch)
      throw new FormatError(
        `a batch has ${count} lookups, and not a multiple of ${LEAST_BATCH} up to ${batch}`,
      );
    if (count > 0 && !(await register.quotas.spend(account, count, config, now())))
      throw new Rejection(DISCOVERY_CLOSE.exhausted, `the quota has fewer than ${count} lookups left`);
    if (this.#closed) throw new Rejection(CLOSE.shutdown, 'the connection has closed');
    evaluated(count);
    this.#session ??= register.worker.session(key);
    const { last, bytes } = await this.#session.step(count, message).catch((error: unknown) => {
      throw error instanceof PrfError ? new Rejection(FAULT_CODES[error.fault], error.message) : error;
    });
    this.#inBatch = !last;
    return discoveryReplies.encode({ type: 'evaluated', message: bytes });
  }

  async #read({ buckets, queryBytes }: Opened, edition: Edition, query: Uint8Array): Promise<Reply> {
    const { shelf, scheme } = this.#options;
    if (edition.filter.buckets !== buckets)
      throw new Rejection(DISCOVERY_CLOSE.outdated, "the filter's size has changed");
    if (queryBytes === undefined) throw new FormatError("a filter of this size can't be read privately");
    expectLength('a query', query, queryBytes);
    this.#comparedBytes += privateReadBytes(scheme, buckets);
    return discoveryReplies.encode({ type: 'blocks', body: await shelf.read(edition, query) });
  }
}
