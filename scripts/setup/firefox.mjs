// Finds Firefox and the sound server that it needs in tests, and installs them where that can be done.

import { join } from 'node:path';
import { buildDir, findProgram } from '../lib/paths.mjs';
import { isStopping, UserError } from '../lib/process.mjs';
import { ensure } from '../lib/step.mjs';
import { aptInstall, canInstall } from './apt.mjs';

const PACKAGES = ['firefox-esr', 'pulseaudio', 'pulseaudio-utils'];

/** @returns {Promise<string>} Firefox's path, or '' if it or PulseAudio can't be had. Its flow is then skipped. */
export async function ensureFirefox() {
  const chosen = process.env.SOTTO_FIREFOX;
  if (chosen && !findProgram([chosen])) {
    throw new UserError(`SOTTO_FIREFOX is "${chosen}", which is not a program that can be run.`);
  }
  const find = () =>
    findProgram(['pulseaudio']) && findProgram(['pacat'])
      ? findProgram(chosen ? [chosen] : ['firefox-esr', 'firefox'])
      : undefined;

  if (canInstall()) {
    try {
      await ensure({
        title: 'Installing Firefox and PulseAudio',
        state: join(buildDir, 'steps/firefox'),
        key: '',
        outputs: [],
        isCurrent: () => find() !== undefined,
        work: (run) => aptInstall(run, PACKAGES),
      });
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
