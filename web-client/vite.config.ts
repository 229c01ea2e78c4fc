/** Builds the page as a static bundle that loads all its code at start, with a service worker that keeps it. */
import { defineConfig } from 'vite';
import { sealBundle } from './plugins/seal-bundle.ts';

export default defineConfig({
  base: './',
  plugins: [sealBundle()],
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
