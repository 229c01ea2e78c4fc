// `npm test -- [SUITE...]`: sets up what the tests need, and runs them.

import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { runParts } from './lib/parts.mjs';
import { buildDir, npmBin } from './lib/paths.mjs';
import { main, succeeds } from './lib/process.mjs';
import { ensureChromium } from './setup/chromium.mjs';
import { ensureDovecot } from './setup/dovecot.mjs';
import { ensureFirefox } from './setup/firefox.mjs';
import { ensureNats } from './setup/nats.mjs';
import { checkPrerequisites } from './setup/prerequisites.mjs';
import { build, PRODUCT } from './setup/targets.mjs';
import { ensureGnupg, ensureToolchain } from './setup/toolchain.mjs';

/**
 * @param {'native' | 'sanitized'} name The build whose GoogleTest program is run.
 * @returns {Promise<boolean>}
 */
async function googleTest(name) {
  await build([`${name}-tests`]);
  const { bin } = await ensureToolchain();
  const args = ['--test-dir', join(buildDir, name), '--parallel', `${availableParallelism()}`];
  return succeeds(bin('ctest'), [...args, '--output-on-failure', '--no-tests=error']);
}

/** @returns {Promise<NodeJS.ProcessEnv>} Where the tests find the programs that they start. */
async function programs() {
  return {
    SOTTO_CHROMIUM: await ensureChromium(),
    SOTTO_NATS_SERVER: await ensureNats(),
    SOTTO_GPG: await ensureGnupg(),
  };
}

const SUITES = {
  cpp: () => googleTest('native'),
  sanitizers: () => googleTest('sanitized'),
  async unit() {
    await build([...PRODUCT, 'speech']);
    const env = { ...(await programs()), SOTTO_DOVECOT: await ensureDovecot() };
    return succeeds(npmBin('vitest'), ['run'], env);
  },
  async browser() {
    await build([...PRODUCT, 'speech']);
    const args = ['test', '--config', 'e2e/playwright.config.ts'];
    const env = { ...(await programs()), SOTTO_FIREFOX: await ensureFirefox() };
    return succeeds(npmBin('playwright'), args, env);
  },
};

await main(async () => {
  checkPrerequisites();
  return runParts(SUITES, process.argv.slice(2));
});
