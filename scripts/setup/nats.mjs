// Finds the NATS server that the cluster's tests start, and fetches Debian's if there is none.

import { delimiter, join } from 'node:path';
import { cacheDir, findProgram } from '../lib/paths.mjs';
import { UserError } from '../lib/process.mjs';
import { aptUnpack, hasApt } from './apt.mjs';
import { chosenProgram, installIfMissing } from './programs.mjs';

/** @returns {Promise<string>} The server's path. */
export async function ensureNats() {
  const chosen = chosenProgram('SOTTO_NATS_SERVER');
  if (chosen) return chosen;
  const folder = join(cacheDir, 'nats-server');
  const folders = [process.env.PATH, '/usr/sbin', join(folder, 'usr/sbin'), join(folder, 'usr/bin')];
  const find = () => findProgram(['nats-server'], folders.join(delimiter));
  if (hasApt()) {
    await installIfMissing('Fetching the NATS server', folder, find, (run) =>
      aptUnpack(run, 'nats-server', folder),
    );
  }
  const path = find();
  if (!path)
    throw new UserError('Could not find nats-server. Put it on PATH, or set SOTTO_NATS_SERVER to it.');
  return path;
}
