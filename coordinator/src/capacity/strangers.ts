/** Bounds the sockets of the HTTP server, which cost memory before any hub has seen them. */
import type { IncomingMessage, Server } from 'node:http';
import type { Socket } from 'node:net';

/** Sockets that have not asked for an upgrade: page loads, TLS handshakes, and those that say nothing at all. */
export const MAX_STRANGERS = 2048;
/** A person has a socket for calls, one for messages, and perhaps one as a helper. */
const SOCKETS_PER_USER = 3;
/** For those that are proving a key, waiting in line or being closed. */
const SPARE_SOCKETS = 4096;

/** With TLS, a request's socket is another object than the one that was accepted. */
const endsOf = (socket: Socket): string =>
  `${socket.remoteAddress} ${socket.remotePort} ${socket.localAddress}`;

/** The stranger that has gone longest without a request makes way, so that holding sockets open keeps nobody out. */
export function boundSockets(server: Server, maxUsers: number, maxStrangers: number = MAX_STRANGERS): void {
  server.maxConnections = SOCKETS_PER_USER * maxUsers + maxStrangers + SPARE_SOCKETS;
  const strangers = new Map<string, Socket>();

  server.on('connection', (socket: Socket) => {
    const ends = endsOf(socket);
    strangers.set(ends, socket);
    socket.once('close', () => strangers.get(ends) === socket && strangers.delete(ends));
    for (const [oldestEnds, oldest] of strangers) {
      if (strangers.size <= maxStrangers) break;
      strangers.delete(oldestEnds);
      oldest.destroy();
    }
  });
  server.on('request', (request: IncomingMessage) => {
    const ends = endsOf(request.socket);
    const socket = strangers.get(ends);
    if (socket && strangers.delete(ends)) strangers.set(ends, socket);
  });
  server.on('upgrade', (request: IncomingMessage) => strangers.delete(endsOf(request.socket)));
}
