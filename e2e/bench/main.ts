/** `npm run -s bench -- NAME [--json]`. Results go to standard output, and progress to standard error. */
import { releaseWebRtc } from '@sotto/coordinator/datagrams/gateway';
import { isolated } from './link/isolated.ts';
import { asJson, asTable, type Benchmark } from './report.ts';

const BENCHMARKS: Readonly<Record<string, () => Promise<{ run: Benchmark }>>> = {
  call: () => import('./call.ts'),
  'lossy-call': async () => ({ run: isolated(new URL('./lossy-call.ts', import.meta.url)) }),
  crowd: () => import('./crowd.ts'),
  messages: () => import('./messages.ts'),
  mail: () => import('./mail.ts'),
  cluster: () => import('./cluster.ts'),
  discovery: () => import('./discovery.ts'),
  helpers: () => import('./helpers.ts'),
  pir: () => import('./pir.ts'),
  video: () => import('./video.ts'),
  timing: () => import('./timing.ts'),
  soak: () => import('../soak/soak.ts'),
};

const args = process.argv.slice(2);
const [name = '', ...extra] = args.filter((arg) => arg !== '--json');
const load = Object.hasOwn(BENCHMARKS, name) && extra.length === 0 ? BENCHMARKS[name] : undefined;
if (load) {
  const figures = await (await load()).run((message) => console.error(message));
  console.log(args.includes('--json') ? asJson(figures) : asTable(figures));
  releaseWebRtc();
} else {
  console.error(
    `Usage: npm run -s bench -- NAME [--json]\nNAME is one of: ${Object.keys(BENCHMARKS).join(', ')}`,
  );
  process.exitCode = args.includes('--help') ? 0 : 2;
}
