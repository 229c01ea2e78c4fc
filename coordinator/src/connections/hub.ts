/** All connections to this server. It does no IO and keeps no time of its own, so simulations run it too. */
import { CLOSE } from '@sotto/shared/wire/frames';
import type { Switchboard } from '../calls/switchboard.ts';
import type { Accounts } from '../storage/accounts.ts';
import type { ServerKey } from '../storage/server-key.ts';
import { Connection, type ConnectionContext } from './connection.ts';
import type { ServerTransport, ServerTransportListener } from './transport.ts';

export interface HubOptions {
  readonly serverKey: ServerKey;
  readonly accounts: Accounts;
  readonly switchboard: Switchboard;
  readonly echo: boolean;
  now(): number;
  crashed(error: unknown): void;
}

export class Hub {
  readonly #context: ConnectionContext;
  /** Each connection, with its account once it has proved one. */
  readonly #connections = new Map<Connection, number | undefined>();
  readonly #byAccount = new Map<number, Connection>();

  constructor(options: HubOptions) {
    this.#context = {
      ...options,
      signIn: (accountKey, connection) => {
        const nowMs = options.now();
        const known = options.accounts.find(accountKey);
        const older = known === undefined ? undefined : this.#byAccount.get(known);
        older?.close(CLOSE.replaced, 'this identity has connected from somewhere else');
        // A full server stores no new account.
        options.switchboard.checkRoom();
        const account = known ?? options.accounts.add(accountKey, nowMs);
        this.#byAccount.set(account, connection);
        this.#connections.set(connection, account);
        return options.switchboard.join(connection);
      },
      ended: (connection) => {
        const account = this.#connections.get(connection);
        if (account !== undefined) this.#byAccount.delete(account);
        this.#connections.delete(connection);
      },
    };
  }

  accept(transport: ServerTransport): ServerTransportListener {
    const connection = new Connection(transport, this.#context);
    this.#connections.set(connection, undefined);
    return connection;
  }

  /** Closes a tick. Resolves when its answers have gone out. */
  async tick(tick: number): Promise<void> {
    const answered = this.#context.switchboard.close(tick);
    const nowMs = this.#context.now();
    for (const connection of this.#connections.keys()) connection.expire(nowMs);
    await answered;
  }

  shutDown(): void {
    for (const connection of this.#connections.keys())
      connection.close(CLOSE.shutdown, 'the server is restarting');
  }
}
