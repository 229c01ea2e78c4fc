// Runs other programs so that they stop when we are told to, and turns failures into exit codes.

import { spawn } from 'node:child_process';
import { constants } from 'node:os';
import { root } from './paths.mjs';

/** A failure that the user can act on. It is shown as its message alone, with no stack. */
export class UserError extends Error {}

/** @type {readonly NodeJS.Signals[]} */
const STOP_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'];

/** @type {Set<(signal: NodeJS.Signals) => void>} */
const stoppers = new Set();
/** @type {NodeJS.Signals | undefined} */
let stoppedBy;

/**
 * The exit code that a shell reports for a process ended by `signal`.
 * @param {NodeJS.Signals} signal
 * @returns {number}
 */
function exitCodeFor(signal) {
  return 128 + constants.signals[signal];
}

/** @returns {boolean} Whether this process has been told to stop. */
export function isStopping() {
  return stoppedBy !== undefined;
}

/**
 * @typedef {object} Child
 * @property {Promise<number>} exited Its exit code, as a shell would report it.
 * @property {(signal: NodeJS.Signals) => void} stop
 */

/**
 * Starts a program, on our own terminal unless `options` says otherwise. With `detached`, a signal goes to
 * its whole process group.
 * @param {string} program
 * @param {readonly string[]} args
 * @param {import('node:child_process').SpawnOptions} [options]
 * @returns {Child}
 */
export function start(program, args, options = {}) {
  if (stoppedBy) throw new UserError('Interrupted.');
  const child = spawn(program, args, { stdio: 'inherit', ...options });
  /** @type {Child['stop']} */
  const stop = (signal) => {
    if (child.pid === undefined || !stoppers.has(stop)) return;
    process.kill(options.detached ? -child.pid : child.pid, signal);
  };
  stoppers.add(stop);
  /** @type {Promise<number>} */
  const exited = new Promise((resolve, reject) => {
    child.once('error', (error) => {
      stoppers.delete(stop);
      reject(new UserError(`Could not run ${program}: ${error.message}`));
    });
    child.once('exit', (code, signal) => {
      stoppers.delete(stop);
      for (const pipe of child.stdio) pipe?.destroy();
      resolve(signal ? exitCodeFor(signal) : (code ?? 1));
    });
  });
  return { exited, stop };
}

/**
 * Starts a build tool, with its output in the open file `log`. It and its children stop when we do, even if we
 * are killed outright, so they can't go on writing where the next set-up resumes: a watcher in their
 * process group waits for the end of a pipe that only we hold.
 * @param {string} program
 * @param {readonly string[]} args
 * @param {{ log: number, cwd?: string, env?: NodeJS.ProcessEnv }} options `env` adds to ours.
 * @returns {Child}
 */
export function startTethered(program, args, { log, cwd, env }) {
  // Linux gives a new session the usual share of the processor, however small ours has been made.
  const keepShare =
    '{ read -r _ _ nice </proc/$PPID/autogroup && echo "$nice" >/proc/self/autogroup; } 2>/dev/null';
  const script = `${keepShare}; (read -r _ <&3; kill -s TERM 0) & exec "$@" 3<&-`;
  return start('/bin/sh', ['-c', script, 'sh', program, ...args], {
    cwd,
    env: { ...process.env, ...env },
    stdio: ['ignore', log, log, 'pipe'],
    detached: true,
  });
}

/**
 * Runs a script's body. Stop signals are passed on to its children, and it exits once they have.
 * @param {() => Promise<number>} body Resolves to the exit code.
 * @returns {Promise<void>}
 */
export async function main(body) {
  /** @type {(signal: NodeJS.Signals) => void} */
  const onSignal = (signal) => {
    stoppedBy = signal;
    if (stoppers.size === 0) process.exit(exitCodeFor(signal));
    for (const stop of stoppers) stop(signal);
  };
  for (const signal of STOP_SIGNALS) process.on(signal, onSignal);
  try {
    process.exitCode = await body();
  } catch (error) {
    if (stoppedBy) console.error('\nInterrupted. Run the same command again to resume.');
    else console.error(error instanceof UserError ? `\n${error.message}` : error);
    process.exitCode = stoppedBy ? exitCodeFor(stoppedBy) : 1;
    for (const stop of stoppers) stop('SIGTERM');
  } finally {
    for (const signal of STOP_SIGNALS) process.off(signal, onSignal);
  }
}

/**
 * Runs a program from the checkout's root, on our own terminal.
 * @param {string} program
 * @param {readonly string[]} args
 * @param {NodeJS.ProcessEnv} [env] Adds to ours.
 * @returns {Promise<boolean>}
 */
export async function succeeds(program, args, env) {
  return (await start(program, args, { cwd: root, env: { ...process.env, ...env } }).exited) === 0;
}
