// Bundles the server's programs with our workspaces inside and npm packages left outside.
// It runs as its own process, because the set-up starts before esbuild is installed.

import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';
import { root } from '../lib/paths.mjs';

/** @type {import('esbuild').Plugin} */
const npmPackagesOutside = {
  name: 'npm-packages-outside',
  setup(bundler) {
    bundler.onResolve({ filter: /^[^./#]/ }, ({ path }) =>
      path.startsWith('@sotto/') ? undefined : { external: true },
    );
  },
};

rmSync(join(root, 'coordinator/dist'), { recursive: true, force: true });
await build({
  absWorkingDir: root,
  entryPoints: {
    cli: './coordinator/src/cli.ts',
    echo: './coordinator/src/echo/main.ts',
    'mail-sealer': './coordinator/src/mail/post/sealer-thread.ts',
  },
  outdir: 'coordinator/dist',
  bundle: true,
  // The pieces lie beside the programs, since paths.ts counts on that depth.
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20.19',
  sourcemap: true,
  plugins: [npmPackagesOutside],
  // esbuild has already printed the errors, and a stack would push them out of the log's tail.
}).catch(() => process.exit(1));
