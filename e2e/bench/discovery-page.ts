/** The part of the discovery benchmark that runs in the browser: a first check of an address book, over a real socket. */
import { Finder } from '@sotto/shared/discovery/finder';
import type { CheckResult } from '@sotto/shared/discovery/view';
import { loadPir, loadPrf } from '@sotto/wasm';
import { browserHost } from '../../web-client/src/sender/browser-host.ts';

export interface Order {
  readonly socketUrl: string;
  readonly ticket: string;
  readonly book: readonly string[];
}

export interface Checked extends Pick<CheckResult, 'bytes' | 'route'> {
  readonly found: readonly string[];
  /** Until the last value is known. */
  readonly onlineSeconds: number;
  readonly seconds: number;
}

export async function measure({ socketUrl, ticket, book }: Order): Promise<Checked> {
  const finder = new Finder({
    host: browserHost(socketUrl, Number.POSITIVE_INFINITY),
    store: { read: async () => undefined, write: async () => undefined },
    prf: await loadPrf(),
    pir: await loadPir(),
    ticket: async () => ticket,
  });
  const startMs = performance.now();
  const elapsed = (): number => (performance.now() - startMs) / 1000;
  let onlineSeconds = Number.NaN;
  const { matches, bytes, route } = await finder.check(book, ({ step, done, total }) => {
    if (step === 'asking' && done === total) onlineSeconds = elapsed();
  });
  return {
    found: matches.map(({ identifier }) => identifier),
    bytes,
    route,
    onlineSeconds,
    seconds: elapsed(),
  };
}
