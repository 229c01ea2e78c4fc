/** All connections to one service. It does no IO and keeps no time of its own, so simulations run it too. */
import { CLOSE } from '@sotto/shared/wire/frames';
import { type Accounts, disabledRejection } from '../storage/accounts.ts';
import type { ServerKey } from '../storage/server-key.ts';
import { Connection, type ConnectionContext } from './connection.ts';
import type { Peer, Service } from './service.ts';
import type { ServerTransport, ServerTransportListener } from './transport.ts';

export interface HubOptions {
  readonly serverKey: ServerKey;
  readonly accounts: Accounts;
  readonly service: Service;
  now(): number;
  crashed(error: unknown): void;
}

export class Hub {
  readonly #options: HubOptions;
  readonly #context: ConnectionContext;
  /** Each connection, with its account's key in hex once it has superseded the account's others. */
  readonly #connections = new Map<Connection, string | undefined>();
  readonly #byAccount = new Map<string, Connection>();
  /** The key that each has proved, whether or not it has superseded others. */
  readonly #keys = new Map<Connection, Uint8Array>();

  constructor(options: HubOptions) {
    this.#options = options;
    this.#context = {
      ...options,
      signIn: (accountKey, proof, connection) => {
        options.accounts.admit(accountKey);
        this.#keys.set(connection, accountKey);
        return options.service.join(this.#peer(accountKey, proof, connection));
      },
      ended: (connection) => {
        const account = this.#connections.get(connection);
        if (account !== undefined) this.#byAccount.delete(account);
        this.#connections.delete(connection);
        this.#keys.delete(connection);
      },
    };
    options.accounts.onDisabled((disabled) => {
      const { code, message } = disabledRejection();
      for (const [connection, key] of this.#keys) {
        if (Buffer.compare(key, disabled) === 0) connection.close(code, message);
      }
    });
  }

  accept(transport: ServerTransport): ServerTransportListener {
    const connection = new Connection(transport, this.#context);
    this.#connections.set(connection, undefined);
    return connection;
  }

  /** Closes a tick. Resolves when its answers have gone out. */
  async tick(tick: number): Promise<void> {
    const answered = this.#options.service.close(tick);
    const nowMs = this.#options.now();
    for (const connection of this.#connections.keys()) connection.expire(nowMs);
    await answered;
  }

  shutDown(): void {
    for (const connection of this.#connections.keys())
      connection.close(CLOSE.shutdown, 'the server is restarting');
  }

  #peer(accountKey: Uint8Array, proof: Uint8Array, connection: Connection): Peer {
    const { accounts, now } = this.#options;
    return {
      accountKey,
      proof,
      supersede: () => {
        if (!this.#connections.has(connection)) return;
        const account = Buffer.from(accountKey).toString('hex');
        this.#byAccount
          .get(account)
          ?.close(CLOSE.replaced, 'this identity has connected from somewhere else');
        this.#byAccount.set(account, connection);
        this.#connections.set(connection, account);
      },
      enrol: () => accounts.enrol(accountKey, now()),
      send: (bytes, delivery) => connection.send(bytes, delivery),
      close: (code, reason) => connection.close(code, reason),
    };
  }
}
