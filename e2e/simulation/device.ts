/** A simulated device's storage. It keeps copies, as a disk does, and can be made to fail. */
import { FILE_PREFIX, type MessageStore } from '@sotto/shared/messages/store';
import type { Vault, VaultStore } from '@sotto/shared/vault';

export class Device {
  vault: Vault;
  reservedUntilMs = 0;
  records = new Map<string, unknown>();
  /** While it is set, every write fails with it. */
  fault: Error | undefined;

  constructor(vault: Vault) {
    this.vault = vault;
  }

  /** What a tab loads. Once `open` says no, the tab is gone, and its writes neither happen nor finish. */
  mount(open: () => boolean): { store: VaultStore & MessageStore; records: Map<string, unknown> } {
    const write = (change: () => void): Promise<void> => {
      if (!open()) return new Promise(() => undefined);
      if (this.fault) return Promise.reject(this.fault);
      change();
      return Promise.resolve();
    };
    return {
      records: structuredClone(new Map([...this.records].filter(([key]) => !key.startsWith(FILE_PREFIX)))),
      store: {
        save: (vault) => write(() => Object.assign(this, { vault })),
        saveReservation: (reservedUntilMs) => write(() => Object.assign(this, { reservedUntilMs })),
        read: async (key) => structuredClone(this.records.get(key)),
        write: (changes) =>
          write(() => {
            for (const [key, value] of changes) {
              if (value === undefined) this.records.delete(key);
              else this.records.set(key, structuredClone(value));
            }
          }),
      },
    };
  }
}
