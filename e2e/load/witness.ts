/**
 * A client of the sample. Each round it finds another's row by its dial token and makes a fresh query for it, and
 * each tick it decodes every channel and compares the result with what the other sent.
 */
import type { Pir } from '@sotto/shared/pir';
import { PHASE, type Plan, phaseOf, queryTag, roundOf, TOKEN_BYTES } from '@sotto/shared/plan';
import type { AnswerFrame, Beat, DialFrame } from '@sotto/shared/wire/frames';
import { type Aim, Script } from './script.ts';

/** A frame is wrong if it differs from an upload that the server reported in time, and otherwise just missed. */
export type Verdict = 'right' | 'missed' | { readonly speaker: Witness };

const KEPT_TICKS = 1024;

export class Witness {
  readonly script: Script<Witness | undefined>;
  readonly #index: number;
  readonly #sample: readonly Witness[];
  readonly #punctual = new Set<number>();
  #aim: Aim<Witness | undefined> = { row: 0, target: undefined };
  #dialedRound = 0;

  /** `sample` will have this one at `index`. */
  constructor(pir: Pir, sample: readonly Witness[], index: number) {
    this.script = new Script(pir, () => this.#aim);
    this.#sample = sample;
    this.#index = index;
  }

  /** Listens to someone else in each round, so that an answer to an older query can't pass for a newer one's. */
  dial({ round, tokens }: DialFrame): void {
    const table = Buffer.from(tokens.buffer, tokens.byteOffset, tokens.length);
    const { length } = this.#sample;
    this.#dialedRound = round;
    for (let step = 0; step < length; step++) {
      const target = this.#sample[(this.#index + round + step) % length] as Witness;
      const token = target.script.tokens.get(round);
      const at = token ? table.indexOf(token) : -1;
      if (at < 0 || at % TOKEN_BYTES !== 0) continue;
      this.#aim = { row: at / TOKEN_BYTES, target };
      return;
    }
  }

  /** Making queries takes milliseconds, so the sample takes turns at it, in ticks that need none. */
  workAhead(plan: Plan, tick: number): void {
    const [round, phase] = [roundOf(plan, tick), phaseOf(plan, tick)];
    if (phase === this.#index % plan.roundTicks) this.script.draftAhead(plan, tick);
    if (phase === PHASE.aim - (this.#index % 2) && round === this.#dialedRound) this.script.aim(plan, round);
  }

  hear({ uploadTick, slackMs }: Beat): void {
    if (slackMs > 0) this.#punctual.add(uploadTick);
    for (const tick of this.#punctual) if (this.#punctual.size > KEPT_TICKS) this.#punctual.delete(tick);
  }

  wasPunctual(tick: number): boolean {
    return this.#punctual.has(tick);
  }

  /** Whether every channel is answered for a query that is aimed at someone. */
  isListening({ channels }: AnswerFrame): boolean {
    return channels.every(({ tag }) => this.#asked(tag)?.target);
  }

  check({ beat, common }: AnswerFrame, { tag, own }: AnswerFrame['channels'][number]): Verdict {
    const asked = this.#asked(tag);
    const sent = asked?.target?.script.mailboxes.get(beat.tick);
    if (!asked?.target || !sent) return 'missed';
    return sent.equals(asked.query.decode(common, own)) ? 'right' : { speaker: asked.target };
  }

  #asked(tag: number): ReturnType<Witness['script']['queries']['get']> {
    for (const [round, asked] of this.script.queries) if (queryTag(round) === tag) return asked;
    return undefined;
  }
}
