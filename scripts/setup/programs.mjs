// The two ways by which the tests get a program of someone else's: the user names it, or a step installs it.

import { findProgram } from '../lib/paths.mjs';
import { UserError } from '../lib/process.mjs';
import { ensure } from '../lib/step.mjs';

/**
 * @param {string} variable
 * @param {string} [searchPath]
 * @returns {string | undefined} The path of the program that the variable names, if it is set.
 */
export function chosenProgram(variable, searchPath) {
  const chosen = process.env[variable];
  if (!chosen) return undefined;
  const path = findProgram([chosen], searchPath);
  if (!path) throw new UserError(`${variable} is "${chosen}", which is not a program that can be run.`);
  return path;
}

/**
 * A step that runs only if `find` finds nothing.
 * @param {string} title
 * @param {string} state
 * @param {() => string | undefined} find
 * @param {(run: import('../lib/step.mjs').Run) => Promise<void>} work
 * @returns {Promise<void>}
 */
export async function installIfMissing(title, state, find, work) {
  await ensure({ title, state, key: '', outputs: [], isCurrent: () => find() !== undefined, work });
}
