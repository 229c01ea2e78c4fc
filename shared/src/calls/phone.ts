/** A client's calls, tick by tick: it joins the dialer to the channels, the speech and the round guard. */
import { randomBytes } from '../bytes.ts';
import type { Parcel } from '../connection/uplink.ts';
import type { Pir } from '../pir.ts';
import { PHASE, type Plan, phaseOf, roundOf, roundTimeMs, TOKEN_BYTES } from '../plan.ts';
import type { RoundGuard } from '../round-guard.ts';
import type { Vault } from '../vault.ts';
import type { CallRecord } from '../view.ts';
import type { AnswerFrame, DialFrame } from '../wire/frames.ts';
import { findSignals } from './dial-table.ts';
import { Dialer } from './dialer.ts';
import { type Speech, speechFormat } from './mailbox.ts';
import { coverToken, tokenFor } from './pair-keys.ts';
import { SpeechQueue } from './speech-queue.ts';
import { Tuner } from './tuner.ts';

const NO_SPEECH: Speech = { sequence: 0, packets: [] };

export class Phone {
  readonly dialer: Dialer;
  #speech = new SpeechQueue();
  #muted = false;
  readonly #tuner: Tuner;
  readonly #guard: RoundGuard;
  #newestTableMs = 0;

  constructor(pir: Pir, guard: RoundGuard, ended: (record: CallRecord) => void) {
    this.#tuner = new Tuner(pir);
    this.#guard = guard;
    this.dialer = new Dialer((record) => {
      if (this.dialer.contactId === undefined) {
        this.#muted = false;
        this.#speech = new SpeechQueue();
      }
      ended(record);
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
    this.dialer.dropDeclines();
  }

  /** Makes all that `tick` sends, the most urgent first. */
  prepare(plan: Plan, tick: number, vault: Vault, stage: (parcel: Parcel) => void): void {
    const fresh = this.#guard.claim(plan, tick);
    const format = speechFormat(plan);
    const speech = format ? this.#speech.take(format) : NO_SPEECH;
    const mailbox = fresh ? this.dialer.takeMailbox(plan, tick, speech, this.#muted) : undefined;
    stage({ kind: 'mailbox', at: tick, bytes: mailbox ?? randomBytes(plan.mailboxBytes) });

    if (phaseOf(plan, tick) === PHASE.token) {
      const round = roundOf(plan, tick);
      const token = fresh ? this.#token(roundTimeMs(plan, round), vault) : undefined;
      stage({ kind: 'token', at: round, bytes: token ?? randomBytes(TOKEN_BYTES) });
    }
    this.#tuner.prepare(plan, tick, this.dialer.wanted, stage);
  }

  spoil(plan: Plan, round: number): void {
    this.#tuner.spoil(plan, round);
  }

  /** Returns the ids of the contacts who posted a token under our newest exchange with them. */
  receiveTable(plan: Plan, { round, tokens }: DialFrame, vault: Vault, nowMs: number): string[] {
    const timeMs = roundTimeMs(plan, round);
    if (timeMs <= this.#newestTableMs || timeMs < this.#guard.startMs) return [];
    this.#newestTableMs = timeMs;
    const sightings = findSignals(vault.contacts, timeMs, tokens);
    this.dialer.sight(vault.contacts, sightings, timeMs, nowMs);
    return [...sightings].filter(([, { current }]) => current).map(([id]) => id);
  }

  /** Decodes every channel, call or no call, and returns the speech that the other side sealed. */
  receiveAnswer(plan: Plan, answer: AnswerFrame, nowMs: number): Speech | undefined {
    let speech: Speech | undefined;
    for (const fetched of this.#tuner.decode(answer)) {
      speech ??= this.dialer.hear(plan, answer.beat.tick, fetched, nowMs);
    }
    return speech;
  }

  #token(roundMs: number, vault: Vault): Uint8Array | undefined {
    const post = this.dialer.takeSignal(roundMs);
    return post ? tokenFor(post.contact, post.signal, roundMs) : coverToken(vault.cover, roundMs);
  }
}
