/** Fuzzes the workers' pipes. Each trial has a process of its own, so that a leak shows when it ends. */
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { availableParallelism, tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Random } from '../random.ts';
import { Finding, type Order, type Outcome, runTrials, Tally, Trial } from '../trial.ts';
import { Pipe } from './pipe.ts';
import { COLUMNS, SCRIPTS, type Script } from './scripts.ts';

const SANITIZED = fileURLToPath(new URL('../../../build/sanitized', import.meta.url));
const SCRIPTS_PER_TRIAL = 4;

/** `programs` is the folder that holds the workers. */
export async function fuzzWorkers(
  order: Order,
  tally: Tally,
  programs: string = SANITIZED,
): Promise<Outcome> {
  const dir = mkdtempSync(join(tmpdir(), 'sotto-fuzz-'));
  writeFileSync(join(dir, COLUMNS.name), new Random('columns').bytes(COLUMNS.bytes));
  let kept = 0;

  async function run(trial: Trial, program: string, scripts: readonly Script[]): Promise<void> {
    const pipe = new Pipe(join(programs, program), dir, trial);
    try {
      for (const script of scripts) {
        await script(pipe, trial.random).catch((error: unknown) => {
          // After a mutant, the client's own checks may rightly fail.
          if (error instanceof Finding || !trial.tainted) throw error;
        });
      }
      await pipe.finish();
    } catch (error) {
      if (!(error instanceof Finding)) throw error;
      const input = `input-${kept++}`;
      writeFileSync(join(dir, input), Buffer.concat(pipe.input));
      throw new Finding(`${error.message}\nTo repeat it: cd ${dir} && ${join(programs, program)} < ${input}`);
    } finally {
      pipe.kill();
    }
  }

  try {
    for (const [program, scripts] of Object.entries(SCRIPTS))
      await run(new Trial(order.seed, `honest ${program}`, new Tally()), program, scripts);
    return await runTrials(order, availableParallelism(), tally, (trial) => {
      const program = trial.random.chance(0.15) ? 'sotto-video-worker' : 'sotto-worker';
      const scripts = Array.from({ length: SCRIPTS_PER_TRIAL }, () =>
        trial.random.pick(SCRIPTS[program] ?? []),
      );
      return run(trial, program, scripts);
    });
  } finally {
    if (kept === 0) rmSync(dir, { recursive: true });
  }
}
