// A lock between processes that a crash can't leave held.
//
// Each contender puts a claim with a unique name in the lock's folder, and holds the lock if it then sees
// no other live claim. Names are never reused, so removing a dead claim can't remove a newer, live one,
// which is the race that a single lock file has.

import { randomUUID } from 'node:crypto';
import { mkdirSync, readdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

const HEARTBEAT_MS = 5_000;
/** Covers what a process id can't: an id that was reused, or an owner on another host or in a container. */
const SILENT_AFTER_MS = 120_000;
const RETRY_MS = 200;

/**
 * @param {number} pid
 * @returns {boolean}
 */
function isRunning(pid) {
  try {
    process.kill(pid, 0);
    return true;
  } catch (error) {
    return /** @type {NodeJS.ErrnoException} */ (error).code === 'EPERM';
  }
}

/**
 * Removes the dead claims in `folder`, and says whether a live one other than `own` remains.
 * @param {string} folder
 * @param {string} own
 * @returns {boolean}
 */
function hasRival(folder, own) {
  return readdirSync(folder).some((claim) => {
    if (claim === own) return false;
    const [pid, host] = claim.split('@');
    const heardMs = statSync(join(folder, claim), { throwIfNoEntry: false })?.mtimeMs ?? 0;
    const gone = host === hostname() && !isRunning(Number(pid));
    if (!gone && Date.now() - heardMs < SILENT_AFTER_MS) return true;
    rmSync(join(folder, claim), { force: true });
    return false;
  });
}

/**
 * Runs `work` while no other caller, in any process, holds the lock at `folder`.
 * @template T
 * @param {string} folder
 * @param {() => Promise<T>} work
 * @param {() => void} [onWait] Called once, if the lock is busy.
 * @returns {Promise<T>}
 */
export async function withLock(folder, work, onWait) {
  const own = `${process.pid}@${hostname()}@${randomUUID()}`;
  const claim = () => writeFileSync(join(folder, own), '');
  const release = () => rmSync(join(folder, own), { force: true });
  mkdirSync(folder, { recursive: true });
  for (let attempt = 0; ; attempt++) {
    claim();
    if (!hasRival(folder, own)) break;
    release();
    if (attempt === 0) onWait?.();
    // Two contenders can see each other and both step back; a random pause breaks the tie.
    await sleep(RETRY_MS * (0.5 + Math.random()));
  }
  const heartbeat = setInterval(claim, HEARTBEAT_MS);
  try {
    return await work();
  } finally {
    clearInterval(heartbeat);
    release();
  }
}
