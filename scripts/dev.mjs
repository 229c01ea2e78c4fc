// `npm run dev -- [SERVE_ARGS]`: runs the server, rebuilt and restarted on change, behind Vite's dev server.

import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fingerprintFiles } from './lib/fingerprint.mjs';
import { root } from './lib/paths.mjs';
import { isStopping, main, start, UserError } from './lib/process.mjs';
import { CLI } from './setup/bundles.mjs';
import { build, PRODUCT, SERVER } from './setup/targets.mjs';

const SERVER_SOURCES = ['coordinator/src', 'shared/src', 'shared/native', 'wasm', 'workers'];
/** Polling by content behaves the same on every system and with every editor's way of saving. */
const POLL_MS = 500;
const DEFAULT_PORT = '8080';

/** @returns {string | undefined} Nothing if a file went away while it was being read. */
function readSources() {
  try {
    return fingerprintFiles(root, SERVER_SOURCES);
  } catch {
    return undefined;
  }
}

/**
 * @param {readonly string[]} args
 * @returns {string}
 */
function portIn(args) {
  return /(?:^| )(?:--port[ =]|-p )(\d+)/.exec(args.join(' '))?.[1] ?? DEFAULT_PORT;
}

await main(async () => {
  const args = process.argv.slice(2);
  const port = portIn(args);
  const serve = () =>
    start(process.execPath, ['--enable-source-maps', CLI, 'serve', '--video-demo', '--port', port, ...args]);

  let built = readSources();
  await build(PRODUCT);
  let server = serve();
  const vite = start(process.execPath, [join(root, 'scripts/dev-page.mjs'), port]);
  /** @type {number | undefined} */
  let viteCode;
  vite.exited.then((code) => {
    viteCode = code;
  });

  while (viteCode === undefined && !isStopping()) {
    const sources = readSources();
    if (sources !== undefined && sources !== built) {
      built = sources;
      try {
        await build(SERVER);
        server.stop('SIGTERM');
        await server.exited;
        server = serve();
      } catch (error) {
        if (isStopping() || !(error instanceof UserError)) throw error;
        console.error(`${error.message}\nThe server was not restarted. Waiting for the next change.`);
      }
    }
    await sleep(POLL_MS);
  }
  if (!isStopping()) server.stop('SIGTERM');
  await Promise.all([server.exited, vite.exited]);
  return isStopping() ? 0 : (viteCode ?? 1);
});
