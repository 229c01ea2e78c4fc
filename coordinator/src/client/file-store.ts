/** Keeps a client's vault in a folder. Each file is replaced whole, so a crash leaves the old one or the new. */
import { mkdir, readFile, rename, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { deserialize, serialize } from 'node:v8';
import { openVault, type Vault, type VaultStore } from '@sotto/shared/vault';

export class FileStore implements VaultStore {
  readonly #dir: string;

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
