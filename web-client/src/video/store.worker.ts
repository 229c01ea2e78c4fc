/**
 * Checks chunks and keeps them in the private file system. It is apart from the download's Worker, so that neither
 * the disk nor the player's reading can move a request.
 */
import { bytesToHex } from '@noble/hashes/utils.js';
import { FormatError } from '@sotto/shared/bytes';
import { Refusal } from '@sotto/shared/errors';
import { Turns } from '@sotto/shared/turns';
import { VersionError } from '@sotto/shared/video/fields';
import type { Span } from '@sotto/shared/video/stream';
import { expose, transfer } from 'comlink';
import { formatSize } from '../ui/format.ts';
import { fileBytes, openRow, putChunk, type Row, readSpan, type SyncFile, UNSAVED } from './chunk-file.ts';

/** From the download's Worker, which gets an empty message back for each. */
export interface Delivery {
  readonly row: Row;
  readonly column: number;
  readonly chunk: Uint8Array;
}

export type OnColumn = (root: Uint8Array, column: number, state: number) => void;
export type Store = typeof store;

/** Files stay open for this long after the last use. An open one can't be erased, nor opened by another tab. */
const IDLE_MS = 3000;

let folderName = '';
let settled = false;
/** A file can have only one handle at a time. */
const turns = new Turns();
/** Opening takes four trips to the browser. On a busy device that is longer than a slot, and playing would wait. */
const files = new Map<string, SyncFile>();
let idle: ReturnType<typeof setTimeout> | undefined;

const nameOf = (row: Row): string => bytesToHex(row.root);

const openFolder = async (create = false): Promise<FileSystemDirectoryHandle> =>
  (await navigator.storage.getDirectory()).getDirectoryHandle(folderName, { create });

function close(name: string): void {
  files.get(name)?.close();
  files.delete(name);
}

const closeAll = (): Promise<void> => turns.run(() => [...files.keys()].forEach(close));

async function openFile(name: string, create: boolean): Promise<SyncFile> {
  const handle = await (await openFolder(create)).getFileHandle(name, { create });
  return (handle as unknown as { createSyncAccessHandle(): Promise<SyncFile> }).createSyncAccessHandle();
}

function withFile<T>(row: Row, use: (file: SyncFile) => T, create = false): Promise<T> {
  return turns.run(async () => {
    if (settled) throw new Error('The films are being erased');
    const file = files.get(nameOf(row)) ?? (await openFile(nameOf(row), create));
    files.set(nameOf(row), file);
    clearTimeout(idle);
    idle = setTimeout(closeAll, IDLE_MS);
    return use(file);
  });
}

function refusalFor(error: unknown, row: Row): Refusal {
  if (error instanceof VersionError)
    return new Refusal('Another version of Sotto saved this film. Remove it from this device.');
  if (error instanceof FormatError)
    return new Refusal('The saved copy of this film is damaged. Remove it from this device.');
  if (error instanceof DOMException && error.name === 'QuotaExceededError') {
    return new Refusal(
      `There isn’t room on this device: the download needs ${formatSize(fileBytes(row))}. Remove a saved film, free some space, or choose a lower quality.`,
    );
  }
  return new Refusal('This browser won’t let Sotto save films. Try outside a private window.');
}

const store = {
  start(name: string, deliveries: MessagePort, onColumn: OnColumn): void {
    folderName = name;
    deliveries.onmessage = async ({
      data: { row, column, chunk },
    }: MessageEvent<Delivery>): Promise<void> => {
      const state = await withFile(row, (file) => putChunk(file, row, column, chunk)).catch(() => UNSAVED);
      deliveries.postMessage(null);
      onColumn(row.root, column, state);
    };
  },

  open: (row: Row): Promise<Uint8Array> =>
    withFile(row, (file) => openRow(file, row), true).catch((error: unknown) => {
      throw refusalFor(error, row);
    }),

  async read(row: Row, span: Span): Promise<Uint8Array | number> {
    const read = await withFile(row, (file) => readSpan(file, row, span));
    return typeof read === 'number' ? read : transfer(read, [read.buffer]);
  },

  /** Deletes every file but these rows'. */
  keepOnly: (rows: readonly Row[]): Promise<void> =>
    turns
      .run(async () => {
        const folder = await openFolder();
        const kept = new Set(rows.map(nameOf));
        const names: string[] = [];
        for await (const name of folder.keys()) if (!kept.has(name)) names.push(name);
        for (const name of names) {
          close(name);
          await folder.removeEntry(name);
        }
      })
      .catch(() => {}),

  /** Resolves once no file is open. None is opened again. */
  settle(): Promise<void> {
    settled = true;
    return closeAll();
  },
};

expose(store);
