/** What a client's sender needs of Node: a WebSocket, clocks and timers. */
import type { SenderHost } from '@sotto/shared/connection/driver';
import { SOCKET_PATH } from '@sotto/shared/wire/frames';
import { type ClientOptions, WebSocket } from 'ws';

export function nodeHost(
  serverUrl: string,
  options: ClientOptions = {},
  path: string = SOCKET_PATH,
): SenderHost {
  const url = new URL(path, serverUrl.replace(/^http/, 'ws'));
  return {
    connect(listener) {
      const socket = new WebSocket(url, { ...options, perMessageDeflate: false });
      socket.on('message', (data) => listener.frame(data as Buffer));
      socket.on('close', (code, reason) => listener.closed(code, reason.toString()));
      // A close follows every error.
      socket.on('error', () => undefined);
      return { send: (bytes) => socket.send(bytes), close: () => socket.close() };
    },
    now: () => ({ monotonicMs: performance.now(), wallMs: Date.now() }),
    setTimer(delayMs, fire) {
      const timer = setTimeout(fire, delayMs);
      return () => clearTimeout(timer);
    },
    random: Math.random,
  };
}
