/** The page's side of the service worker. The app works without one, at the cost of a request per link opened. */

const SCRIPT = './sw.js';

/** Stops a newer service worker from deleting this build's files while the tab is open. */
export function keepThisBuild(): void {
  void navigator.locks.request(
    `sotto-build:${import.meta.url}`,
    { mode: 'shared' },
    () => new Promise(() => {}),
  );
}

function settled(worker: ServiceWorker): Promise<void> {
  return new Promise((resolve) => {
    worker.addEventListener('statechange', () => {
      if (worker.state === 'activated' || worker.state === 'redundant') resolve();
    });
  });
}

/** Well under the day after which a browser would check by itself, at the moment a link is opened. */
export const UPDATE_CHECK_MS = 6 * 3_600_000;

/**
 * Installs the newest build for the next page load. The server sees this, so call it only when it sees the
 * tab connect anyway, or on a fixed schedule.
 *
 * Browsers check the worker's script on every navigation. `updateViaCache: 'all'` lets the HTTP cache answer
 * those checks, and the fetch here is what refreshes that cache.
 */
export async function checkForUpdate(): Promise<void> {
  if (import.meta.env.DEV) return;
  try {
    await (await fetch(SCRIPT, { cache: 'reload' })).arrayBuffer();
    const registration = await navigator.serviceWorker.register(SCRIPT, { updateViaCache: 'all' });
    if (!registration.installing) await registration.update();
    const next = registration.installing ?? registration.waiting;
    if (next) await settled(next);
  } catch {
    // No service workers in this window, a self-signed certificate, or no network: the running build stays.
  }
}

export async function reloadNewest(): Promise<void> {
  await checkForUpdate();
  location.reload();
}
