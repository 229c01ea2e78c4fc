/** The page's handle on contact discovery. Its Worker starts with the first call, which the server sees anyway. */
import type { CheckProgress, DiscoveryActions } from '@sotto/shared/discovery/view';
import { proxy, type Remote, wrap } from 'comlink';
import type { StartFinder } from './finder.worker.ts';

const CRASHED = 'Looking for contacts has stopped working. Check your connection, and try again.';

interface Running {
  readonly finder: Promise<Remote<DiscoveryActions>>;
  /** It only ever rejects. */
  readonly ended: Promise<never>;
}

export function discoverySession(slot: number, ticket: () => Promise<string>): DiscoveryActions {
  let running: Running | undefined;

  function start(): Running {
    const worker = new Worker(new URL('./finder.worker.ts', import.meta.url), { type: 'module' });
    let fail: (error: Error) => void;
    const ended = new Promise<never>((_, reject) => {
      fail = reject;
    });
    const stop = (): void => {
      worker.terminate();
      if (running?.ended === ended) running = undefined;
      fail(new Error(CRASHED));
    };
    worker.onerror = stop;
    const started = (wrap(worker) as unknown as StartFinder)(slot, proxy(ticket));
    const finder = started.catch(() => {
      stop();
      return ended;
    });
    return { finder, ended };
  }

  function call<T>(action: (finder: Remote<DiscoveryActions>) => Promise<T>): Promise<T> {
    running ??= start();
    return Promise.race([running.finder.then(action), running.ended]);
  }

  return {
    status: () => call((finder) => finder.status()),
    check: (identifiers, onProgress) =>
      call((finder) =>
        finder.check(
          [...identifiers],
          onProgress && proxy((progress: CheckProgress) => onProgress(progress)),
        ),
      ),
    cancel: async () => running && call((finder) => finder.cancel()),
    forget: () => call((finder) => finder.forget()),
  };
}
