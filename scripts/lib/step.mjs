// One resumable step of the set-up: skipped when done, locked while it runs, logged, and shown on stderr.
//
// A step's stamp is removed before its work starts and written after it ends, so work that was cut short
// at any point counts as not done.

import {
  closeSync,
  existsSync,
  mkdirSync,
  openSync,
  readFileSync,
  rmSync,
  writeFileSync,
  writeSync,
} from 'node:fs';
import { basename, dirname } from 'node:path';
import { withLock } from './lock.mjs';
import { startTethered, UserError } from './process.mjs';
import { showProgress } from './progress.mjs';

const TAIL_LINES = 40;

/**
 * Runs a program with its output in the step's log, and throws unless it succeeds. `env` adds to ours.
 * @typedef {(program: string, args: readonly string[], options?: { cwd?: string, env?: NodeJS.ProcessEnv })
 *   => Promise<void>} Run
 */

/**
 * @typedef {object} Step
 * @property {string} title What it does, as shown to the user.
 * @property {string} state A path to which `.done`, `.lock` and `.log` are added.
 * @property {string} key Identifies the inputs: the step runs again when this changes.
 * @property {readonly string[]} outputs The step also runs again when one of these is missing.
 * @property {() => boolean} [isCurrent] Replaces the stamp, for work that may also be done by hand.
 * @property {(run: Run) => Promise<void>} work Must cope with whatever an interrupted run left.
 */

/**
 * @param {Step} step
 * @returns {boolean}
 */
function isDone({ state, key, outputs, isCurrent }) {
  if (isCurrent) return isCurrent();
  try {
    return readFileSync(`${state}.done`, 'utf8') === key && outputs.every((path) => existsSync(path));
  } catch {
    return false;
  }
}

/**
 * @param {Step} step
 * @returns {Promise<void>}
 */
async function perform({ title, state, key, outputs, work }) {
  const logPath = `${state}.log`;
  const lastLines = (/** @type {number} */ count) =>
    readFileSync(logPath, 'utf8').trimEnd().split('\n').slice(-count).join('\n');
  rmSync(`${state}.done`, { force: true });
  const log = openSync(logPath, 'w');
  const progress = showProgress(title, () => lastLines(1));

  /** @type {Run} */
  const run = async (program, args, options) => {
    writeSync(log, `$ ${program} ${args.join(' ')}\n`);
    const code = await startTethered(program, args, { ...options, log }).exited;
    if (code === 0) return;
    throw new UserError(
      `${lastLines(TAIL_LINES)}\n\n${title} failed: ${basename(program)} exited with ${code}.\n` +
        `The whole log is ${logPath}. Run the same command again to resume from here.`,
    );
  };

  try {
    await work(run);
    const missing = outputs.find((path) => !existsSync(path));
    if (missing) throw new UserError(`${title} did not produce ${missing}. The log is ${logPath}.`);
    writeFileSync(`${state}.done`, key);
    progress.end('done');
  } catch (error) {
    progress.end('stopped');
    throw error;
  } finally {
    closeSync(log);
  }
}

/**
 * Makes sure that `step` is done, by this process or by another that is already at it.
 * @param {Step} step
 * @returns {Promise<void>}
 */
export async function ensure(step) {
  if (isDone(step)) return;
  mkdirSync(dirname(step.state), { recursive: true });
  await withLock(
    `${step.state}.lock`,
    async () => {
      if (!isDone(step)) await perform(step);
    },
    () => console.error(`${step.title}: waiting for another set-up that is doing this`),
  );
}
