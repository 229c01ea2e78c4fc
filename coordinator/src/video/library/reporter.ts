/** How long work tells the operator where it stands. It all goes to stderr. */
import cliProgress from 'cli-progress';

const STEPS = 1000;
/** A log gets a line this often, where a terminal gets a bar that moves. */
const LOG_INTERVAL_MS = 10_000;

export interface Reporter {
  task<T>(label: string, work: (progress: (fraction: number) => void) => Promise<T>): Promise<T>;
  readonly warn: (warning: string) => void;
}

export const SILENT: Reporter = { task: (_label, work) => work(() => {}), warn: () => {} };

export function progressBars(): Reporter {
  /** Warnings wait while a bar has the line. */
  let held: string[] | undefined;
  const warn = (warning: string) => {
    if (held) held.push(warning);
    else console.error(`warning: ${warning}`);
  };
  return {
    warn,
    async task(label, work) {
      const bar = new cliProgress.SingleBar({
        format: (options, { progress, eta }) => {
          const left =
            progress > 0 && progress < 1 && eta > 0
              ? `, ${cliProgress.Format.TimeFormat(eta, options, 1)} left`
              : '';
          return `${cliProgress.Format.BarFormat(progress, options)} ${`${Math.floor(progress * 100)}%`.padStart(4)}  ${label}${left}`;
        },
        barsize: 24,
        barCompleteChar: '█',
        barIncompleteChar: '░',
        etaBuffer: 100,
        linewrap: true,
        noTTYOutput: true,
        notTTYSchedule: LOG_INTERVAL_MS,
      });
      const warnings: string[] = [];
      held = warnings;
      bar.start(STEPS, 0);
      try {
        const result = await work((fraction) => bar.update(Math.floor(fraction * STEPS)));
        bar.update(STEPS);
        return result;
      } finally {
        bar.stop();
        held = undefined;
        warnings.forEach(warn);
      }
    },
  };
}
