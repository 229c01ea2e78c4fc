/** Runs a benchmark in a network namespace of its own, which has no way out and ends with its last process. */
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import type { Benchmark, Figure } from '../report.ts';

const UNSHARE = ['--map-root-user', '--net'];
const SELF = fileURLToPath(import.meta.url);

type Report = { readonly progress: string } | { readonly figures: Figure[] };

/** `module` exports the benchmark as `run`. */
export function isolated(module: URL): Benchmark {
  return async (progress) => {
    const trial = spawnSync('unshare', [...UNSHARE, 'true'], { encoding: 'utf8' });
    if (trial.status !== 0) {
      throw new Error(
        `this benchmark needs Linux, unshare, and either user namespaces or root: ${trial.error?.message ?? trial.stderr}`,
      );
    }
    const child = spawn('unshare', [...UNSHARE, process.execPath, ...process.execArgv, SELF, module.href], {
      stdio: ['ignore', 2, 2, 'ipc'],
    });
    let figures: Figure[] | undefined;
    child.on('message', (report: Report) => {
      if ('figures' in report) figures = report.figures;
      else progress(report.progress);
    });
    const [code, signal] = await once(child, 'close');
    if (!figures) throw new Error(`the benchmark ended with ${signal ?? code}`);
    return figures;
  };
}

if (process.argv[1] === SELF) {
  const orphaned = (): never => process.exit(1);
  process.on('disconnect', orphaned);
  const { run }: { run: Benchmark } = await import(process.argv[2] ?? '');
  const figures = await run((progress) => process.send?.({ progress } satisfies Report));
  process.send?.({ figures } satisfies Report, () => process.exit(0));
}
