/** Real servers, and real clients of contact discovery whose sockets can be watched and tampered with. */
import { randomBytes } from 'node:crypto';
import { Connection } from '@sotto/shared/discovery/connection';
import { Finder } from '@sotto/shared/discovery/finder';
import { DISCOVERY_PATH, DISCOVERY_VERSION, NO_FILTER } from '@sotto/shared/discovery/frames';
import { SigningKey } from '@sotto/shared/keys';
import { issueTicket } from '@sotto/shared/wire/ticket';
import { loadPir, loadPrf } from '@sotto/wasm';
import { onTestFinished } from 'vitest';
import { nodeHost } from '../../src/client/node-host.ts';
import { testServer } from '../support.ts';

export const [prf, pir] = await Promise.all([loadPrf(), loadPir()]);

export const numbers = (count, from = 0) => Array.from({ length: count }, (_, i) => `+4420${1e7 + from + i}`);
export const found = ({ matches }) => matches.map(({ identifier }) => identifier);

export function memoryStore() {
  const kept = new Map();
  return {
    kept,
    read: async (name) => kept.get(name),
    write: async (name, bytes) => void kept.set(name, bytes),
  };
}

/** A server on which `listed` have been imported. */
export async function directoryOf(listed, settings = {}) {
  const server = await testServer({ udp: false, threads: 1, logLevel: 'silent', ...settings });
  await server.directory.import(listed.map((identifier) => ({ identifier })));
  return server;
}

export async function newAccount({ services }) {
  const secret = randomBytes(32);
  const key = new SigningKey(secret).publicKey;
  services.accounts.enrol(key, Date.now());
  while (services.accounts.find(key) === undefined) await new Promise(setImmediate);
  return { secret, key };
}

/** `tap.up` and `tap.down` may change a frame in place. */
export function clientOf(server, { secret, key }, store = memoryStore()) {
  const real = nodeHost(server.url, {}, DISCOVERY_PATH);
  const tap = { up: (_frame) => undefined, down: (_frame) => undefined };
  const host = {
    setTimer: real.setTimer,
    connect(listener) {
      const frame = (bytes) => listener.frame(tap.down(bytes) ?? bytes);
      const socket = real.connect({ ...listener, frame });
      return { ...socket, send: (bytes) => socket.send(tap.up(bytes) ?? bytes) };
    },
  };
  const ticket = async () =>
    issueTicket(secret, server.services.serverKey.publicKey, 'discovery', server.services.now());
  const finder = new Finder({ host, store, prf, pir, ticket });

  /** A bare connection, for requests that a `Finder` would never make. */
  async function open(change = {}) {
    const connection = new Connection(host);
    onTestFinished(() => connection.close());
    await connection.opened();
    const request = {
      type: 'open',
      version: DISCOVERY_VERSION,
      held: NO_FILTER,
      ticket: Buffer.from(await ticket()),
    };
    const { terms } = await connection.ask({ ...request, ...change }, ['terms']);
    return { terms, ask: (next) => connection.ask(next, ['evaluated', 'filter', 'changes', 'blocks']) };
  }
  return { secret, key, store, tap, finder, open, check: (...args) => finder.check(...args) };
}

/** One who has proved an address, and can't be found by it. */
export async function seeker(server, identifier = `${randomBytes(6).toString('hex')}@example.org`) {
  const account = await newAccount(server);
  await server.directory.register(account.key, identifier, false);
  return clientOf(server, account);
}

/** A valid request for `count` lookups under the default suite. */
export function batchOf({ suite, publicKey }, count) {
  const receiver = prf.receiver(suite, publicKey);
  const message = receiver.begin(numbers(count).map((number) => Buffer.from(number)));
  receiver.dispose();
  return { type: 'evaluate', count, message };
}
