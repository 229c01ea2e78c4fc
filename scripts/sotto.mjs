// `npm run -s sotto -- ARGS`, `npm start` and `npm run demo`: builds what is out of date, then runs the command line.

import { pathToFileURL } from 'node:url';
import { main } from './lib/process.mjs';
import { CLI } from './setup/bundles.mjs';
import { build, PRODUCT } from './setup/targets.mjs';

await main(async () => {
  await build(PRODUCT);
  return 0;
});

if (process.exitCode === 0) {
  // The command takes over this process, so its signals and exit code need no passing on.
  process.argv[1] = CLI;
  process.setSourceMapsEnabled(true);
  // npm moves to the checkout's root, but paths in the arguments are meant from where the user stands.
  if (process.env.INIT_CWD) process.chdir(process.env.INIT_CWD);
  await import(pathToFileURL(CLI).href);
}
