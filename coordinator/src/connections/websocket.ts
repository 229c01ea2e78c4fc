/** The WebSocket route. Each frame is one binary message, lossy ones too until a data channel takes them over. */
import websocket from '@fastify/websocket';
import { CLOSE, SOCKET_PATH } from '@sotto/shared/wire/frames';
import type { FastifyInstance } from 'fastify';
import { acceptDual } from '../datagrams/dual-transport.ts';
import type { Gateway } from '../datagrams/gateway.ts';
import type { Hub } from './hub.ts';
import { Origins } from './origins.ts';
import type { ServerTransport } from './transport.ts';

/** The most that a close frame's reason can hold. */
const MAX_REASON_BYTES = 123;
/** How long a client has to confirm a close, before its socket is dropped. */
const CLOSE_TIMEOUT_MS = 2000;
const CONNECTIONS_PER_MINUTE = 600;

export interface WebSocketOptions {
  readonly hub: Hub;
  readonly maxFrameBytes: number;
  readonly maxPerAddress: number;
  readonly gateway: Gateway | undefined;
}

export async function websocketRoute(
  app: FastifyInstance,
  { hub, maxFrameBytes, maxPerAddress, gateway }: WebSocketOptions,
): Promise<void> {
  await app.register(websocket, {
    // Compression would make sizes depend on content.
    options: { maxPayload: maxFrameBytes, perMessageDeflate: false, autoPong: false },
    // `ws` has by then closed the connection with a code that names the fault.
    errorHandler: (error) => app.log.debug({ code: (error as NodeJS.ErrnoException).code }, 'socket error'),
    preClose(done) {
      hub.shutDown();
      this.websocketServer.close(() => done());
    },
  });

  const origins = new Origins(maxPerAddress);
  const rateLimit = { max: CONNECTIONS_PER_MINUTE, timeWindow: 60_000 };
  app.get(SOCKET_PATH, { websocket: true, config: { rateLimit } }, (socket, request) => {
    const leave = origins.enter(request.ip);
    if (!leave) {
      socket.close(CLOSE.full, `over ${maxPerAddress} connections from this address`);
      return;
    }
    socket.on('close', leave);
    const transport: ServerTransport = {
      get queuedBytes() {
        return socket.bufferedAmount;
      },
      send: (bytes) => socket.send(bytes),
      close(code, reason) {
        socket.close(code, reason.slice(0, MAX_REASON_BYTES));
        setTimeout(() => socket.terminate(), CLOSE_TIMEOUT_MS).unref();
      },
    };
    const { localAddress = '' } = request.socket;
    const listener = acceptDual({
      socket: transport,
      accept: (dual) => hub.accept(dual),
      openChannel: gateway && ((offer, receive) => gateway.answer(offer, localAddress, receive)),
      failed: (error) => app.log.warn({ err: error }, 'a data channel failed'),
    });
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
