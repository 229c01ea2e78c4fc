/** A messenger that is never online, on storage in memory. */
import { messageActions } from '../../src/messages/actions.ts';
import { Messenger } from '../../src/messages/messenger.ts';
import { VaultKeeper } from '../../src/vault-keeper.ts';

export function device({ vault, records }, nowMs) {
  const saved = new Map(Object.entries(structuredClone(records)));
  const store = {
    save: async () => undefined,
    read: async (key) => saved.get(key),
    async write(changes) {
      for (const [key, value] of changes) saved.set(key, structuredClone(value));
    },
  };
  const wallMs = () => nowMs;
  const keeper = new VaultKeeper(vault, store, () => messenger.followVault());
  const messenger = new Messenger(keeper, {
    store,
    records: structuredClone(saved),
    wallMs,
    pause: async () => undefined,
    changed: () => undefined,
    arrived: () => undefined,
    failed(error) {
      throw error;
    },
  });
  return { keeper, saved, messenger, parts: messenger.parts, ...messageActions(messenger, keeper, wallMs) };
}
