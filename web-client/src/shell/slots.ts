/** Which tab runs which identity. Each identity has a slot, and a Web Lock that its tab holds until it closes. */

const LOCK_PREFIX = 'sotto-slot:';
const STORAGE_KEY = 'sotto-slot';

export type TabStorage = Pick<Storage, 'getItem' | 'setItem'>;

export class Slots {
  readonly #locks: LockManager;
  readonly #storage: () => TabStorage;

  /** `storage` is a function because merely reading `sessionStorage` throws where site data is blocked. */
  constructor(locks: LockManager, storage: () => TabStorage) {
    this.#locks = locks;
    this.#storage = storage;
  }

  /** The slot that this tab had before a reload, or else the browser's first. */
  remembered(): number {
    const slot = Number(this.#storage().getItem(STORAGE_KEY));
    return Number.isSafeInteger(slot) && slot >= 0 ? slot : 0;
  }

  /** Takes the slot if no tab has it. */
  take(slot: number): Promise<boolean> {
    return this.#hold(slot, { ifAvailable: true });
  }

  /** Takes the slot when its tab closes. False if `signal` aborts first. */
  takeWhenFree(slot: number, signal: AbortSignal): Promise<boolean> {
    return this.#hold(slot, { signal }).catch(() => false);
  }

  /** Takes the lowest free slot other than `except`, and remembers it for this tab. */
  async takeAnother(except: number): Promise<number> {
    let slot = 0;
    while (slot === except || !(await this.take(slot))) slot++;
    this.#storage().setItem(STORAGE_KEY, String(slot));
    return slot;
  }

  async countTaken(): Promise<number> {
    const { held = [] } = await this.#locks.query();
    return held.filter(({ name }) => name?.startsWith(LOCK_PREFIX)).length;
  }

  #hold(slot: number, options: LockOptions): Promise<boolean> {
    return new Promise((resolve, reject) => {
      this.#locks
        .request(LOCK_PREFIX + slot, options, (lock) => {
          resolve(lock !== null);
          return lock && new Promise(() => {});
        })
        .catch(reject);
    });
  }
}
