/** Starts and stops a helper's two Workers. */
import type { HelperView } from '@sotto/shared/helpers/helper';
import type { Offer } from '@sotto/shared/helpers/terms';
import type { KernelStart } from './kernel.worker.ts';
import type { LinkStart } from './link.worker.ts';

const kernelWorker = (): Worker =>
  new Worker(new URL('./kernel.worker.ts', import.meta.url), { type: 'module' });

/** Takes about a tenth of a second. */
export function measureKernel(): Promise<number> {
  const worker = kernelWorker();
  worker.postMessage('measure' satisfies KernelStart);
  return new Promise<number>((resolve, reject) => {
    worker.onmessage = ({ data }: MessageEvent<number>): void => resolve(data);
    worker.onerror = (event): void => {
      event.preventDefault();
      reject(new Error("The helper's kernel did not start"));
    };
  }).finally(() => worker.terminate());
}

/** Returns the function that stops it, which also frees all of its memory. */
export function startHelper(
  token: string,
  offer: Offer,
  changed: (view: HelperView) => void,
  failed: () => void,
): () => void {
  const kernel = kernelWorker();
  const link = new Worker(new URL('./link.worker.ts', import.meta.url), { type: 'module' });
  const { port1, port2 } = new MessageChannel();
  const stop = (): void => {
    link.terminate();
    kernel.terminate();
  };
  kernel.postMessage(port1 satisfies KernelStart, [port1]);
  // Work must not come before the kernel can do it.
  kernel.onmessage = (): void =>
    link.postMessage({ token, offer, kernel: port2 } satisfies LinkStart, [port2]);
  link.onmessage = ({ data }: MessageEvent<HelperView>): void => changed(data);
  kernel.onerror = link.onerror = (): void => {
    stop();
    failed();
  };
  return stop;
}
