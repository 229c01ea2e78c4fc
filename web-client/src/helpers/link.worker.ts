/**
 * The Worker that holds a helper's connection. It does no arithmetic and never hears of a call, so that nothing on
 * the device can move the moment at which a result leaves.
 */
import { HELPER_PATH } from '@sotto/shared/helpers/frames';
import { Helper } from '@sotto/shared/helpers/helper';
import type { KernelCommand, KernelResult } from '@sotto/shared/helpers/kernel';
import type { Offer } from '@sotto/shared/helpers/terms';
import { readToken } from '@sotto/shared/helpers/token';
import { browserHost } from '../sender/browser-host.ts';

const MAX_QUEUED_BYTES = 32 * 2 ** 20;

export interface LinkStart {
  readonly token: string;
  readonly offer: Offer;
  readonly kernel: MessagePort;
}

function buffersOf(command: KernelCommand): Transferable[] {
  if (command.type === 'seat') return [command.words.buffer];
  return command.type === 'rows' ? [command.values.buffer] : [];
}

self.onmessage = ({ data: { token, offer, kernel } }: MessageEvent<LinkStart>): void => {
  const host = browserHost(HELPER_PATH, MAX_QUEUED_BYTES);
  const helper = new Helper(readToken(token), offer, {
    connect(listener) {
      const transport = host.connect(listener);
      return {
        send: (bytes) => transport.send(bytes as Uint8Array<ArrayBuffer>, 'reliable'),
        close: () => transport.close(),
      };
    },
    nowMs: () => performance.now(),
    setTimer: host.setTimer,
    random: host.random,
    compute: (command) => kernel.postMessage(command, buffersOf(command)),
    changed: (view) => self.postMessage(view),
  });
  kernel.onmessage = ({ data }: MessageEvent<KernelResult>): void => helper.computed(data);
};
