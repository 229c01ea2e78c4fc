// `npm run -s sotto -- ARGS` and `npm start`: builds what is out of date, then runs the command line.

import { main, start } from './lib/process.mjs';
import { CLI } from './setup/bundles.mjs';
import { build, PRODUCT } from './setup/targets.mjs';

await main(async () => {
  await build(PRODUCT);
  // npm moves to the checkout's root, but paths in the arguments are meant from where the user stands.
  const cwd = process.env.INIT_CWD;
  return start(process.execPath, ['--enable-source-maps', CLI, ...process.argv.slice(2)], { cwd }).exited;
});
