/** Runs a module of this folder in Chromium. The page's requests are answered from memory, so no server is needed. */
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { launchBrowser } from '../support/browser.ts';

const pathOf = (relative: string): string => fileURLToPath(new URL(relative, import.meta.url));

/** `use` gets a function that calls the module's `measure` in the page, on plain data. */
export async function inChromium<Measured, Result>(
  module: string,
  use: (measure: (input?: unknown) => Promise<Measured>) => Promise<Result>,
): Promise<Result> {
  const { outputFiles } = await build({
    entryPoints: [pathOf(module)],
    bundle: true,
    format: 'esm',
    write: false,
  });
  const browser = await launchBrowser();
  try {
    const page = await browser.newPage();
    // For a module that talks to a server on loopback. An older Chromium neither knows nor needs it.
    await page
      .context()
      .grantPermissions(['local-network-access'])
      .catch(() => undefined);
    await page.route('**/*', (route) => route.fulfill({ contentType: 'text/html', body: '' }));
    await page.route('**/page.js', (route) =>
      route.fulfill({ contentType: 'text/javascript', body: outputFiles[0]?.text ?? '' }),
    );
    await page.route('**/sotto.wasm', (route) =>
      route.fulfill({ path: pathOf('../../wasm/dist/sotto.wasm') }),
    );
    await page.goto('http://localhost/');
    return await use((input = null) =>
      page.evaluate<Measured>(`import('/page.js').then((page) => page.measure(${JSON.stringify(input)}))`),
    );
  } finally {
    await browser.close();
  }
}
