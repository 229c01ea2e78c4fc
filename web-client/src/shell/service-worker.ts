/**
 * Serves the whole bundle from a cache, so that opening a link makes no request that a server could time.
 * It is built alone, as a classic script, and so imports nothing.
 */
export {};

/** Prepended by `plugins/seal-bundle.ts`. Each asset's name is given with its integrity. */
declare const BUILD: { readonly id: string; readonly assets: Readonly<Record<string, string>> };

// TypeScript can't load its worker and DOM libraries together, so the little that is used is declared here.
interface WorkerEvent {
  waitUntil(work: Promise<unknown>): void;
}
interface FetchEvent {
  readonly request: Request;
  respondWith(response: Promise<Response>): void;
}
declare const self: {
  readonly registration: ServiceWorkerRegistration;
  readonly clients: { claim(): Promise<void>; matchAll(): Promise<{ focus?(): Promise<unknown> }[]> };
  skipWaiting(): Promise<void>;
  addEventListener(
    type: 'install' | 'activate' | 'notificationclick',
    listener: (event: WorkerEvent) => void,
  ): void;
  addEventListener(type: 'fetch', listener: (event: FetchEvent) => void): void;
};

/** Starts the names of our caches, and of the locks by which tabs keep them (see `app-cache.ts`). */
const PREFIX = 'sotto-build:';
const CACHE = PREFIX + BUILD.id;
const PAGE = self.registration.scope;

async function install(): Promise<void> {
  const cache = await caches.open(CACHE);
  // Workers and wasm can't name a hash where they are loaded, so theirs are checked here.
  const assets = Object.entries(BUILD.assets).map(([name, integrity]) => new Request(name, { integrity }));
  await cache.addAll([new Request(PAGE, { cache: 'reload' }), ...assets]);
  await self.skipWaiting();
}

/** Deletes the caches of other builds, except those whose script an open tab is running. */
async function activate(): Promise<void> {
  const { held = [] } = await navigator.locks.query();
  const scripts = held.flatMap(({ name }) => (name?.startsWith(PREFIX) ? [name.slice(PREFIX.length)] : []));
  for (const cacheName of await caches.keys()) {
    if (cacheName === CACHE || !cacheName.startsWith(PREFIX)) continue;
    const found = await Promise.all(scripts.map((url) => caches.match(url, { cacheName, ignoreVary: true })));
    if (!found.some(Boolean)) await caches.delete(cacheName);
  }
  await self.clients.claim();
}

async function orFetch(cached: Promise<Response | undefined>, request: Request): Promise<Response> {
  return (await cached) ?? fetch(request);
}

self.addEventListener('install', (event) => event.waitUntil(install()));
self.addEventListener('activate', (event) => event.waitUntil(activate()));
self.addEventListener('notificationclick', (event) =>
  event.waitUntil(self.clients.matchAll().then(([page]) => page?.focus?.())),
);
self.addEventListener('fetch', (event) => {
  const { request } = event;
  if (request.method !== 'GET') return;
  const { origin, pathname } = new URL(request.url);
  const address = origin + pathname;
  if (address === PAGE || address === `${PAGE}index.html`) {
    event.respondWith(orFetch(caches.match(PAGE, { cacheName: CACHE, ignoreVary: true }), request));
  } else if (address.startsWith(`${PAGE}assets/`)) {
    // An asset's name holds its hash, so whichever build's cache has it has the right bytes.
    event.respondWith(orFetch(caches.match(address, { ignoreVary: true }), request));
  }
});
