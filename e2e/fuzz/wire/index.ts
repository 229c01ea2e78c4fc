/** Fuzzes the wire. Each trial has an account of its own, while two honest callers listen to each other throughout. */
import { MESSAGES_PATH, messageClientFrames, messageServerFrames } from '@sotto/shared/messages/frames';
import { Crowd } from '../../load/crowd.ts';
import { Finding, type Order, type Outcome, runTrials, Tally, Trial } from '../trial.ts';
import { accounts, films, mail, pages, verification, verify } from './http-scripts.ts';
import { Refused } from './socket.ts';
import { calls, datagrams, erase, filtering, finding, helping, post } from './socket-scripts.ts';
import { HOST, onStage, type Stage, VARIANTS, type Variant } from './stage.ts';
import { Visit } from './visit.ts';

type Script = (visit: Visit) => Promise<void>;

const REPEATABLE: readonly Script[] = [
  calls,
  datagrams,
  post,
  helping,
  finding,
  filtering,
  pages,
  accounts,
  verification,
  films,
];
const SCRIPTS_PER_TRIAL = 8;
/** Most of a trial is waiting for ticks and rounds. */
const LANES = 12;

/** Makes the account, and verifies it so that it may look contacts up. */
async function arrive(stage: Stage, honest: Trial): Promise<Visit> {
  const visit = new Visit(stage, honest);
  try {
    const socket = await visit.signIn(MESSAGES_PATH, 2);
    await socket.send(messageClientFrames, { type: 'join', saver: true, generation: 0 });
    await socket.next(messageServerFrames, 'welcome');
    await verify(visit);
    return visit;
  } finally {
    visit.hangUp();
  }
}

async function play(stage: Stage, trial: Trial, scripts: readonly Script[]): Promise<void> {
  const visit = await arrive(stage, new Trial(0, 'honest arrival', new Tally()));
  visit.trial = trial;
  for (const script of scripts) {
    try {
      await script(visit);
    } catch (error) {
      // After a mutant the server may refuse, and the client's own checks may rightly fail.
      const expected = trial.tainted || (error instanceof Refused && !trial.honest);
      if (error instanceof Finding || !expected) throw error;
    } finally {
      visit.hangUp();
    }
  }
  const faults = stage.faults();
  if (faults.length > 0)
    throw new Finding(`during this trial or one near it, a server logged:\n${faults.join('\n')}`);
}

function scriptsFor({ random }: Trial): Script[] {
  const scripts = Array.from({ length: SCRIPTS_PER_TRIAL }, () => random.pick(REPEATABLE));
  return [...scripts, mail, ...(random.chance(0.5) ? [erase] : [])];
}

export async function fuzzWire(order: Order, tally: Tally): Promise<Outcome> {
  const variant = VARIANTS[order.seed % VARIANTS.length] as Variant;
  let outcome: Outcome = { trials: 0, findings: [] };
  const logged = await onStage(variant, async (stage) => {
    const honestly = (when: string): Promise<void> =>
      play(stage, new Trial(order.seed, `honest ${when}`, new Tally()), [...REPEATABLE, mail, erase]);
    await honestly('before');
    console.error(`Honest clients are served, with ${variant.scheme} and ${variant.suite}. Mutating`);
    const crowd = await Crowd.start({ url: `http://${HOST}:${stage.ports.web}`, clients: 2, sample: 2 });
    try {
      await crowd.settled();
      let running = true;
      const trials = runTrials(order, LANES, tally, (trial) => play(stage, trial, scriptsFor(trial))).finally(
        () => {
          running = false;
        },
      );
      const heard = { frames: 0, wrong: 0 };
      do {
        const { checkedFrames, wrongFrames } = await crowd.measure(2);
        heard.frames += checkedFrames;
        heard.wrong += wrongFrames;
      } while (running);
      outcome = await trials;
      if (heard.wrong > 0 || heard.frames === 0)
        outcome.findings.push(
          `The honest callers heard ${heard.frames} frames, of which ${heard.wrong} were wrong`,
        );
    } finally {
      crowd.stop();
    }
    await honestly('after').catch((error: Error) => outcome.findings.push(`Afterwards: ${error.message}`));
  });
  if (logged.length > 0) outcome.findings.push(`A server logged:\n${logged.join('\n')}`);
  return outcome;
}
