/** The WebSocket routes. Each frame is one binary message, lossy ones too until a data channel takes them over. */
import { EventEmitter } from 'node:events';
import type { Server } from 'node:http';
import websocket from '@fastify/websocket';
import { CLOSE } from '@sotto/shared/wire/frames';
import type { FastifyInstance } from 'fastify';
import type {} from '../operations/metrics.ts';
import { networkOf, Origins } from './origins.ts';
import { SocketTransport } from './socket-transport.ts';
import type { ServerTransport, ServerTransportListener } from './transport.ts';

const CONNECTIONS_PER_MINUTE = 600;

export interface SocketOptions {
  readonly path: string;
  readonly maxFrameBytes: number;
  readonly maxPerAddress: number;
  /** `localAddress` is where the client reached this server. */
  accept(transport: ServerTransport, localAddress: string): ServerTransportListener;
  /** Ends every connection. */
  shutDown(): void;
}

const SOCKETS = new WeakMap<Server, Map<string, Server>>();

/** Hands each upgrade to the socket whose path it names. Any other is refused. */
function socketsOf(http: Server): Map<string, Server> {
  const known = SOCKETS.get(http);
  if (known) return known;
  const sockets = new Map<string, Server>();
  SOCKETS.set(http, sockets);
  http.on('upgrade', (request, socket, head) => {
    const [path = ''] = (request.url ?? '').split('?');
    const server = request.method === 'GET' ? sockets.get(path) : undefined;
    if (server) server.emit('upgrade', request, socket, head);
    else socket.on('error', () => undefined).end('HTTP/1.1 404 Not Found\r\n\r\n', () => socket.destroy());
  });
  return sockets;
}

/** A plugin, which is registered once for each socket. */
export async function websocketRoute(
  app: FastifyInstance,
  { path, maxFrameBytes, maxPerAddress, accept, shutDown }: SocketOptions,
): Promise<void> {
  // Each socket has a `ws` server of its own, since that holds the limit on frames. It is shown only its own upgrades.
  const server = new EventEmitter() as Server;
  const upgrades = socketsOf(app.server);
  upgrades.set(path, server);
  await app.register(websocket, {
    options: {
      server,
      maxPayload: maxFrameBytes,
      // Each piece costs memory, however few bytes it holds.
      maxFragments: 64,
      maxBufferedChunks: 256 + Math.ceil(maxFrameBytes / 256),
      // Compression would make sizes depend on content.
      perMessageDeflate: false,
      autoPong: false,
    },
    // `ws` has by then closed the connection with a code that names the fault.
    errorHandler: (error) => app.log.debug({ code: (error as NodeJS.ErrnoException).code }, 'socket error'),
    preClose(done) {
      // The server still listens, and nothing would take a client that dials again.
      upgrades.clear();
      shutDown();
      this.websocketServer.close(() => done());
    },
  });

  const origins = new Origins(maxPerAddress);
  const rateLimit = { max: CONNECTIONS_PER_MINUTE, timeWindow: 60_000 };
  app.get(path, { websocket: true, config: { rateLimit } }, (socket, request) => {
    const transport = new SocketTransport(socket, request.socket, networkOf(request.ip));
    const leave = origins.enter(request.ip);
    if (!leave) {
      app.socketCounts?.crowded(path);
      transport.close(CLOSE.full, `over ${maxPerAddress} connections from this address`);
      return;
    }
    app.socketCounts?.opened(path);
    socket.on('close', () => {
      leave();
      app.socketCounts?.closed(path);
    });
    const listener = accept(transport, request.socket.localAddress ?? '');
    socket.on('message', (data, binary) => {
      if (binary) listener.frame(data as Buffer);
      else listener.violation('expected a binary frame, got text');
    });
    // Pings are answered here, within the rate limit. Left to `ws`, a flood is dropped without a reason.
    socket.on('ping', (data) => {
      listener.overhead();
      if (socket.readyState === socket.OPEN) socket.pong(data);
    });
    socket.on('pong', () => listener.overhead());
    socket.on('error', (error) => listener.violation(error.message));
    socket.on('close', () => listener.closed());
  });
}
