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

/**
 * @param {string} tags A filter of Vitest's.
 * @returns {Promise<boolean>}
 */
async function vitest(tags) {
  await build([...PRODUCT, 'speech']);
  const env = { ...(await programs()), SOTTO_DOVECOT: await ensureDovecot() };
  return succeeds(npmBin('vitest'), ['run', `--tagsFilter=${tags}`], env);
}

/**
 * @param {string} filter
 * @param {NodeJS.ProcessEnv} [env]
 * @returns {Promise<boolean>}
 */
async function playwright(filter, env) {
  await build([...PRODUCT, 'speech']);
  const args = ['test', '--config', 'e2e/playwright.config.ts', filter];
  return succeeds(npmBin('playwright'), args, { ...(await programs()), ...env });
}

const SUITES = {
  cpp: () => googleTest('native'),
  sanitizers: () => googleTest('sanitized'),
  unit: () => vitest('!long'),
  browser: () => playwright('--grep-invert=@long'),
  async long() {
    const passed = await vitest('long');
    return (await playwright('--grep=@long', { SOTTO_FIREFOX: await ensureFirefox() })) && passed;
  },
};

await main(async () => {
  checkPrerequisites();
  return runParts(SUITES, process.argv.slice(2));
});
