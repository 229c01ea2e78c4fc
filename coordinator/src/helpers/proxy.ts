/** A helper in Node. A spare machine has no call to keep clear of, so one thread does everything. */
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { HELPER_PATH, MAX_PIECE_BYTES } from '@sotto/shared/helpers/frames';
import { Helper, type HelperView } from '@sotto/shared/helpers/helper';
import { measureSpeed } from '@sotto/shared/helpers/kernel';
import { HELPER_MEMORY_MIB, type Limits } from '@sotto/shared/helpers/terms';
import type { ProxyToken } from '@sotto/shared/helpers/token';
import { loadKernel } from '@sotto/wasm';
import { WebSocket } from 'ws';
import { nodeTimers } from './timers.ts';

const SWEEP_BYTES = 2 ** 21;
const MAX_QUEUED_BYTES = 32 * 2 ** 20;

/**
 * Returns a function to tell of bytes received. A helper makes few objects, so V8 would let some 64 MB of spent
 * buffers pile up before it collected them.
 */
function sweeper(): (bytes: number) => void {
  setFlagsFromString('--expose-gc');
  const collect = runInNewContext('gc') as (options: { type: 'minor' }) => void;
  let unswept = 0;
  return (bytes) => {
    unswept += bytes;
    if (unswept < SWEEP_BYTES) return;
    unswept = 0;
    collect({ type: 'minor' });
  };
}

export interface ProxyOptions extends Limits {
  readonly serverUrl: URL;
  readonly token: ProxyToken;
  changed(view: HelperView): void;
  /** Says why a connection failed, or why the server ended it. */
  noted(cause: string): void;
}

export async function startProxy({
  serverUrl,
  token,
  cpuPercent,
  kbitPerSecond,
  changed,
  noted,
}: ProxyOptions): Promise<Helper> {
  const kernel = await loadKernel();
  // The first runs are on code that has not been optimised yet.
  const speed = Math.max(...[1, 2, 3].map(() => measureSpeed(kernel, nodeTimers.nowMs)));
  const sweep = sweeper();
  const url = new URL(HELPER_PATH, serverUrl.href.replace(/^http/, 'ws'));
  const helper: Helper = new Helper(
    token,
    { cpuPercent, kbitPerSecond, speed, memoryMib: HELPER_MEMORY_MIB },
    {
      ...nodeTimers,
      connect(listener) {
        const socket = new WebSocket(url, { perMessageDeflate: false, maxPayload: MAX_PIECE_BYTES });
        socket.on('message', (data: Buffer) => {
          listener.frame(data);
          sweep(data.length);
        });
        // A close follows every error.
        socket.on('error', (error) => noted(error.message));
        socket.on('close', (code, reason) => {
          // The server's words go to a terminal, so only plain ones are kept.
          if (reason.length > 0) noted(reason.toString().replace(/[^ -~]/g, '?'));
          listener.closed(code, '');
        });
        return {
          send(bytes) {
            if (socket.readyState !== WebSocket.OPEN) return;
            socket.send(bytes);
            if (socket.bufferedAmount <= MAX_QUEUED_BYTES) return;
            noted('the server does not read what it is sent');
            socket.terminate();
          },
          close: () => socket.terminate(),
        };
      },
      compute(command) {
        const result = kernel.run(command);
        if (result) helper.computed(result);
      },
      random: Math.random,
      changed,
    },
  );
  return helper;
}
