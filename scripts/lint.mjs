// `npm run lint -- [PART...]`: runs the linters. It changes no source.

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { runParts } from './lib/parts.mjs';
import { npmBin, root } from './lib/paths.mjs';
import { main, succeeds } from './lib/process.mjs';
import { checkFormat, checkTidy } from './lint/cpp.mjs';
import { checkImports } from './lint/imports.mjs';
import { checkPrerequisites } from './setup/prerequisites.mjs';
import { build } from './setup/targets.mjs';

const LINTERS = {
  async biome() {
    await build(['packages']);
    return succeeds(npmBin('biome'), ['check', '--error-on-warnings', '.']);
  },
  async types() {
    await build(['packages']);
    /** @type {{ references: { path: string }[] }} */
    const { references } = JSON.parse(readFileSync(join(root, 'tsconfig.json'), 'utf8'));
    const results = [];
    for (const { path } of references) results.push(await succeeds(npmBin('tsc'), ['--project', path]));
    return results.every(Boolean);
  },
  async imports() {
    const problems = checkImports(root);
    for (const problem of problems) console.error(problem);
    return problems.length === 0;
  },
  async cpp() {
    return [await checkFormat(), await checkTidy('native'), await checkTidy('wasm')].every(Boolean);
  },
};

await main(async () => {
  checkPrerequisites();
  return runParts(LINTERS, process.argv.slice(2));
});
