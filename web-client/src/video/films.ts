/** The page's side of films: the library, what is saved here, and the one download. It outlives any screen. */

import { equalBytes } from '@noble/ciphers/utils.js';
import { bytesToHex } from '@noble/hashes/utils.js';
import { type ReadonlySignal, type Signal, signal } from '@preact/signals';
import { Turns } from '@sotto/shared/turns';
import type { Part, Quality, Title } from '@sotto/shared/video/catalogue';
import type { DownloadProgress } from '@sotto/shared/video/schedule';
import { proxy, type Remote, transfer, wrap } from 'comlink';
import { warnBeforeLeaving } from '../shell/leaving.ts';
import { featureStorageName } from '../storage/feature-storage.ts';
import { CORRUPT, type Row, UNSAVED } from './chunk-file.ts';
import type { Choice, Downloader, DownloadListeners, Edition, Library } from './download.worker.ts';
import type { Reel } from './playback.ts';
import { type SavedFilm, SavedFilms, savedId } from './saved-films.ts';
import type { Store } from './store.worker.ts';

/** A record is written at most this often while its film plays or downloads. */
const SAVE_INTERVAL_MS = 5000;
const CRASHED = 'The part of Sotto that fetches films has stopped working. Reload the page.';

export interface Download extends Omit<DownloadProgress, 'state'> {
  /** The saved film's. */
  readonly id: string;
  readonly fromColumn: number;
  readonly state: DownloadProgress['state'] | 'stopped';
}

export class Films {
  /** Absent until the server has first answered. */
  readonly library: Signal<Library | undefined> = signal(undefined);
  readonly saved: Signal<ReadonlyMap<string, SavedFilm>> = signal(new Map());
  /** The latest of this visit. */
  readonly download: Signal<Download | undefined> = signal(undefined);
  /** A sentence for the user, once a Worker has failed. */
  readonly fault: Signal<string | undefined> = signal(undefined);

  readonly #downloader: Remote<Downloader>;
  readonly #store: Remote<Store>;
  readonly #workers: readonly [Worker, Worker];
  /** The state of each column, for the rows that were opened, by their roots. */
  readonly #columns = new Map<string, Signal<Uint8Array>>();
  readonly #savedAtMs = new Map<string, number>();
  #records: SavedFilms | undefined;
  #refreshing: Promise<void> | undefined;
  /** Starting and removing take turns, or one could sweep away a file that the other had just made. */
  readonly #turns = new Turns();

  private constructor(name: string, ticket: () => Promise<string>) {
    const downloader = new Worker(new URL('./download.worker.ts', import.meta.url), { type: 'module' });
    const store = new Worker(new URL('./store.worker.ts', import.meta.url), { type: 'module' });
    // Neither is ended, so that a crash caused by what a chunk held doesn't show to the servers.
    downloader.onerror = store.onerror = (): void => {
      this.fault.value = CRASHED;
    };
    this.#workers = [downloader, store];
    this.#downloader = wrap(downloader);
    this.#store = wrap(store);
    const listeners: DownloadListeners = {
      ticket,
      progress: (root, fromColumn, progress) => this.#onProgress(root, fromColumn, progress),
      dropped: (root, column) => this.#onColumn(root, column, UNSAVED),
    };
    const { port1, port2 } = new MessageChannel();
    void this.#downloader.start(transfer(port1, [port1]), proxy(listeners));
    void this.#store.start(name, transfer(port2, [port2]), proxy(this.#onColumn.bind(this)));
    this.download.subscribe((download) => warnBeforeLeaving(download?.state === 'running', 'film'));
  }

