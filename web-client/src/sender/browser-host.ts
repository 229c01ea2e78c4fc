/** What the sender needs of a browser: a WebSocket to the page's own server, clocks and timers. */
import type { SenderHost } from '@sotto/shared/connection/driver';
import { SOCKET_PATH } from '@sotto/shared/wire/frames';

/** With this much still unsent, the link is too slow for the plan, and starting afresh beats queueing. */
const MAX_QUEUED_BYTES = 8 * 2 ** 20;

export const browserHost: SenderHost = {
  connect(listener) {
    const socket = new WebSocket(new URL(SOCKET_PATH, location.origin.replace(/^http/, 'ws')));
    socket.binaryType = 'arraybuffer';
    socket.onmessage = ({ data }) => listener.frame(new Uint8Array(data instanceof ArrayBuffer ? data : []));
    socket.onclose = ({ code, reason }) => listener.closed(code, reason);
    return {
      send(bytes) {
        if (socket.bufferedAmount > MAX_QUEUED_BYTES) socket.close();
        else socket.send(bytes);
      },
      close: () => socket.close(),
    };
  },
  now: () => ({ monotonicMs: performance.now(), wallMs: Date.now() }),
  setTimer(delayMs, fire) {
    const timer = setTimeout(fire, delayMs);
    return () => clearTimeout(timer);
  },
  random: Math.random,
};
