/** Bounds the sockets of the HTTP server, which cost memory before any hub has seen them. */
import type { IncomingMessage, Server } from 'node:http';
import type { Socket } from 'node:net';
import { networkOf } from '../connections/origins.ts';

/** Sockets that have not asked for an upgrade: page loads, TLS handshakes, and those that say nothing at all. */
export const MAX_STRANGERS = 2048;
/** A person has a socket for calls, one for messages, and perhaps one as a helper. */
const SOCKETS_PER_USER = 3;
/** For those that are proving a key, waiting in line or being closed. */
const SPARE_SOCKETS = 4096;

/** With TLS, a request's socket is another object than the one that was accepted. */
const endsOf = (socket: Socket): string =>
  `${socket.remoteAddress} ${socket.remotePort} ${socket.localAddress}`;

/**
 * The network with the most strangers loses the one that has gone longest without a request. So holding sockets open
 * keeps nobody out, and a flood from one place pushes out only its own.
 */
export function boundSockets(server: Server, maxUsers: number, maxStrangers: number = MAX_STRANGERS): void {
  server.maxConnections = SOCKETS_PER_USER * maxUsers + maxStrangers + SPARE_SOCKETS;
  const networks = new Map<string | undefined, Map<string, Socket>>();
  let count = 0;

  const add = (network: string | undefined, ends: string, socket: Socket): void => {
    networks.set(network, (networks.get(network) ?? new Map<string, Socket>()).set(ends, socket));
    count++;
  };
  const remove = (network: string | undefined, ends: string): Socket | undefined => {
    const strangers = networks.get(network);
    const socket = strangers?.get(ends);
    if (strangers?.delete(ends)) count--;
    if (strangers?.size === 0) networks.delete(network);
    return socket;
  };

  server.on('connection', (socket: Socket) => {
    const [network, ends] = [networkOf(socket.remoteAddress), endsOf(socket)];
    remove(network, ends);
    add(network, ends, socket);
    socket.once('close', () => networks.get(network)?.get(ends) === socket && remove(network, ends));
    if (count <= maxStrangers) return;
    const [largest, strangers] = [...networks].reduce((a, b) => (b[1].size > a[1].size ? b : a));
    const [oldest = ''] = strangers.keys();
    remove(largest, oldest)?.destroy();
  });
  server.on('request', (request: IncomingMessage) => {
    const [network, ends] = [networkOf(request.socket.remoteAddress), endsOf(request.socket)];
    const socket = remove(network, ends);
    if (socket) add(network, ends, socket);
  });
  server.on('upgrade', ({ socket }: IncomingMessage) =>
    remove(networkOf(socket.remoteAddress), endsOf(socket)),
  );
}
