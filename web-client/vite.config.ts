/** Builds the page as a static bundle that loads all its code at start, with a service worker that keeps it. */
import { createHash } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { fileURLToPath } from 'node:url';
import { defineConfig, type Plugin, transformWithOxc } from 'vite';

/** Emits `sw.js` with the list of built files. Its bytes change whenever any of theirs do. */
function serviceWorker(): Plugin {
  const path = fileURLToPath(new URL('src/shell/service-worker.ts', import.meta.url));
  return {
    name: 'sotto:service-worker',
    apply: 'build',
    enforce: 'post',
    async generateBundle(_options, bundle): Promise<void> {
      const { code } = await transformWithOxc(await readFile(path, 'utf8'), path);
      const names = Object.keys(bundle).sort();
      const hash = createHash('sha256').update(code).update(names.join());
      // The page is the only file whose name holds no hash of its content.
      const page = bundle['index.html'];
      if (page?.type !== 'asset') this.error('The bundle has no index.html to precache.');
      const build = {
        id: hash.update(page.source).digest('hex').slice(0, 16),
        assets: names.filter((name) => name !== page.fileName),
      };
      const source = `const BUILD = ${JSON.stringify(build)};\n${code.replace(/^export \{\};$/m, '')}`;
      this.emitFile({ type: 'asset', fileName: 'sw.js', source });
    },
  };
}

export default defineConfig({
  base: './',
  plugins: [serviceWorker()],
  oxc: { jsx: { runtime: 'automatic', importSource: 'preact' } },
  worker: { format: 'es' },
  build: {
    target: 'es2022',
    // The content security policy allows no script or WebAssembly from a data URL.
    assetsInlineLimit: 0,
    modulePreload: { polyfill: false },
  },
  server: {
    headers: { 'Cross-Origin-Opener-Policy': 'same-origin', 'Cross-Origin-Embedder-Policy': 'require-corp' },
  },
});
