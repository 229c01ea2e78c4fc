/** A trial is one numbered case: its choices, and what became of each input. The numbers make a run replayable. */
import { setTimeout as sleep } from 'node:timers/promises';
import { Random } from './random.ts';

/** Far beyond what any reply takes, even under the sanitizers on a busy machine. */
const PATIENCE_MS = 60_000;

/** The product broke one of its rules. */
export class Finding extends Error {}

export async function inTime<Result>(what: string, work: Promise<Result>): Promise<Result> {
  const done = new AbortController();
  const late = sleep(PATIENCE_MS, undefined, { signal: done.signal }).then(() => {
    throw new Finding(`${what} took over ${PATIENCE_MS / 1000} s`);
  });
  return Promise.race([work, late]).finally(() => done.abort());
}

interface Counts {
  sent: number;
  accepted: number;
}

/** For each type of input, how many were sent and accepted, intact and mutated. */
export class Tally {
  readonly #types = new Map<string, { intact: Counts; mutated: Counts }>();

  count(type: string, mutated: boolean, accepted: boolean): void {
    const row = this.#types.get(type) ?? {
      intact: { sent: 0, accepted: 0 },
      mutated: { sent: 0, accepted: 0 },
    };
    this.#types.set(type, row);
    const counts = mutated ? row.mutated : row.intact;
    counts.sent++;
    counts.accepted += Number(accepted);
  }

  toString(): string {
    const cells = ({ sent, accepted }: Counts): string[] => [
      `${sent}`,
      sent > 0 ? `${Math.round((100 * accepted) / sent)}%` : '-',
    ];
    const rows = [...this.#types].sort(([a], [b]) => a.localeCompare(b));
    const total = (kind: 'intact' | 'mutated'): Counts => ({
      sent: rows.reduce((sum, [, row]) => sum + row[kind].sent, 0),
      accepted: rows.reduce((sum, [, row]) => sum + row[kind].accepted, 0),
    });
    return [
      ['Input', 'Intact', 'Accepted', 'Mutated', 'Accepted'],
      ...rows.map(([type, { intact, mutated }]) => [type, ...cells(intact), ...cells(mutated)]),
      ['All', ...cells(total('intact')), ...cells(total('mutated'))],
    ]
      .map(([type = '', ...rest]) => type.padEnd(42) + rest.map((cell) => cell.padStart(10)).join(''))
      .join('\n');
  }
}

export class Trial {
  readonly random: Random;
  /** Whether a mutant has been sent. From then on an intact input may rightly be refused. */
  tainted = false;
  readonly #rate: number;
  readonly #tally: Tally;

  /** An honest trial mutates nothing, and any refusal in it is a finding. */
  constructor(seed: number, name: number | `honest ${string}`, tally: Tally) {
    this.random = new Random(`${seed} ${name}`);
    this.#rate = typeof name === 'number' ? this.random.pick([0.1, 0.3, 0.6]) : 0;
    this.#tally = tally;
  }

  get honest(): boolean {
    return this.#rate === 0;
  }

  /** Whether to mutate the next input. */
  mutates(): boolean {
    const mutates = this.random.chance(this.#rate);
    this.tainted ||= mutates;
    return mutates;
  }

  record(type: string, mutated: boolean, refusal: string | undefined): void {
    this.#tally.count(type, mutated, refusal === undefined);
    if (refusal !== undefined && this.honest) throw new Finding(`an honest ${type} was refused: ${refusal}`);
  }
}

export interface Order {
  readonly seed: number;
  readonly seconds: number;
  /** Runs this trial alone. */
  readonly trial: number | undefined;
}

export interface Outcome {
  readonly trials: number;
  readonly findings: string[];
}

/** Runs trials, `lanes` at a time, until the time is up or one finds something. */
export async function runTrials(
  order: Order,
  lanes: number,
  tally: Tally,
  run: (trial: Trial, index: number) => Promise<void>,
): Promise<Outcome> {
  const endMs = Date.now() + order.seconds * 1000;
  const findings: string[] = [];
  let trials = 0;
  const goesOn = (): boolean =>
    order.trial === undefined ? Date.now() < endMs && findings.length === 0 : trials === 0;
  const lane = async (): Promise<void> => {
    while (goesOn()) {
      const index = (order.trial ?? 0) + trials++;
      await run(new Trial(order.seed, index, tally), index).catch((error: Error) =>
        findings.push(`--trial ${index}: ${error instanceof Finding ? error.message : error.stack}`),
      );
    }
  };
  await Promise.all(Array.from({ length: lanes }, lane));
  return { trials, findings };
}
