// Finds Firefox and the sound server that it needs in tests, and installs them where that can be done.

import { join } from 'node:path';
import { buildDir, findProgram } from '../lib/paths.mjs';
import { isStopping, UserError } from '../lib/process.mjs';
import { aptInstall, canInstall } from './apt.mjs';
import { chosenProgram, installIfMissing } from './programs.mjs';

const PACKAGES = ['firefox-esr', 'pulseaudio', 'pulseaudio-utils'];

/** @returns {Promise<string>} Firefox's path, or '' if it or PulseAudio can't be had. Its flow is then skipped. */
export async function ensureFirefox() {
  const chosen = chosenProgram('SOTTO_FIREFOX');
  const find = () =>
    findProgram(['pulseaudio']) && findProgram(['pacat'])
      ? (chosen ?? findProgram(['firefox-esr', 'firefox']))
      : undefined;

  if (canInstall()) {
    try {
      await installIfMissing(
        'Installing Firefox and PulseAudio',
        join(buildDir, 'steps/firefox'),
        find,
        (run) => aptInstall(run, PACKAGES),
      );
    } catch (error) {
      // Not every system with apt-get has these packages.
      if (isStopping() || !(error instanceof UserError)) throw error;
      console.error(error.message);
    }
  }
  const path = find();
  if (!path) console.error(`The Firefox flow will be skipped. It needs ${PACKAGES.join(', ')}.`);
  return path ?? '';
}
