// Runs the unit and integration tests of every workspace, and of the scripts. Browser flows are Playwright's.

import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['{shared,wasm,coordinator,web-client,e2e,scripts}/test/**/*.test.ts'],
    tags: [{ name: 'long', description: 'Left out of CI, which has 30 minutes.' }],
    // Vitest would leave one core idle, which on a small machine is half of them.
    maxWorkers: '100%',
    // These only catch a hang. No test depends on how fast the machine is.
    testTimeout: 120_000,
    hookTimeout: 120_000,
  },
});
