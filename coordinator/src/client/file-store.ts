/** Keeps a client's vault and its few messages in a folder. Each file is replaced whole, so a crash leaves the old one or the new. */
import { mkdir, readFile, rename, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { deserialize, serialize } from 'node:v8';
import type { MessageStore } from '@sotto/shared/messages/store';
import { openVault, type Vault, type VaultStore } from '@sotto/shared/vault';

export class FileStore implements VaultStore, MessageStore {
  readonly #dir: string;
  #records = new Map<string, unknown>();

  constructor(dir: string) {
    this.#dir = dir;
  }

  async load(): Promise<{ vault: Vault | undefined; reservedUntilMs: number }> {
    await mkdir(this.#dir, { recursive: true, mode: 0o700 });
    const vault = await this.#read('vault');
    const reservedUntilMs = Number((await this.#read('reservation')) ?? 0);
    return { vault: vault === undefined ? undefined : openVault(vault), reservedUntilMs };
  }

  save(vault: Vault): Promise<void> {
    return this.#write('vault', vault);
  }

  saveReservation(untilMs: number): Promise<void> {
    return this.#write('reservation', untilMs);
  }

  /** Call it once, before `read` or `write`. */
  async records(): Promise<Map<string, unknown>> {
    this.#records = ((await this.#read('messages')) as Map<string, unknown> | undefined) ?? new Map();
    return structuredClone(this.#records);
  }

  async read(key: string): Promise<unknown> {
    return structuredClone(this.#records.get(key));
  }

  write(changes: ReadonlyMap<string, unknown>): Promise<void> {
    for (const [key, value] of changes) {
      if (value === undefined) this.#records.delete(key);
      else this.#records.set(key, structuredClone(value));
    }
    return this.#write('messages', this.#records);
  }

  async #read(name: string): Promise<unknown> {
    try {
      return deserialize(await readFile(join(this.#dir, name)));
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code === 'ENOENT') return undefined;
      throw error;
    }
  }

  async #write(name: string, value: unknown): Promise<void> {
    const path = join(this.#dir, name);
    await writeFile(`${path}.new`, serialize(value), { mode: 0o600, flush: true });
    await rename(`${path}.new`, path);
  }
}
