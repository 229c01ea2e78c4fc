// Finds the Dovecot against which the IMAP store is tested, and installs it where that can be done. It can't be
// unpacked into the cache, since it loads modules from a fixed path.

import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { buildDir, findProgram } from '../lib/paths.mjs';
import { UserError } from '../lib/process.mjs';
import { ensure } from '../lib/step.mjs';
import { aptInstall, canInstall } from './apt.mjs';

/** Debian's packages ask this program before they start a service. */
const POLICY = '/usr/sbin/policy-rc.d';
const NO_DOVECOT = `#!/bin/sh
# Left by Sotto's set-up, and safe to delete.
case "$*" in *dovecot*) exit 101 ;; esac
`;

/**
 * The package would start a server for the whole machine, on every address, now and at each boot.
 * @param {import('../lib/step.mjs').Run} run
 * @param {string} policy A machine's own is left as it is.
 * @returns {Promise<void>}
 */
export async function installWithoutService(run, policy = POLICY) {
  const ours = !existsSync(policy) || readFileSync(policy, 'utf8') === NO_DOVECOT;
  if (ours) writeFileSync(policy, NO_DOVECOT, { mode: 0o755 });
  try {
    await aptInstall(run, ['dovecot-imapd']);
    await run('update-rc.d', ['dovecot', 'disable']);
    if (existsSync('/run/systemd/system')) await run('systemctl', ['disable', '--now', 'dovecot']);
  } finally {
    if (ours) rmSync(policy, { force: true });
  }
}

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
      work: (run) => installWithoutService(run),
    });
  }
  const path = find();
  // Dovecot 2.4 reads none of the settings of 2.3.
  if (path && spawnSync(path, ['--version'], { encoding: 'utf8' }).stdout?.startsWith('2.3.')) return path;
  console.error("The IMAP store's tests will be skipped. They need dovecot-imapd 2.3.");
  return '';
}
