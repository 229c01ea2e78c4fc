/** Where films, mail and discovery keep what belongs to one identity, so that it all goes when the identity does. */
import { deleteDB } from 'idb';

const FEATURES = ['video', 'mail', 'discovery'] as const;
export type Feature = (typeof FEATURES)[number];

/**
 * Names the feature's IndexedDB database, and its folder in the private file system. Whoever opens the
 * database must close it on `versionchange` (idb's `blocking`), or erasing would wait for them.
 */
export const featureStorageName = (slot: number, feature: Feature): string => `sotto-${slot}-${feature}`;

export async function eraseFeatureStorage(slot: number): Promise<void> {
  // A browser may have no private file system, as in some private windows.
  const files = await navigator.storage?.getDirectory().catch(() => undefined);
  for (const feature of FEATURES) {
    const name = featureStorageName(slot, feature);
    await deleteDB(name);
    await files?.removeEntry(name, { recursive: true }).catch((error: Error) => {
      if (error.name !== 'NotFoundError') throw error;
    });
  }
}
