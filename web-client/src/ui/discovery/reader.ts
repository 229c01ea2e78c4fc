/** The page's side of the Worker that reads address books. */
import { type Remote, wrap } from 'comlink';
import type { Reader } from './reader.worker.ts';

let running: { readonly reader: Remote<Reader>; readonly crashed: Promise<never> } | undefined;

function start(): NonNullable<typeof running> {
  const worker = new Worker(new URL('./reader.worker.ts', import.meta.url), { type: 'module' });
  const crashed = new Promise<never>((_resolve, reject) => {
    worker.onerror = (event): void => {
      event.preventDefault();
      worker.terminate();
      running = undefined;
      reject(new Error('Sotto couldn’t read that. Reload the page, and try again.'));
    };
  });
  return { reader: wrap<Reader>(worker), crashed };
}

/** The Worker starts when the screen first opens, so loading it says nothing of any address book. */
export function withReader<Result>(ask: (reader: Remote<Reader>) => Promise<Result>): Promise<Result> {
  running ??= start();
  return Promise.race([ask(running.reader), running.crashed]);
}
