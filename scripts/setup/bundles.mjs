// Bundles the TypeScript: the page by Vite, and the server's programs by esbuild. Both need the npm packages
// and the wasm module.

import { join } from 'node:path';
import { fingerprintFiles } from '../lib/fingerprint.mjs';
import { buildDir, npmBin, root } from '../lib/paths.mjs';
import { ensure } from '../lib/step.mjs';

export const CLI = join(root, 'coordinator/dist/cli.js');

const COMMON_INPUTS = ['package-lock.json', 'tsconfig.base.json', 'shared/src', 'wasm/src', 'wasm/dist'];

/** @returns {Promise<void>} */
export function ensureWebBundle() {
  return ensure({
    title: 'Bundling the web app',
    state: join(buildDir, 'steps/web'),
    key: fingerprintFiles(root, [...COMMON_INPUTS, 'web-client']),
    outputs: [join(root, 'web-client/dist/index.html')],
    // Under a test runner, NODE_ENV would otherwise give a development build.
    work: (run) =>
      run(npmBin('vite'), ['build'], { cwd: join(root, 'web-client'), env: { NODE_ENV: 'production' } }),
  });
}

/** @returns {Promise<void>} */
export function ensureCoordinatorBundle() {
  const script = 'scripts/setup/bundle-coordinator.mjs';
  return ensure({
    title: 'Bundling the server',
    state: join(buildDir, 'steps/coordinator'),
    key: fingerprintFiles(root, [...COMMON_INPUTS, 'coordinator/src', script]),
    outputs: [CLI, ...['echo.js', 'mail-sealer.js'].map((name) => join(root, 'coordinator/dist', name))],
    work: (run) => run(process.execPath, [script], { cwd: root }),
  });
}
