// `npm run -s load -- URL [OPTIONS]`: builds what the load generator needs, and runs it. Only it writes to stdout.

import { npmBin, root } from './lib/paths.mjs';
import { main, start } from './lib/process.mjs';
import { build } from './setup/targets.mjs';

await main(async () => {
  await build(['packages', 'wasm']);
  return start(npmBin('tsx'), ['e2e/load/main.ts', ...process.argv.slice(2)], { cwd: root }).exited;
});
