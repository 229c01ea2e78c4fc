/** Browser flows. They run one at a time, since audio is real time and needs the processor when it needs it. */
import { defineConfig } from '@playwright/test';

export default defineConfig({
  testDir: 'flows',
  workers: 1,
  forbidOnly: Boolean(process.env.CI),
  // A shared machine can starve real-time audio for minutes, so a test gets its other tries at the end. It is then listed as flaky.
  retries: process.env.CI ? 2 : 0,
  retryStrategy: 'isolated',
  reporter: 'list',
  // These only catch a hang.
  timeout: 240_000,
  expect: { timeout: 15_000 },
});
