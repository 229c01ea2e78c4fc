/** How well the moments at which uploads arrive tell a talking browser from an idle one. */
import { percentile } from '../audio/percentile.ts';
import { Cast } from '../support/cast.ts';
import type { Benchmark, Figure } from './report.ts';
import { classify, type Window } from './timing-classifier.ts';
import { runTrial, type TrialOptions } from './timing-trial.ts';

const TRIAL = { blocks: 6, rounds: 5 } as const;
const LEAK_MS = 10;

/** How far uploads were from the median of their window. */
function jitterMs(windows: readonly Window[], percent: number): number {
  const distances = windows.flatMap(({ offsetsMs }) => {
    const offsets = offsetsMs.filter((offset) => offset !== undefined);
    return offsets.map((offset) => Math.abs(offset - percentile(offsets, 50)));
  });
  return percentile(distances, percent);
}

function figuresOf(name: string, who: string, windows: readonly Window[]): Figure[] {
  const { auc, low, high } = classify(windows);
  const jitters = (['Idle', 'Talking'] as const).flatMap((state) => {
    const own = windows.filter(({ talking }) => talking === (state === 'Talking'));
    return [50, 95].map((percent) => ({
      name: `${name}${state}JitterMsP${percent}`,
      value: jitterMs(own, percent),
      meaning: "An upload's distance from its window's median",
    }));
  });
  return [
    { name: `${name}Auc`, value: auc, meaning: `Held-out AUC on ${who}; 0.5 is guessing` },
    { name: `${name}AucLow`, value: low, meaning: 'Its 95% interval, from' },
    { name: `${name}AucHigh`, value: high, meaning: 'and to' },
    ...jitters,
  ];
}

/** Each kind has the machine to itself, or one kind's calls would show in the other's idle times. */
async function alone(options: TrialOptions, progress: (message: string) => void): Promise<Window[]> {
  const cast = new Cast();
  try {
    return await runTrial(cast, options, progress);
  } finally {
    await cast.close();
  }
}

export const run: Benchmark = async (progress) => {
  const honest = await alone(TRIAL, progress);
  const leaky = await alone({ ...TRIAL, leakMs: LEAK_MS }, progress);
  return [
    {
      name: 'windows',
      value: honest.length,
      meaning: 'Of one round, for each kind of client; half are talking',
    },
    ...figuresOf('honest', "Sotto's client", honest),
    ...figuresOf('leaky', `a client that sends up to ${LEAK_MS} ms late in a call`, leaky),
  ];
};
