// Serves the page with hot reloading, and passes its API calls and its socket to the server on the given port.
// It runs as its own process, because `npm run dev` starts before Vite is installed.

import { join } from 'node:path';
import { createServer } from 'vite';
import { root } from './lib/paths.mjs';

const target = `http://127.0.0.1:${process.argv[2]}`;
const vite = await createServer({
  root: join(root, 'web-client'),
  clearScreen: false,
  server: { proxy: { '/v1/': { target, ws: true }, '/deployment.json': { target } } },
});
await vite.listen();
console.error(`The page that reloads on change is at ${vite.resolvedUrls?.local[0]}`);
