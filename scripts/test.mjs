// `npm test -- [SUITE...]`: sets up what the tests need, and runs them.

import { join } from 'node:path';
import { runParts } from './lib/parts.mjs';
import { buildDir, npmBin } from './lib/paths.mjs';
import { main, succeeds } from './lib/process.mjs';
import { ensureChromium } from './setup/chromium.mjs';
import { checkPrerequisites } from './setup/prerequisites.mjs';
import { build, PRODUCT } from './setup/targets.mjs';
import { ensureToolchain } from './setup/toolchain.mjs';

const SUITES = {
  async cpp() {
    await build(['native-tests']);
    const { bin } = await ensureToolchain();
    const args = ['--test-dir', join(buildDir, 'native'), '--output-on-failure', '--no-tests=error'];
    return succeeds(bin('ctest'), args);
  },
  async unit() {
    await build([...PRODUCT, 'speech']);
    return succeeds(npmBin('vitest'), ['run'], { SOTTO_CHROMIUM: await ensureChromium() });
  },
  async browser() {
    await build([...PRODUCT, 'speech']);
    const args = ['test', '--config', 'e2e/playwright.config.ts'];
    return succeeds(npmBin('playwright'), args, { SOTTO_CHROMIUM: await ensureChromium() });
  },
};

await main(async () => {
  checkPrerequisites();
  return runParts(SUITES, process.argv.slice(2));
});
