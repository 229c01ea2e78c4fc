/** The helpers' kernel in Chromium, against the same source compiled for AVX2. The two take turns. */
import { execFileSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { percentile } from '../audio/percentile.ts';
import { launchBrowser } from '../support/browser.ts';
import { nativeProgram } from './pir-load.ts';
import type { Figure } from './report.ts';

const TURNS = 3;

const pathOf = (relative: string): string => fileURLToPath(new URL(relative, import.meta.url));

export async function compareKernels(): Promise<Figure[]> {
  const { outputFiles } = await build({
    entryPoints: [pathOf('helpers-page.ts')],
    bundle: true,
    format: 'esm',
    write: false,
  });
  const browser = await launchBrowser();
  const [wasm, native]: [number[], number[]] = [[], []];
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
    for (let turn = 0; turn < TURNS; turn++) {
      wasm.push(await page.evaluate<number>("import('/page.js').then((page) => page.measure())"));
      native.push(Number(execFileSync(nativeProgram('sotto-avx2-product'), { encoding: 'utf8' })));
    }
  } finally {
    await browser.close();
  }
  const [wasmGiga, avx2Giga] = [percentile(wasm, 50) / 1e9, percentile(native, 50) / 1e9];
  return [
    {
      name: 'wasmOverNative',
      value: wasmGiga / avx2Giga,
      atLeast: 0.25,
      meaning: 'The kernel in Chromium over the AVX2 one',
    },
    {
      name: 'wasmGiga',
      value: wasmGiga,
      meaning: 'Billions of 16-bit multiply-adds a second, with copying and packing',
    },
    { name: 'avx2Giga', value: avx2Giga, meaning: 'The same for AVX2, without them' },
  ];
}
