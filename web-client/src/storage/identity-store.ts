/** One identity's vault, in an IndexedDB database of its own. */
import { Refusal } from '@sotto/shared/errors';
import { newVault, openVault, type Vault, type VaultStore } from '@sotto/shared/vault';
import { deleteDB, type IDBPDatabase, openDB } from 'idb';

/** The version of the database's layout. The vault record carries a version of its own. */
const DATABASE_VERSION = 1;
const STORE = 'identity';

export class IdentityStore implements VaultStore {
  readonly #database: IDBPDatabase;

  private constructor(database: IDBPDatabase) {
    this.#database = database;
  }

  static async open(slot: number): Promise<IdentityStore> {
    try {
      const database = await openDB(`sotto-${slot}`, DATABASE_VERSION, {
        // A newer version in another tab is waiting to upgrade it. Saves then fail, and say to reload.
        blocking: (_version, _newer, { target }) => (target as IDBDatabase).close(),
        upgrade: (fresh) => void fresh.createObjectStore(STORE),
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
    const stored: unknown = await this.#database.get(STORE, 'vault');
    const vault = stored === undefined ? newVault(nowMs) : openVault(stored);
    if (stored === undefined) await this.save(vault);
    return { vault, reservedUntilMs: Number((await this.#database.get(STORE, 'reservation')) ?? 0) };
  }

  save(vault: Vault): Promise<void> {
    return this.#put('vault', vault);
  }

  saveReservation(untilMs: number): Promise<void> {
    return this.#put('reservation', untilMs);
  }

  async erase(): Promise<void> {
    this.#database.close();
    await deleteDB(this.#database.name);
  }

  async #put(key: string, value: unknown): Promise<void> {
    try {
      const transaction = this.#database.transaction(STORE, 'readwrite', { durability: 'strict' });
      await Promise.all([transaction.store.put(value, key), transaction.done]);
    } catch (error) {
      const full = (error as Error).name === 'QuotaExceededError';
      throw new Refusal(
        `Sotto could not save to this browser. ${full ? 'Free some disk space' : 'Allow site data for this page'}, then reload.`,
      );
    }
  }
}
