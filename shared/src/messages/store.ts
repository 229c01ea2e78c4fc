/** Where messaging lasts on a device: named records, of which any number change together or not at all. */
import { Turns } from '../turns.ts';

export const MESSAGES_VERSION = 1;

/** Records under this prefix are attachments, which are read only when they are shown. */
export const FILE_PREFIX = 'file/';

/** Values are plain data and byte arrays. */
export interface MessageStore {
  /**
   * Copies the values before it returns. `undefined` deletes a record. Writes happen in order, and each resolves
   * once it would survive a crash.
   */
  write(changes: ReadonlyMap<string, unknown>): Promise<void>;
  read(key: string): Promise<unknown>;
}

/** The records in memory. Their owners change them in place, say so, and let nothing out until it is saved. */
export class Records {
  readonly #store: MessageStore;
  readonly #loaded: ReadonlyMap<string, unknown>;
  #unsaved = new Map<string, unknown>();
  readonly #turns = new Turns();

  /** `loaded` is all that the store holds, except attachments. */
  constructor(store: MessageStore, loaded: ReadonlyMap<string, unknown>) {
    this.#store = store;
    this.#loaded = loaded;
  }

  /** The records that were there at the start. */
  loaded<T>(prefix: string): T[] {
    return [...this.#loaded].flatMap(([key, value]) => (key.startsWith(prefix) ? [value as T] : []));
  }

  put(key: string, value: unknown): void {
    this.#unsaved.set(key, value);
  }

  delete(key: string): void {
    this.#unsaved.set(key, undefined);
  }

  async read(key: string): Promise<unknown> {
    await this.#turns.settled;
    return this.#unsaved.has(key) ? this.#unsaved.get(key) : this.#store.read(key);
  }

  /** Resolves once every change so far is saved. After a failure, they go with the next save. */
  save(): Promise<void> {
    return this.#turns.run(async () => {
      const changes = this.#unsaved;
      if (changes.size === 0) return;
      this.#unsaved = new Map();
      try {
        await this.#store.write(changes);
      } catch (error) {
        this.#unsaved = new Map([...changes, ...this.#unsaved]);
        throw error;
      }
    });
  }
}
