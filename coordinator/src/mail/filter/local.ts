/** Both parties on one machine, with no server: the page's client in wasm, against the provider's native worker. */
import { randomBytes } from 'node:crypto';
import type { FilterLine, FilterStorage, MailFilter } from '@sotto/shared/mail/filter/api';
import { FilterClient } from '@sotto/shared/mail/filter/client';
import type { Model } from '@sotto/shared/mail/filter/model';
import { encodeModel } from '@sotto/shared/mail/filter/model-file';
import { loadMailCrypto } from '@sotto/wasm';
import { serveModel } from './model-files.ts';
import { NativeProvider } from './native.ts';
import { FilterSession, type Provider } from './session.ts';

export function memoryStorage(entries = new Map<string, Uint8Array>()): FilterStorage {
  return {
    get: async (name) => entries.get(name),
    put: async (name, value) => void entries.set(name, value),
    delete: async (name) => void entries.delete(name),
  };
}

export function localLine(provider: Provider): FilterLine {
  const session = new FilterSession(provider);
  let closed = false;
  return {
    get closed() {
      return closed;
    },
    exchange: (request) => session.serve(request),
    close() {
      closed = true;
      session.close();
    },
  };
}

export interface LocalFilter {
  readonly client: MailFilter;
  /** The topic of each run, as the provider learned it. */
  readonly learned: readonly string[];
  close(): Promise<void>;
}

/** The client is the operator's own, so there is no quota and one key. It keeps nothing, and so sees no repeats. */
export async function localFilter(models: readonly Model[]): Promise<LocalFilter> {
  const served = await Promise.all(models.map((model) => serveModel(model, encodeModel(model))));
  const crypto = await loadMailCrypto();
  const native = new NativeProvider();
  const secret = randomBytes(32);
  const learned: string[] = [];
  const provider: Provider = {
    native,
    admit: () => new Uint8Array(32),
    model: async (kind) => served.find(({ model }) => model.kind === kind),
    spend: async () => secret,
    mayDownload: () => true,
    learned: (topic) => void learned.push(topic),
  };
  const connect = async (): Promise<FilterLine> => localLine(provider);
  const storage = { ...memoryStorage(), put: async () => undefined };
  const client = new FilterClient({ crypto, storage, connect, ticket: () => '' });
  return {
    client,
    learned,
    close() {
      client.close();
      return native.close();
    },
  };
}
