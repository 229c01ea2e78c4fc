/** One identity's vault and messages, in an IndexedDB database of its own. */
import { Refusal } from '@sotto/shared/errors';
import { FILE_PREFIX, type MessageStore } from '@sotto/shared/messages/store';
import { newVault, openVault, type Vault, type VaultStore } from '@sotto/shared/vault';
import { deleteDB, type IDBPDatabase, type IDBPTransaction, openDB } from 'idb';

const IDENTITY = 'identity';
const MESSAGES = 'messages';
/** Each version of the database's layout has added one object store. Records carry versions of their own. */
const STORES = [IDENTITY, MESSAGES];

type Writing = IDBPTransaction<unknown, string[], 'readwrite'>;

export class IdentityStore implements VaultStore, MessageStore {
  readonly #database: IDBPDatabase;
  #replaced = false;

  private constructor(database: IDBPDatabase) {
    this.#database = database;
  }

  static async open(slot: number): Promise<IdentityStore> {
    try {
      const database = await openDB(`sotto-${slot}`, STORES.length, {
        // A newer version in another tab is waiting to upgrade it. Saves then fail, and say to reload.
        blocking: (_version, _newer, { target }) => (target as IDBDatabase).close(),
        upgrade(older, version) {
          for (const name of STORES.slice(version)) older.createObjectStore(name);
        },
      });
      return new IdentityStore(database);
    } catch (error) {
      throw new Refusal(
        (error as Error).name === 'VersionError'
          ? 'This identity was saved by a newer version of Sotto. Reload the page to update; nothing was changed.'
          : 'This browser does not let Sotto save anything. Allow site data for this page, then reload.',
      );
    }
  }

  /** A first visit makes the identity. */
  async load(nowMs: number): Promise<{ vault: Vault; reservedUntilMs: number }> {
    const stored: unknown = await this.#database.get(IDENTITY, 'vault');
    const vault = stored === undefined ? newVault(nowMs) : openVault(stored);
    if (stored === undefined) await this.save(vault);
    return { vault, reservedUntilMs: Number((await this.#database.get(IDENTITY, 'reservation')) ?? 0) };
  }

  /** The messaging records, as they were at one moment. */
  async records({ attachments }: { readonly attachments: boolean }): Promise<Map<string, unknown>> {
    const ranges = attachments
      ? [undefined]
      : [IDBKeyRange.upperBound(FILE_PREFIX, true), IDBKeyRange.lowerBound(`${FILE_PREFIX}\uffff`, true)];
    const { store } = this.#database.transaction(MESSAGES);
    const parts = await Promise.all(
      ranges.map((range) => Promise.all([store.getAllKeys(range), store.getAll(range)])),
    );
    return new Map(parts.flatMap(([keys, values]) => keys.map((key, at) => [String(key), values[at]])));
  }

  read(key: string): Promise<unknown> {
    return this.#database.get(MESSAGES, key);
  }

  write(changes: ReadonlyMap<string, unknown>): Promise<void> {
    return this.#change([MESSAGES], (writing) => writeRecords(writing, changes));
  }

  save(vault: Vault): Promise<void> {
    return this.#change([IDENTITY], (writing) => put(writing, IDENTITY, 'vault', vault));
  }

  saveReservation(untilMs: number): Promise<void> {
    return this.#change([IDENTITY], (writing) => put(writing, IDENTITY, 'reservation', untilMs));
  }

  /**
   * Puts another identity in this one's place, wholly or not at all. From then on this object refuses to write,
   * since its callers still hold the old identity.
   */
  async replace(vault: Vault, reservedUntilMs: number, records: ReadonlyMap<string, unknown>): Promise<void> {
    const done = this.#change(STORES, (writing) => {
      for (const name of STORES) unawaited(writing.objectStore(name).clear());
      put(writing, IDENTITY, 'vault', vault);
      put(writing, IDENTITY, 'reservation', reservedUntilMs);
      writeRecords(writing, records);
    });
    const before = this.#replaced;
    this.#replaced = true;
    await done.catch((error: unknown) => {
      this.#replaced = before;
      throw error;
    });
  }

  async erase(): Promise<void> {
    this.#database.close();
    await deleteDB(this.#database.name);
  }

  /** `fill` runs before this returns, so that values are copied at once and writes keep their order. */
  async #change(names: string[], fill: (writing: Writing) => void): Promise<void> {
    if (this.#replaced) throw new Refusal('Another identity has been imported here. Reload the page.');
    try {
      const writing = this.#database.transaction(names, 'readwrite', { durability: 'strict' });
      try {
        fill(writing);
      } catch (error) {
        // Otherwise the requests before the one that threw would be committed.
        unawaited(writing.done);
        writing.abort();
        throw error;
      }
      await writing.done;
    } catch (error) {
      const full = (error as Error).name === 'QuotaExceededError';
      throw new Refusal(
        `Sotto could not save to this browser. ${full ? 'Free some disk space' : 'Allow site data for this page'}, then reload.`,
      );
    }
  }
}

function writeRecords(writing: Writing, records: ReadonlyMap<string, unknown>): void {
  for (const [key, value] of records) {
    if (value === undefined) unawaited(writing.objectStore(MESSAGES).delete(key));
    else put(writing, MESSAGES, key, value);
  }
}

function put(writing: Writing, name: string, key: string, value: unknown): void {
  unawaited(writing.objectStore(name).put(value, key));
}

/** A request that fails takes its transaction with it, and is reported there. */
function unawaited(request: Promise<unknown>): void {
  request.catch(() => undefined);
}
