/** Holds the vault in memory, and changes it one saved step at a time. */

import { Turns } from './turns.ts';
import type { Vault, VaultStore } from './vault.ts';

export class VaultKeeper {
  readonly #store: VaultStore;
  readonly #changed: () => void;
  #vault: Vault;
  readonly #turns = new Turns();

  constructor(vault: Vault, store: VaultStore, changed: () => void) {
    this.#vault = vault;
    this.#store = store;
    this.#changed = changed;
  }

  get vault(): Vault {
    return this.#vault;
  }

  /** A change shows only once it is saved. If it throws or can't be saved, the vault stays as it was. */
  change<T>(step: (vault: Vault) => readonly [Vault, T]): Promise<T> {
    return this.#turns.run(async () => {
      const [vault, result] = step(this.#vault);
      if (vault !== this.#vault) {
        await this.#store.save(vault);
        this.#vault = vault;
        this.#changed();
      }
      return result;
    });
  }

  update(step: (vault: Vault) => Vault): Promise<void> {
    return this.change((vault) => [step(vault), undefined]);
  }
}
