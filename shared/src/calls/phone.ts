/** A client's calls, tick by tick: it joins the dialer to the channels, the speech and the round guard. */
import { randomBytes } from '../bytes.ts';
import type { Parcel } from '../connection/uplink.ts';
import type { Pir } from '../pir.ts';
import { PHASE, type Plan, phaseOf, roundOf, roundTimeMs, TOKEN_BYTES } from '../plan.ts';
import type { RoundGuard } from '../round-guard.ts';
import type { AnswerFrame, DialFrame } from '../wire/frames.ts';
import type { Voice } from './call.ts';
import { findSignals, type Sighting } from './dial-table.ts';
import { Dialer, type DialerPorts } from './dialer.ts';
import { type Speech, speechFormat } from './mailbox.ts';
import { coverToken } from './pair-keys.ts';
import { SpeechQueue } from './speech-queue.ts';
import { Tuner } from './tuner.ts';

const NO_SPEECH: Speech = { sequence: 0, packets: [] };

export class Phone {
  readonly dialer: Dialer;
  #speech = new SpeechQueue();
  #muted = false;
  readonly #tuner: Tuner;
  readonly #guard: RoundGuard;
  readonly #ports: DialerPorts;
  #newestTableMs = 0;

  constructor(pir: Pir, guard: RoundGuard, ports: DialerPorts) {
    this.#tuner = new Tuner(pir);
    this.#guard = guard;
    this.#ports = ports;
    this.dialer = new Dialer({
      ...ports,
      ended: (record) => {
        if (!this.dialer.busy) {
          this.#muted = false;
          this.#speech = new SpeechQueue();
        }
        ports.ended(record);
      },
    });
  }

  get muted(): boolean {
    return this.#muted;
  }

  setMuted(muted: boolean): void {
    // What was said while muted must not follow the unmuting out.
    if (this.#muted) this.#speech.clear();
    this.#muted = muted;
  }

  speak(packet: Uint8Array): void {
    this.#speech.push(packet);
  }

  /** A call outlives its connection, but queries don't. */
  reset(channels: number): void {
    this.#tuner.reset(channels);
    this.dialer.dropPartings();
  }

  /** Makes all that `tick` sends, the most urgent first. */
  prepare(plan: Plan, tick: number, stage: (parcel: Parcel) => void): void {
    const fresh = this.#guard.claim(plan, tick);
    const format = speechFormat(plan);
    const speech = format ? this.#speech.take(format) : NO_SPEECH;
    const mailbox = fresh ? this.dialer.takeMailbox(plan, tick, speech, this.#muted) : undefined;
    stage({ kind: 'mailbox', at: tick, bytes: mailbox ?? randomBytes(plan.mailboxBytes) });

    if (phaseOf(plan, tick) === PHASE.token) {
      const round = roundOf(plan, tick);
      const token = fresh ? this.#token(plan, roundTimeMs(plan, round)) : undefined;
      stage({ kind: 'token', at: round, bytes: token ?? randomBytes(TOKEN_BYTES) });
    }
    this.#tuner.prepare(plan, tick, this.dialer.wanted, stage);
  }

  spoil(plan: Plan, round: number): void {
    this.#tuner.spoil(plan, round);
  }

  receiveTable(plan: Plan, { round, tokens }: DialFrame, nowMs: number): Sighting[] {
    const timeMs = roundTimeMs(plan, round);
    if (timeMs <= this.#newestTableMs || timeMs < this.#guard.startMs) return [];
    this.#newestTableMs = timeMs;
    const sightings = findSignals({ ...this.#ports.vault(), groups: this.dialer.groups }, timeMs, tokens);
    this.dialer.sight(sightings, nowMs);
    return sightings;
  }

  /** Decodes every channel, call or no call, and returns the speech that those in the call sealed. */
  receiveAnswer(plan: Plan, answer: AnswerFrame, nowMs: number): Voice[] {
    return this.#tuner
      .decode(answer)
      .flatMap((fetched) => this.dialer.hear(plan, answer.beat.tick, fetched, nowMs) ?? []);
  }

  #token(plan: Plan, roundMs: number): Uint8Array | undefined {
    return this.dialer.takeToken(plan, roundMs) ?? coverToken(this.#ports.vault().cover, roundMs);
  }
}
