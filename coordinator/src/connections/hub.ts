/**
 * All connections to one service, and the limits on them together: who gets a place, how many may be proving a key,
 * and how much may be unsent. It does no IO and keeps no time of its own, so simulations run it too.
 */

import { CLOSE } from '@sotto/shared/wire/frames';
import type { Admission } from '../capacity/admission.ts';
import { UNSENT_BYTES_PER_USER } from '../capacity/model.ts';
import type { Place } from '../capacity/places.ts';
import { toHex } from '../hex.ts';
import { type Accounts, disabledRejection } from '../storage/accounts.ts';
import type { ServerKey } from '../storage/server-key.ts';
import { Connection, type ConnectionContext } from './connection.ts';
import type { Member, Peer, Service } from './service.ts';
import { Rejection, type ServerTransport, type ServerTransportListener } from './transport.ts';

export const HUB_LIMITS = {
  /** Connections that are not yet any account's own. Past this the oldest goes, so idle ones keep nobody out. */
  opening: 1024,
  /** Unsent bytes over all connections, besides an allowance and one frame each. Past this the furthest behind go. */
  queuedBytes: 2 ** 26,
} as const;

const LINE_NOTICE_MS = 4000;

/** What a service needs for its clients to wait at a full server. */
export interface Line {
  claimPriority(accountKey: Uint8Array): boolean;
  /** The frame that tells a client to go on waiting. */
  readonly notice: Uint8Array;
}

export interface HubOptions {
  readonly serverKey: ServerKey;
  readonly accounts: Accounts;
  readonly service: Service;
  /** Without it, only the service refuses anyone. */
  readonly admission?: Pick<Admission, 'take'>;
  readonly line?: Line;
  now(): number;
  crashed(error: unknown): void;
}

/** A connection that has proved its key. */
interface Visit {
  /** The key, in hex. */
  readonly account: string;
  readonly place: Place | undefined;
}

const IN_LINE: Member = {
  waiting: true,
  receive() {
    throw new Rejection(CLOSE.badFrame, 'a frame before the welcome');
  },
  leave: () => undefined,
};

export class Hub {
  readonly #options: HubOptions;
  readonly #context: ConnectionContext;
  readonly #connections = new Map<Connection, Visit | undefined>();
  /** Those that have not superseded their account's others, oldest first. */
  readonly #opening = new Set<Connection>();
  readonly #byAccount = new Map<string, Connection>();
  readonly #inLine = new Map<Connection, Peer>();

  constructor(options: HubOptions) {
    this.#options = options;
    this.#context = {
      ...options,
      signIn: (accountKey, proof, connection) => this.#signIn(accountKey, proof, connection),
      ended: (connection) => {
        const visit = this.#connections.get(connection);
        if (visit && this.#byAccount.get(visit.account) === connection) this.#byAccount.delete(visit.account);
        visit?.place?.release();
        for (const held of [this.#connections, this.#opening, this.#inLine]) held.delete(connection);
      },
    };
    const { code, message } = disabledRejection();
    options.accounts.onDisabled((accountKey) => this.#dismiss(accountKey, code, message));
    options.accounts.onRemoved((accountKey) =>
      this.#dismiss(accountKey, CLOSE.shutdown, 'this account was removed'),
    );
  }

  accept(transport: ServerTransport): ServerTransportListener {
    const connection = new Connection(transport, this.#context);
    this.#connections.set(connection, undefined);
    this.#opening.add(connection);
    for (const oldest of this.#opening) {
      if (this.#opening.size <= HUB_LIMITS.opening) break;
      oldest.close(CLOSE.full, 'too many connections are opening');
    }
    return connection;
  }

  /** Closes a tick. Resolves when its answers have gone out. */
  async tick(tick: number): Promise<void> {
    const { service, line, now } = this.#options;
    const answered = service.close(tick);
    const nowMs = now();
    let backlogBytes = 0;
    for (const connection of this.#connections.keys()) {
      connection.review(nowMs);
      backlogBytes += connection.backlogBytes;
    }
    this.#shed(backlogBytes - HUB_LIMITS.queuedBytes - this.#byAccount.size * UNSENT_BYTES_PER_USER);

    for (const [connection, peer] of this.#inLine) {
      if (this.#connections.get(connection)?.place?.granted) {
        this.#inLine.delete(connection);
        connection.become(() => service.join(peer));
      } else if (line && tick % Math.ceil(LINE_NOTICE_MS / service.tickMs) === 0) {
        connection.send(line.notice, 'reliable');
      }
    }
    await answered;
  }

  shutDown(): void {
    for (const connection of this.#connections.keys())
      connection.close(CLOSE.shutdown, 'the server is restarting');
  }

  #signIn(accountKey: Uint8Array, proof: Uint8Array, connection: Connection): Member {
    const { accounts, admission, line, service } = this.#options;
    accounts.admit(accountKey);
    const account = toHex(accountKey);
    // Before the account's older connection ends, so that its place passes to this one.
    const place = admission?.take(account, line && (() => line.claimPriority(accountKey)));
    if (admission && !place) throw new Rejection(CLOSE.full, 'the server is full');
    this.#connections.set(connection, { account, place });
    const peer = this.#peer(accountKey, proof, connection);
    if (!line || !place || place.granted) return service.join(peer);
    peer.supersede();
    this.#inLine.set(connection, peer);
    connection.send(line.notice, 'reliable');
    return IN_LINE;
  }

  #dismiss(accountKey: Uint8Array, code: number, reason: string): void {
    const account = toHex(accountKey);
    for (const [connection, visit] of this.#connections) {
      if (visit?.account === account) connection.close(code, reason);
    }
  }

  #shed(excessBytes: number): void {
    if (excessBytes <= 0) return;
    let left = excessBytes;
    for (const connection of [...this.#connections.keys()].sort((a, b) => b.backlogBytes - a.backlogBytes)) {
      left -= connection.backlogBytes;
      connection.close(CLOSE.tooSlow, 'the client is too far behind for a busy server');
      if (left <= 0) return;
    }
  }

  #peer(accountKey: Uint8Array, proof: Uint8Array, connection: Connection): Peer {
    const { accounts, now } = this.#options;
    return {
      accountKey,
      network: connection.network,
      proof,
      supersede: () => {
        const account = this.#connections.get(connection)?.account;
        if (account === undefined || !this.#opening.delete(connection)) return;
        this.#byAccount
          .get(account)
          ?.close(CLOSE.replaced, 'this identity has connected from somewhere else');
        this.#byAccount.set(account, connection);
      },
      enrol: () => accounts.enrol(accountKey, now()),
      send: (bytes, delivery) => connection.send(bytes, delivery),
      lend: (bytes) => connection.lend(bytes),
      close: (code, reason) => connection.close(code, reason),
    };
  }
}
