// Runs the named parts of a check, such as the test suites or the linters, and sums them up.

import { isStopping, UserError } from './process.mjs';

/**
 * Runs every chosen part, even after one fails, so that one run shows all that is wrong.
 * @param {Record<string, () => Promise<boolean>>} parts Each resolves to whether it passed.
 * @param {readonly string[]} names None means all.
 * @returns {Promise<number>} The exit code.
 */
export async function runParts(parts, names) {
  const unknown = names.find((name) => !Object.hasOwn(parts, name));
  if (unknown) throw new UserError(`No part "${unknown}". The parts are: ${Object.keys(parts).join(', ')}.`);
  const outcomes = [];
  for (const [name, part] of Object.entries(parts)) {
    if (names.length > 0 && !names.includes(name)) continue;
    console.error(`\n== ${name}`);
    const passed = await part().catch((error) => {
      if (isStopping() || !(error instanceof UserError)) throw error;
      console.error(error.message);
      return false;
    });
    outcomes.push({ name, passed });
  }
  console.error(`\n${outcomes.map(({ name, passed }) => `${name}: ${passed ? 'ok' : 'FAILED'}`).join('\n')}`);
  return outcomes.every(({ passed }) => passed) ? 0 : 1;
}
