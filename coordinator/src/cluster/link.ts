/** This node's connection to NATS, which mends itself for as long as the node runs. */
import { randomBytes } from 'node:crypto';
import { EventEmitter } from 'node:events';
import { readFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { checkServerIdentity, type PeerCertificate } from 'node:tls';
import {
  type Authenticator,
  connect,
  credsAuthenticator,
  type NatsConnection,
  type NodeConnectionOptions,
  nkeyAuthenticator,
  tokenAuthenticator,
  usernamePasswordAuthenticator,
} from '@nats-io/transport-node';
import type { NatsConfig } from '../config.ts';
import { messageOf, OperatorError } from '../errors.ts';
import { MAX_CHANGE_BYTES } from '../storage/journal.ts';

/** The most that a node puts in one message, with its headers. NATS allows 1 MiB unless it is told otherwise. */
export const MAX_PAYLOAD_BYTES = MAX_CHANGE_BYTES + 1024;
/** A link that drops everything is given up after three unanswered pings. That also bounds what waits to leave. */
const PING = { everyMs: 1000, unanswered: 3 } as const;
const RECONNECT_MS = 250;
const DIAL_TIMEOUT_MS = 3000;

export class Link extends EventEmitter<{ up: []; down: []; trouble: [Error] }> {
  /** Names this run of this node, in 16 hex digits. */
  readonly id = randomBytes(8).toString('hex');
  readonly name: string;
  readonly connection: NatsConnection;
  #session = new AbortController();

  private constructor(connection: NatsConnection, name: string) {
    super();
    this.connection = connection;
    this.name = name;
    void this.#watch();
  }

  static async open(config: NatsConfig): Promise<Link> {
    const name = config.nodeName ?? hostname();
    const hosts = config.servers.map((url) => new URL(url).host);
    const connection = await connect({ ...security(config), ...RESILIENCE, servers: hosts, name }).catch(
      (error: unknown) => {
        throw new OperatorError(`can't connect to NATS at ${hosts.join(', ')}: ${explain(error)}`);
      },
    );
    const allowed = connection.info?.max_payload ?? 0;
    if (allowed >= MAX_PAYLOAD_BYTES) return new Link(connection, name);
    await connection.close();
    throw new OperatorError(
      `NATS has a max_payload of ${allowed}, and must allow ${MAX_PAYLOAD_BYTES} bytes`,
    );
  }

  get up(): boolean {
    return !this.#session.signal.aborted;
  }

  /** Aborts when the present connection is lost. */
  get signal(): AbortSignal {
    return this.#session.signal;
  }

  /** Sends to the other nodes, at most once. Nothing is kept for later while the link is down. */
  publish(subject: string, bytes: Uint8Array): void {
    try {
      if (this.up) this.connection.publish(subject, bytes);
    } catch (error) {
      this.emit('trouble', error as Error);
    }
  }

  /** `subject` ends in a wildcard, and `receive` is given the word that stood there. */
  subscribe(subject: string, receive: (word: string, bytes: Uint8Array) => void): void {
    this.connection.subscribe(subject, {
      callback: (failure, message) => {
        try {
          if (failure) throw failure;
          receive(message.subject.slice(subject.length - 1), message.data);
        } catch (error) {
          this.emit('trouble', error as Error);
        }
      },
    });
  }

  /** Rejects as soon as the connection is lost, when `request` could only time out. */
  during<T>(request: Promise<T>): Promise<T> {
    const { signal } = this;
    return new Promise((resolve, reject) => {
      const lost = (): void => reject(signal.reason);
      if (signal.aborted) lost();
      else signal.addEventListener('abort', lost);
      request.then(resolve, reject).finally(() => signal.removeEventListener('abort', lost));
    });
  }

  async close(): Promise<void> {
    this.#session.abort(new Error('the link to NATS is closed'));
    await this.connection.close();
  }

  async #watch(): Promise<void> {
    for await (const status of this.connection.status()) {
      if (status.type === 'error') this.emit('trouble', status.error);
      else if (status.type === 'disconnect' && this.up) {
        this.#session.abort(new Error('the link to NATS is down'));
        this.emit('down');
      } else if (status.type === 'reconnect') {
        this.#session = new AbortController();
        this.emit('up');
      }
    }
  }
}

const RESILIENCE: NodeConnectionOptions = {
  noEcho: true,
  timeout: DIAL_TIMEOUT_MS,
  pingInterval: PING.everyMs,
  maxPingOut: PING.unanswered,
  maxReconnectAttempts: -1,
  reconnectTimeWait: RECONNECT_MS,
  reconnectJitterTLS: RECONNECT_MS,
  // Credentials that have expired may be replaced on disk at any moment.
  ignoreAuthErrorAbort: true,
};

/** The files are read again for each connection, so they can be renewed without a restart. */
function security(config: NatsConfig): NodeConnectionOptions {
  const { servers, caPath, certPath, keyPath } = config;
  const encrypted = caPath || certPath || servers.some((url) => url.startsWith('tls:'));
  const hosts = servers.map((url) => new URL(url).hostname.replace(/^\[|\]$/g, ''));
  const tls = {
    // For a server that is given by its IP address, the library would ask for a certificate for "localhost".
    checkServerIdentity(name: string, certificate: PeerCertificate): Error | undefined {
      const errors = (hosts.includes(name) ? [name] : hosts).map((host) =>
        checkServerIdentity(host, certificate),
      );
      return errors.includes(undefined) ? undefined : errors[0];
    },
    ...(caPath && { caFile: caPath }),
    ...(certPath && keyPath && { certFile: certPath, keyFile: keyPath }),
  };
  return { authenticator: authenticators(config), ...(encrypted && { tls }) };
}

function authenticators({ servers, credsPath }: NatsConfig): Authenticator[] {
  if (credsPath) {
    const read = (): Uint8Array => Buffer.from(readFileSync(credsPath, 'utf8').trim());
    const text = read().toString();
    if (/^SU[A-Z2-7]{56}$/.test(text)) return [nkeyAuthenticator(read)];
    if (text.includes('BEGIN NATS USER JWT')) return [credsAuthenticator(() => readFileSync(credsPath))];
    throw new OperatorError(`--nats-creds ${credsPath} is neither a NATS credentials file nor a user's seed`);
  }
  const url = servers.map((server) => new URL(server)).find(({ username }) => username);
  if (!url) return [];
  const [user, password] = [decode(url.username), decode(url.password)];
  return [password ? usernamePasswordAuthenticator(user, password) : tokenAuthenticator(user)];
}

function decode(credential: string): string {
  try {
    return decodeURIComponent(credential);
  } catch {
    throw new OperatorError('the user or password in --nats is not percent-encoded. Write a % as %25');
  }
}

function explain(error: unknown): string {
  const message = messageOf(error);
  if (/authoriz|authentic/i.test(message)) return `it refused this node's credentials (${message})`;
  if (/does not support 'tls'/.test(message)) return 'it does not offer TLS';
  if (/certificate|ssl|tls/i.test(message)) {
    return `TLS failed (${message.trim()}). Check --nats-ca, --nats-cert and --nats-key`;
  }
  return message || 'it closed the connection';
}
