// Finds the Dovecot against which the IMAP store is tested, and installs it where that can be done. It can't be
// unpacked into the cache, since it loads modules from a fixed path.

import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { buildDir, findProgram } from '../lib/paths.mjs';
import { aptInstall, canInstall } from './apt.mjs';
import { chosenProgram, installIfMissing } from './programs.mjs';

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
  const searchPath = [process.env.PATH, '/usr/sbin'].join(delimiter);
  const chosen = chosenProgram('SOTTO_DOVECOT', searchPath);
  const find = () => chosen ?? findProgram(['dovecot'], searchPath);
  if (canInstall()) {
    await installIfMissing(
      'Installing Dovecot',
      join(buildDir, 'steps/dovecot'),
      find,
      installWithoutService,
    );
  }
  const path = find();
  // Dovecot 2.4 reads none of the settings of 2.3.
  if (path && spawnSync(path, ['--version'], { encoding: 'utf8' }).stdout?.startsWith('2.3.')) return path;
  console.error("The IMAP store's tests will be skipped. They need dovecot-imapd 2.3.");
  return '';
}
