/** Playwright's `test`, with a cast that is cleaned up afterwards. An uncaught error in any page fails the test. */
import { test as base, expect } from '@playwright/test';
import { Cast } from './cast.ts';

export const test = base.extend<{ cast: Cast }>({
  // biome-ignore lint/correctness/noEmptyPattern: Playwright reads a fixture's dependencies from this pattern.
  cast: async ({}, use) => {
    const cast = new Cast();
    await use(cast);
    await cast.close();
    expect(cast.errors).toEqual([]);
  },
});

export { expect };
