/** The Worker that runs contact discovery's checks, so that their arithmetic holds up neither the page nor a call. */
import { Finder } from '@sotto/shared/discovery/finder';
import { DISCOVERY_PATH } from '@sotto/shared/discovery/frames';
import type { DiscoveryActions } from '@sotto/shared/discovery/view';
import { loadPir, loadPrf } from '@sotto/wasm';
import { expose, proxy, type Remote } from 'comlink';
import { browserHost } from '../sender/browser-host.ts';
import { keep, readKept } from './storage.ts';

export type StartFinder = (slot: number, ticket: () => Promise<string>) => Promise<Remote<DiscoveryActions>>;

async function start(slot: number, ticket: () => Promise<string>): Promise<DiscoveryActions> {
  const [prf, pir] = await Promise.all([loadPrf(), loadPir()]);
  return proxy(
    new Finder({
      // Only one request is ever waiting to leave.
      host: browserHost(DISCOVERY_PATH, Number.POSITIVE_INFINITY),
      store: { read: (name) => readKept(slot, name), write: (name, bytes) => keep(slot, name, bytes) },
      prf,
      pir,
      ticket: () => ticket(),
    }),
  );
}

expose(start);
