// `npm run fuzz -- [wire] [worker] [OPTIONS]`: builds what the fuzzers need, and runs them.

import { npmBin, root } from './lib/paths.mjs';
import { main, start } from './lib/process.mjs';
import { build, PRODUCT } from './setup/targets.mjs';

await main(async () => {
  const args = process.argv.slice(2);
  const needsWorkers = !args.includes('--help') && (args.includes('worker') || !args.includes('wire'));
  await build([...PRODUCT, ...(needsWorkers ? ['sanitized'] : [])]);
  return start(npmBin('tsx'), ['e2e/fuzz/main.ts', ...args], { cwd: root }).exited;
});
