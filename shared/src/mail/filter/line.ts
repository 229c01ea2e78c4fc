/** A WebSocket, a browser's or Node's, as the filter's line. */
import type { FilterLine } from './api.ts';

/** The little that is needed of a WebSocket. */
export interface Socket {
  binaryType: string;
  send(bytes: Uint8Array<ArrayBuffer>): void;
  close(): void;
  addEventListener(type: 'open' | 'close' | 'error', listener: () => void): void;
  addEventListener(type: 'message', listener: (event: { data: unknown }) => void): void;
}

/** For the socket to open, or one reply to arrive. The longest is a topic model's head, of up to 9 MB. */
export const REPLY_TIMEOUT_MS = 120_000;

/** Browsers and Node both have these, and this package has the types of neither. */
declare function setTimeout(run: () => void, ms: number): unknown;
declare function clearTimeout(timer: unknown): void;

/** Takes a socket that is still connecting, and resolves once it is open. */
export async function socketLine(socket: Socket): Promise<FilterLine> {
  let closed = false;
  let waiting: { resolve(reply: Uint8Array): void; reject(error: Error): void; timer: unknown } | undefined;
  const settle = (): typeof waiting => {
    const waiter = waiting;
    waiting = undefined;
    clearTimeout(waiter?.timer);
    return waiter;
  };
  const end = (why: string): void => {
    settle()?.reject(new Error(why));
    if (closed) return;
    closed = true;
    socket.close();
  };
  const next = (): Promise<Uint8Array> =>
    new Promise((resolve, reject) => {
      waiting = {
        resolve,
        reject,
        timer: setTimeout(() => end('the server did not reply'), REPLY_TIMEOUT_MS),
      };
    });

  socket.binaryType = 'arraybuffer';
  socket.addEventListener('open', () => settle()?.resolve(new Uint8Array()));
  socket.addEventListener('error', () => end('the connection failed'));
  socket.addEventListener('close', () => end('the connection ended'));
  socket.addEventListener('message', ({ data }) => {
    if (waiting && typeof data !== 'string') settle()?.resolve(new Uint8Array(data as ArrayBuffer));
    else end('the server spoke out of turn');
  });
  await next();
  return {
    get closed() {
      return closed;
    },
    async exchange(request) {
      if (closed) throw new Error('the connection ended');
      socket.send(request);
      return next();
    },
    close: () => end('the connection was closed'),
  };
}
