/** Runs pir-page.ts in Chromium. The page's requests are answered from memory, so no server is needed. */
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { launchBrowser } from '../support/browser.ts';
import type { Figure } from './report.ts';

const pathOf = (relative: string): string => fileURLToPath(new URL(relative, import.meta.url));

export async function measureInChromium(): Promise<Figure[]> {
  const { outputFiles } = await build({
    entryPoints: [pathOf('pir-page.ts')],
    bundle: true,
    format: 'esm',
    write: false,
  });
  const browser = await launchBrowser();
  try {
    const page = await browser.newPage();
    await page.route('**/*', (route) => route.fulfill({ contentType: 'text/html', body: '' }));
    await page.route('**/page.js', (route) =>
      route.fulfill({ contentType: 'text/javascript', body: outputFiles[0]?.text ?? '' }),
    );
    await page.route('**/sotto.wasm', (route) =>
      route.fulfill({ path: pathOf('../../wasm/dist/sotto.wasm') }),
    );
    await page.goto('http://localhost/');
    return await page.evaluate<Figure[]>("import('/page.js').then((page) => page.measure())");
  } finally {
    await browser.close();
  }
}
