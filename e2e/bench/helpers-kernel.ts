/** The helpers' kernel in Chromium, against the same source compiled for AVX2. The two take turns. */
import { execFileSync } from 'node:child_process';
import { percentile } from '../audio/percentile.ts';
import { inChromium } from './in-chromium.ts';
import { nativeProgram } from './pir-load.ts';
import type { Figure } from './report.ts';

const TURNS = 3;

export async function compareKernels(): Promise<Figure[]> {
  const [wasm, native]: [number[], number[]] = [[], []];
  await inChromium('helpers-page.ts', async (measure: () => Promise<number>) => {
    for (let turn = 0; turn < TURNS; turn++) {
      wasm.push(await measure());
      native.push(Number(execFileSync(nativeProgram('sotto-avx2-product'), { encoding: 'utf8' })));
    }
  });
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
