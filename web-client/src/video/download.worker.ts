/**
 * Makes every request of the films feature. It hands each chunk on unread, and hears nothing from the player, so all
 * that can change a download is the user's choice to stop it or start another.
 */

import type { ObjectServers } from '@sotto/shared/deployment';
import { Refusal } from '@sotto/shared/errors';
import { type Catalogue, rowOf } from '@sotto/shared/video/catalogue';
import {
  type DownloadOptions,
  planOf,
  type RunningDownload,
  runDownload,
} from '@sotto/shared/video/download';
import type { DownloadProgress } from '@sotto/shared/video/schedule';
import { loadPir } from '@sotto/wasm';
import { expose } from 'comlink';
import type { Row } from './chunk-file.ts';
import { downloadHost } from './network/download-host.ts';
import { KeyServer } from './network/key-server.ts';
import type { Delivery } from './store.worker.ts';

/** Chunks that the store may owe. Beyond that a stuck disk loses chunks, rather than fill the memory. */
const MAX_UNSTORED_CHUNKS = 64;

export interface Edition {
  readonly generation: string;
  readonly catalogue: Catalogue;
}

export type Library =
  | { readonly status: 'absent' | 'barred' }
  | ({ readonly status: 'open'; readonly servers: ObjectServers } & Edition);

/** Positions in the catalogue. */
export interface Choice {
  readonly title: number;
  readonly part: number;
  readonly quality: number;
  readonly fromColumn: number;
}

export interface DownloadListeners {
  ticket(): Promise<string>;
  progress(root: Uint8Array, fromColumn: number, progress: DownloadProgress): void;
  /** The store was too far behind to be given this chunk. */
  dropped(root: Uint8Array, column: number): void;
}

export type Downloader = typeof downloader;

const pir = loadPir();
let page: DownloadListeners;
let deliveries: MessagePort;
let unstored = 0;
let servers: ObjectServers | undefined;
let edition: Edition | undefined;
let latest:
  | { options: DownloadOptions; row: Row; clockOffsetMs: number; running: RunningDownload }
  | undefined;

const keyServer = new KeyServer(() => page.ticket());

function begin(options: DownloadOptions, row: Row, clockOffsetMs: number): void {
  latest?.running.stop();
  const running = runDownload(options, downloadHost(clockOffsetMs), {
    chunk(column, chunk) {
      if (unstored >= MAX_UNSTORED_CHUNKS) return page.dropped(row.root, column);
      unstored++;
      deliveries.postMessage({ row, column, chunk } satisfies Delivery, [chunk.buffer]);
    },
    progress: (progress) => page.progress(row.root, options.plan.fromColumn, progress),
  });
  latest = { options, row, clockOffsetMs, running };
}

const downloader = {
  start(store: MessagePort, listeners: DownloadListeners): void {
    [deliveries, page] = [store, listeners];
    deliveries.onmessage = (): void => void unstored--;
  },

  /** Gives nothing if `known` is still the current generation. */
  async library(known: string | undefined): Promise<Library | undefined> {
    servers ??= await keyServer.objectServers();
    if (!servers) return { status: 'absent' };
    const { generation, entitled } = await keyServer.terms();
    if (!entitled) return { status: 'barred' };
    if (!generation) return { status: 'absent' };
    if (generation === known) return undefined;
    const fetched = await keyServer.catalogue();
    edition = { generation: fetched.generation, catalogue: fetched.catalogue };
    return { status: 'open', servers, ...edition };
  },

  /** Reads the title's key, and starts its download whatever that key is. Any earlier download stops. */
  async download(
    generation: string,
    { title, part, quality, fromColumn }: Choice,
    row: Row,
  ): Promise<Uint8Array> {
    if (!servers || edition?.generation !== generation)
      throw new Refusal('The library has changed. Choose the film again.');
    const { catalogue } = edition;
    const options = {
      plan: planOf(catalogue, generation, quality, fromColumn),
      row: rowOf(catalogue, title, part),
      origins: servers.origins,
    };
    const { scheme, clockOffsetMs } = await keyServer.terms();
    const key = await keyServer.key(await pir, { scheme, generation, catalogue, title });
    begin(options, row, clockOffsetMs);
    return key;
  },

  /** Starts the latest download afresh at another column, on the generation that it began with. */
  jump(fromColumn: number): void {
    if (!latest) return;
    const { options, row, clockOffsetMs } = latest;
    begin({ ...options, plan: { ...options.plan, fromColumn } }, row, clockOffsetMs);
  },

  stop(): void {
    latest?.running.stop();
  },
};

expose(downloader);
