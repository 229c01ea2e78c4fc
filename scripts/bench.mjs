// `npm run -s bench -- NAME [--json]`: sets up what the benchmarks need, and runs one. Only it writes to stdout.

import { npmBin, root } from './lib/paths.mjs';
import { main, start } from './lib/process.mjs';
import { ensureChromium } from './setup/chromium.mjs';
import { ensureNats } from './setup/nats.mjs';
import { build, PRODUCT } from './setup/targets.mjs';

await main(async () => {
  await build([...PRODUCT, 'native-bench', 'speech']);
  const nats = process.argv.includes('cluster') && { SOTTO_NATS_SERVER: await ensureNats() };
  const env = { ...process.env, ...nats, SOTTO_CHROMIUM: await ensureChromium() };
  return start(npmBin('tsx'), ['e2e/bench/main.ts', ...process.argv.slice(2)], { cwd: root, env }).exited;
});
