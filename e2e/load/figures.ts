/** A crowd's outcome, in the form that benchmarks print. */
import type { Figure } from '../bench/report.ts';
import type { Outcome } from './tally.ts';

const MEANINGS: Record<keyof Outcome, string> = {
  clients: 'Seated when the count began',
  seconds: 'How long it lasted',
  checkedFrames: 'Decoded by the sample, and compared with what was sent',
  wrongFrames: 'Those that differed from an upload that was in time',
  missedShare:
    'Ticks with a late upload or no whole answer, or frames that the sample lacks, whichever is more',
  latencyMsP50: "From the tick's upload deadline to the sample's decoded frame",
  latencyMsP99: 'The same',
  arrivalMsP99: "From that deadline to the answer's arrival, over all clients",
  datagramShare: 'Answers that came by a data channel',
};

export type Bounds = Partial<Record<keyof Outcome, Pick<Figure, 'atLeast' | 'atMost'>>>;

export const figuresOf = (outcome: Outcome, bounds: Bounds = {}): Figure[] =>
  (Object.keys(MEANINGS) as (keyof Outcome)[]).map((name) => ({
    name,
    value: outcome[name],
    meaning: MEANINGS[name],
    ...bounds[name],
  }));
