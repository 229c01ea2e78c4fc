// Finds the Dovecot against which the IMAP store is tested, and installs it where that can be done. It can't be
// unpacked into the cache, since it loads modules from a fixed path.

import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { buildDir, findProgram } from '../lib/paths.mjs';
import { UserError } from '../lib/process.mjs';
import { ensure } from '../lib/step.mjs';
import { aptInstall, canInstall } from './apt.mjs';

/** @returns {Promise<string>} Its path, or '' if it can't be had. Its tests are then skipped. */
export async function ensureDovecot() {
  const chosen = process.env.SOTTO_DOVECOT;
  const find = () => findProgram([chosen || 'dovecot'], [process.env.PATH, '/usr/sbin'].join(delimiter));
  if (chosen && !find())
    throw new UserError(`SOTTO_DOVECOT is "${chosen}", which is not a program that can be run.`);
  if (canInstall()) {
    await ensure({
      title: 'Installing Dovecot',
      state: join(buildDir, 'steps/dovecot'),
      key: '',
      outputs: [],
      isCurrent: () => find() !== undefined,
      async work(run) {
        await aptInstall(run, ['dovecot-imapd']);
        // The package starts a server for the whole machine. The tests run their own, on loopback.
        if (existsSync('/run/systemd/system')) await run('systemctl', ['disable', '--now', 'dovecot']);
      },
    });
  }
  const path = find();
  if (!path) console.error("The IMAP store's tests will be skipped. They need dovecot-imapd 2.3.");
  return path ?? '';
}
