/** Asks the browser not to clear this site's data when it wants room. */
import { type ReadonlySignal, signal } from '@preact/signals';

const granted = signal(false);
let asked = false;

export const storageIsPersistent: ReadonlySignal<boolean> = granted;

export async function checkPersistence(): Promise<void> {
  granted.value = (await navigator.storage?.persisted?.().catch(() => false)) ?? false;
}

/** Firefox asks the user. Other browsers decide for themselves, by how much the site is used. */
export async function askForPersistence(): Promise<boolean> {
  asked = true;
  granted.value = (await navigator.storage?.persist?.().catch(() => false)) ?? false;
  return granted.peek();
}

/** Call it when the user makes something that they would be sorry to lose. It asks once a visit. */
export function protectStorage(): void {
  if (!asked) void askForPersistence();
}
