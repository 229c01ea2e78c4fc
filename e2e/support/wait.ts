/** Waits for a condition, outside a test runner. */
import { setTimeout as sleep } from 'node:timers/promises';

export async function waitFor(
  what: string,
  done: () => boolean | Promise<boolean>,
  limitMs: number,
): Promise<void> {
  for (const endMs = Date.now() + limitMs; !(await done()); await sleep(200)) {
    if (Date.now() > endMs) throw new Error(`no ${what} within ${limitMs / 1000} s`);
  }
}
