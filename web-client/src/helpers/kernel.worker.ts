/** The Worker that does a helper's arithmetic. It has a wasm instance of its own, which never holds a secret. */
import { type KernelCommand, measureSpeed } from '@sotto/shared/helpers/kernel';
import { loadKernel } from '@sotto/wasm';

/** Either the port on which commands come, or a request for the kernel's speed. */
export type KernelStart = MessagePort | 'measure';

const loading = loadKernel();

async function start(request: KernelStart): Promise<void> {
  const kernel = await loading;
  if (request === 'measure') {
    // The first runs are on code that has not been optimised yet.
    self.postMessage(Math.max(...[1, 2].map(() => measureSpeed(kernel, () => performance.now()))));
    return;
  }
  self.postMessage('ready');
  request.onmessage = ({ data }: MessageEvent<KernelCommand>): void => {
    const result = kernel.run(data);
    if (result) request.postMessage(result, [result.sums.buffer]);
  };
}

self.onmessage = ({ data }: MessageEvent<KernelStart>): void => void start(data).catch(reportError);
