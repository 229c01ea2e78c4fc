/** What a sender needs of a browser: a WebSocket to the page's own server, clocks and timers. */
import type { SenderHost } from '@sotto/shared/connection/driver';

/** With `maxQueuedBytes` still unsent, the link is too slow for the plan, and starting afresh beats queueing. */
export function browserHost(path: string, maxQueuedBytes: number): SenderHost {
  return {
    connect(listener) {
      const socket = new WebSocket(new URL(path, location.origin.replace(/^http/, 'ws')));
      socket.binaryType = 'arraybuffer';
      socket.onmessage = ({ data }) =>
        listener.frame(new Uint8Array(data instanceof ArrayBuffer ? data : []));
      socket.onclose = ({ code, reason }) => listener.closed(code, reason);
      return {
        send(bytes) {
          if (socket.bufferedAmount > maxQueuedBytes) socket.close();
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
}
