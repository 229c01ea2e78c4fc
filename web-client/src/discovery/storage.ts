/** An identity's IndexedDB database for contact discovery: a few values by name. It is erased with the identity. */
import { Refusal } from '@sotto/shared/errors';
import { type IDBPDatabase, openDB } from 'idb';
import { featureStorageName } from '../storage/feature-storage.ts';

const VERSION = 1;
const STORE = 'kept';

/** By slot. One that was closed for erasing stays here, so that a check which ends later can't bring its data back. */
const opened = new Map<number, Promise<IDBPDatabase>>();

function open(slot: number): Promise<IDBPDatabase> {
  const opening: Promise<IDBPDatabase> = openDB(featureStorageName(slot, 'discovery'), VERSION, {
    upgrade: (fresh) => void fresh.createObjectStore(STORE),
    blocking: () => void opening.then((database) => database.close()),
  });
  opened.set(slot, opening);
  opening.catch(() => opened.delete(slot));
  return opening;
}

async function withDatabase<T>(slot: number, work: (database: IDBPDatabase) => Promise<T>): Promise<T> {
  try {
    return await work(await (opened.get(slot) ?? open(slot)));
  } catch (cause) {
    const message =
      (cause as Error).name === 'VersionError'
        ? 'Your earlier checks were saved by a newer Sotto. Reload the page.'
        : 'The browser won’t let Sotto keep your checks. Free some space, and try again.';
    throw new Refusal(message, { cause });
  }
}

export function readKept<T>(slot: number, name: string): Promise<T | undefined> {
  return withDatabase(slot, (database) => database.get(STORE, name));
}

/** `undefined` deletes. */
export function keep(slot: number, name: string, value: unknown): Promise<void> {
  return withDatabase(slot, async (database) => {
    await (value === undefined ? database.delete(STORE, name) : database.put(STORE, value, name));
  });
}
