// Finds the browser that tests and benchmarks drive, and installs one if there is none.

import { createRequire } from 'node:module';
import { join } from 'node:path';
import { buildDir, findProgram, isExecutable, npmBin, root } from '../lib/paths.mjs';
import { UserError } from '../lib/process.mjs';
import { aptInstall, canInstall } from './apt.mjs';
import { chosenProgram, installIfMissing } from './programs.mjs';

const NAMES = ['chromium', 'chromium-browser', 'google-chrome', 'google-chrome-stable'];

/** @returns {string | undefined} */
function findChromium() {
  const onPath = findProgram(NAMES);
  if (onPath) return onPath;
  const playwright = createRequire(join(root, 'e2e/package.json'))('@playwright/test');
  const downloaded = playwright.chromium.executablePath();
  return isExecutable(downloaded) ? downloaded : undefined;
}

/**
 * Needs the npm packages.
 * @returns {Promise<string>} The browser's path.
 */
export async function ensureChromium() {
  const chosen = chosenProgram('SOTTO_CHROMIUM');
  if (chosen) return chosen;
  await installIfMissing(
    'Installing Chromium',
    join(buildDir, 'steps/chromium'),
    findChromium,
    async (run) => {
      if (canInstall()) await aptInstall(run, ['chromium']);
      else await run(npmBin('playwright'), ['install', '--no-shell', 'chromium']);
    },
  );
  const path = findChromium();
  if (!path) throw new UserError('Could not install Chromium. Put it on PATH, or set SOTTO_CHROMIUM to it.');
  return path;
}
