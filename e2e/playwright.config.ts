/** Browser flows. They run one at a time, since audio is real time and needs the processor when it needs it. */
import { defineConfig } from '@playwright/test';

export default defineConfig({
  testDir: 'flows',
  workers: 1,
  forbidOnly: Boolean(process.env.CI),
  // A shared machine can starve real-time audio for seconds. A test that needs its second try is listed as flaky.
  retries: process.env.CI ? 1 : 0,
  reporter: 'list',
  // These only catch a hang.
  timeout: 240_000,
  expect: { timeout: 15_000 },
});