  static async open(slot: number, ticket: () => Promise<string>): Promise<Films> {
    const name = featureStorageName(slot, 'video');
    let films: Films | undefined;
    const records = await SavedFilms.open(name, async () => (films ? films.#close() : undefined));
    films = new Films(name, ticket);
    films.#records = records;
    films.saved.value = new Map((await records.all()).map((film) => [film.id, film]));
    void films.#sweep();
    return films;
  }

  /** Asks the server for its current library. */
  refresh(): Promise<void> {
    const known = this.library.peek();
    this.#refreshing ??= this.#downloader
      .library(known?.status === 'open' ? known.generation : undefined)
      .then((library) => {
        if (library) this.library.value = library;
      })
      .finally(() => {
        this.#refreshing = undefined;
      });
    return this.#refreshing;
  }

  /** Starts a download, in place of any other, and resolves with its film's id. Without room it makes no request. */
  fetch({ generation, catalogue }: Edition, choice: Choice): Promise<string> {
    const title = catalogue.titles[choice.title] as Title;
    const { durationMs, roots } = title.parts[choice.part] as Part;
    const { name: quality, chunkBytes } = catalogue.qualities[choice.quality] as Quality;
    // Copies, since storing a view would store the whole catalogue behind it.
    const row = {
      root: (roots[choice.quality] as Uint8Array).slice(),
      columns: catalogue.columns,
      chunkBytes,
    };
    const id = savedId(title.id, choice.part);
    return this.#inTurn(async () => {
      await this.#open(row);
      const key = await this.#downloader.download(generation, choice, row);
      const earlier = this.saved.peek().get(id);
      const sameFile = earlier?.generation === generation && earlier.quality === quality;
      this.#save({
        ...{ id, titleId: title.id, name: title.name, poster: title.poster.slice() },
        ...{ part: choice.part, parts: title.parts.length, durationMs, generation, quality, row, key },
        resumeColumn: sameFile ? earlier.resumeColumn : 0,
        positionMs: earlier?.durationMs === durationMs ? earlier.positionMs : 0,
        watchedAtMs: Date.now(),
      });
      this.#begun(id, row, choice.fromColumn);
      return id;
    });
  }

  /** Moves the latest download to another column. The servers see it. */
  async jump(fromColumn: number): Promise<void> {
    const film = this.saved.peek().get(this.download.peek()?.id ?? '');
    if (!film) return;
    await this.#downloader.jump(fromColumn);
    this.#begun(film.id, film.row, fromColumn);
  }

  /** The servers see it. */
  async stop(): Promise<void> {
    const download = this.download.peek();
    if (download?.state !== 'running') return;
    this.download.value = { ...download, state: 'stopped' };
    this.#update(download.id, {}, true);
    await this.#downloader.stop();
  }

  /** Its download, if that is still running, stops. */
  remove(id: string): Promise<void> {
    return this.#inTurn(async () => {
      if (this.download.peek()?.id === id) {
        await this.stop();
        this.download.value = undefined;
      }
      this.saved.value = new Map([...this.saved.peek()].filter(([other]) => other !== id));
      await this.#records?.delete(id);
    });
  }

  async reel({ row, key }: SavedFilm): Promise<Reel> {
    return {
      row,
      key,
      columns: await this.#open(row),
      read: async (span) => {
        const read = await this.#store.read(row, span);
        if (typeof read !== 'number') return read;
        this.#onColumn(row.root, read, CORRUPT);
        return undefined;
      },
    };
  }

  /** `settled`: playback has paused or ended there, so the record is written at once. */
  watched(id: string, positionMs: number, settled: boolean): void {
    this.#update(id, { positionMs, watchedAtMs: Date.now() }, settled);
  }

  #inTurn<T>(work: () => Promise<T>): Promise<T> {
    return this.#turns.run(work, () => this.#sweep());
  }

  async #open(row: Row): Promise<ReadonlySignal<Uint8Array>> {
    const states = await this.#store.open(row);
    // One that is open is kept up to date by the store, and may by now be newer than this answer.
    const columns = this.#columns.get(bytesToHex(row.root)) ?? signal(states);
    this.#columns.set(bytesToHex(row.root), columns);
    return columns;
  }

  #sweep(): Promise<void> {
    const rows = [...this.saved.peek().values()].map((film) => film.row);
    const kept = new Set(rows.map((row) => bytesToHex(row.root)));
    for (const root of this.#columns.keys()) if (!kept.has(root)) this.#columns.delete(root);
    return this.#store.keepOnly(rows);
  }

  #begun(id: string, row: Row, fromColumn: number): void {
    const progress = { received: 0, total: row.columns - fromColumn, resumeColumn: fromColumn };
    this.download.value = { id, fromColumn, state: 'running', silent: [false, false], ...progress };
  }

  #onProgress(root: Uint8Array, fromColumn: number, progress: DownloadProgress): void {
    const download = this.download.peek();
    const film = this.saved.peek().get(download?.id ?? '');
    if (download?.state !== 'running' || download.fromColumn !== fromColumn) return;
    if (!film || !equalBytes(film.row.root, root)) return;
    this.download.value = { ...download, ...progress };
    // After a jump ahead, the columns that it passed over are still to come.
    if (fromColumn > film.resumeColumn) return;
    const resumeColumn = Math.max(film.resumeColumn, progress.resumeColumn);
    this.#update(film.id, { resumeColumn }, progress.state !== 'running');
  }

  #onColumn(root: Uint8Array, column: number, state: number): void {
    const columns = this.#columns.get(bytesToHex(root));
    if (columns) columns.value = columns.peek().with(column, state);
  }

  #update(id: string, change: Partial<SavedFilm>, atOnce: boolean): void {
    const film = this.saved.peek().get(id);
    const due = Date.now() - (this.#savedAtMs.get(id) ?? 0) >= SAVE_INTERVAL_MS;
    if (film) this.#save({ ...film, ...change }, atOnce || due);
  }

  #save(film: SavedFilm, write = true): void {
    this.saved.value = new Map(this.saved.peek()).set(film.id, film);
    if (!write) return;
    this.#savedAtMs.set(film.id, Date.now());
    // A full disk is reported by the chunks that it loses. The film plays on from the record in memory.
    this.#records?.put(film).catch(() => {});
  }

  async #close(): Promise<void> {
    this.#records = undefined;
    this.download.value = undefined;
    this.#workers[0].terminate();
    if (!this.fault.peek()) await this.#store.settle();
    this.#workers[1].terminate();
  }
}
