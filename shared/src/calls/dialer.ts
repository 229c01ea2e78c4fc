/**
 * The life of a call: what to post in each round and tick, and what the other side's posts mean.
 *
 * Whatever a contact can observe lasts a fixed time, and a new call waits for it. Otherwise a farewell or a
 * refusal that was cut short would tell them that another call had begun.
 */
import { Refusal } from '../errors.ts';
import { type Profile, roundMs, tickTimeMs } from '../plan.ts';
import type { Contact } from '../vault.ts';
import type { CallOutcome, CallRecord, CallView } from '../view.ts';
import { CallKeys } from './call-keys.ts';
import type { Sighting } from './dial-table.ts';
import type { Speech } from './mailbox.ts';
import type { Attempt, Signal } from './pair-keys.ts';
import type { Fetched, Target } from './tuner.ts';

export const FAREWELL_TICKS = 5;
const DECLINE_ROUNDS = 2;
/** A ring is over once this many dial tables in a row have lacked it. */
const ABSENT_TABLES = 2;

/** Each limit is a time plus some rounds, since signals take rounds to cross. */
const LIMITS = {
  ring: { ms: 40_000, rounds: 2 },
  /** Longer than the caller rings. It stops only a caller who doesn't. */
  beingRung: { ms: 50_000, rounds: 3 },
  connect: { ms: 10_000, rounds: 5 },
  /** Without speech, the user is told. */
  interruption: { ms: 1500, rounds: 0 },
  /** Without speech, the call ends. It is long enough for either side to reconnect. */
  silence: { ms: 30_000, rounds: 3 },
} as const;

type Stage =
  | { readonly phase: 'outgoing' | 'incoming' | 'connecting'; readonly sinceMs: number }
  | { readonly phase: 'talking'; readonly sinceMs: number; heardAtMs: number; peerMuted: boolean };

interface Call {
  readonly contact: Contact;
  readonly direction: CallRecord['direction'];
  readonly startedAtMs: number;
  readonly keys: CallKeys;
  stage: Stage;
  /** What our tokens carry: the attempt that they rang with, if they did, or else ours. */
  attempt: Attempt;
  /** Where their last token stood. */
  row?: number;
  /** The round of our first token. Until then the call sends nothing, so a wait for the token doesn't show. */
  postedMs?: number;
}

export class Dialer {
  readonly #ended: (record: CallRecord) => void;
  #call: Call | undefined;
  /** Every ring that is going on and has been dealt with, so that it rings or counts as missed only once. */
  readonly #rings = new Map<string, { readonly attempt: Attempt; absences: number }>();
  readonly #lastAttempts = new Map<string, Attempt>();
  readonly #declines: { readonly contact: Contact; readonly signal: Signal }[] = [];
  #farewell: { readonly keys: CallKeys; ticksLeft: number } | undefined;

  constructor(ended: (record: CallRecord) => void) {
    this.#ended = ended;
  }

  view(profile: Profile | undefined, nowMs: number): CallView {
    if (!this.#call || !profile) return { phase: 'idle' };
    const { stage, contact } = this.#call;
    if (stage.phase !== 'talking') return { phase: stage.phase, contactId: contact.id };
    const interrupted = nowMs - stage.heardAtMs > limitMs('interruption', profile) + 2 * profile.tickMs;
    return {
      phase: 'talking',
      contactId: contact.id,
      sinceMs: stage.sinceMs,
      peerMuted: stage.peerMuted,
      interrupted,
    };
  }

  get contactId(): string | undefined {
    return this.#call?.contact.id;
  }

  /** The rows to listen to. A callee tunes in while it rings, which nobody can see and saves a round. */
  get wanted(): Target[] {
    return this.#call?.row === undefined ? [] : [{ row: this.#call.row, listener: this.#call.keys }];
  }

  call(contact: Contact, nowMs: number): void {
    if (this.#call?.contact.id === contact.id && this.#call.stage.phase === 'incoming')
      this.answer(contact.id, nowMs);
    else if (this.#call) throw new Refusal('Finish the present call first.');
    else this.#begin(contact, 'outgoing', this.#lastAttempts.get(contact.id) === 0 ? 1 : 0, nowMs);
  }

  /** It names the caller, so that a click meant for one ring can't answer the next. */
  answer(contactId: string, nowMs: number): void {
    const call = this.#call;
    if (call?.contact.id !== contactId || call.stage.phase !== 'incoming') return;
    call.stage = { phase: 'connecting', sinceMs: nowMs };
  }

  decline(nowMs: number): void {
    const call = this.#call;
    if (call?.stage.phase !== 'incoming') return;
    const signal = { state: 'declined', attempt: call.attempt } as const;
    for (let i = 0; i < DECLINE_ROUNDS; i++) this.#declines.push({ contact: call.contact, signal });
    this.#end('declined', nowMs);
  }

  /** After a break in the connection, a refusal could reach the wrong ring. */
  dropDeclines(): void {
    this.#declines.length = 0;
  }

  /** Ends the call in any phase. A ring that is ended this way looks unanswered. */
  hangUp(nowMs: number): void {
    const call = this.#call;
    if (!call) return;
    const { phase } = call.stage;
    // While one farewell runs, the next call has sent no mailbox yet, and needs none of its own.
    if (call.postedMs !== undefined) this.#farewell ??= { keys: call.keys, ticksLeft: FAREWELL_TICKS };
    this.#end(phase === 'talking' ? 'completed' : phase === 'incoming' ? 'missed' : 'cancelled', nowMs);
  }

  /** Applies the time limits. Call it about once a second, also while disconnected. */
  expire(profile: Profile, nowMs: number): void {
    const stage = this.#call?.stage;
    const over = (limit: keyof typeof LIMITS, fromMs: number): boolean =>
      nowMs - fromMs > limitMs(limit, profile);
    if (stage?.phase === 'outgoing' && over('ring', stage.sinceMs)) this.#end('unanswered', nowMs);
    if (stage?.phase === 'incoming' && over('beingRung', stage.sinceMs)) this.#end('missed', nowMs);
    if (stage?.phase === 'connecting' && over('connect', stage.sinceMs)) this.#end('lost', nowMs);
    if (stage?.phase === 'talking' && over('silence', stage.heardAtMs)) this.#end('lost', nowMs);
  }

  /** What this round's token says, and to whom. Call it once a round. */
  takeSignal(roundMs: number): { readonly contact: Contact; readonly signal: Signal } | undefined {
    const call = this.#call;
    if (this.#declines.length > 0) return this.#declines.shift();
    if (!call || call.stage.phase === 'incoming') return undefined;
    const { contact, attempt } = call;
    call.postedMs ??= roundMs;
    if (call.stage.phase !== 'outgoing') return { contact, signal: { state: 'in-call', attempt } };
    this.#lastAttempts.set(contact.id, attempt);
    return { contact, signal: { state: 'ringing', attempt } };
  }

  /** This tick's mailbox, if there is anything to say. No tick may be asked for twice. */
  takeMailbox(profile: Profile, tick: number, speech: Speech, muted: boolean): Uint8Array | undefined {
    const timeMs = tickTimeMs(profile, tick);
    const farewell = this.#farewell;
    if (farewell) {
      const content = { kind: 'speech', leaving: true, muted: false, sequence: 0, packets: [] } as const;
      const mailbox = farewell.keys.seal(timeMs, content, profile.mailboxBytes);
      if (--farewell.ticksLeft === 0) {
        farewell.keys.erase();
        this.#farewell = undefined;
      }
      return mailbox;
    }
    if (this.#call?.postedMs === undefined) return undefined;
    const packets = muted ? [] : speech.packets;
    const content = { kind: 'speech', leaving: false, muted, sequence: speech.sequence, packets } as const;
    return this.#call.keys.seal(timeMs, content, profile.mailboxBytes);
  }

  /** Takes what a dial table holds from the user's contacts. */
  sight(
    contacts: readonly Contact[],
    sightings: ReadonlyMap<string, Sighting>,
    tableMs: number,
    nowMs: number,
  ): void {
    for (const [id, ring] of this.#rings) {
      const state = sightings.get(id)?.state;
      ring.absences = state === undefined ? ring.absences + 1 : 0;
      if (state === 'ringing' || (state === undefined && ring.absences < ABSENT_TABLES)) continue;
      this.#rings.delete(id);
      if (this.#call?.contact.id === id && this.#call.stage.phase === 'incoming') this.#end('missed', nowMs);
    }
    for (const contact of contacts) {
      const sighting = sightings.get(contact.id);
      if (!sighting) continue;
      if (sighting.state === 'ringing') this.#rung(contact, sighting.attempt, nowMs);
      if (this.#call?.contact.id === contact.id) this.#follow(this.#call, sighting, tableMs, nowMs);
    }
  }

  /** Tries a fetched mailbox, and returns the speech in it, if it is the other side's. */
  hear(profile: Profile, tick: number, { listener, mailbox }: Fetched, nowMs: number): Speech | undefined {
    const call = this.#call;
    // Only a token says that they have answered.
    if (call?.keys !== listener || call.stage.phase === 'outgoing') return undefined;
    // An upload that came late stands in the table of the tick after its own.
    const content =
      call.keys.open(tickTimeMs(profile, tick), mailbox) ??
      call.keys.open(tickTimeMs(profile, tick - 1), mailbox);
    if (content?.leaving) this.#peerLeft(call, nowMs);
    if (content?.kind !== 'speech' || content.leaving || call.stage.phase === 'incoming') return undefined;
    const sinceMs = call.stage.phase === 'talking' ? call.stage.sinceMs : nowMs;
    call.stage = { phase: 'talking', sinceMs, heardAtMs: nowMs, peerMuted: content.muted };
    return content;
  }

  #rung(contact: Contact, attempt: Attempt, nowMs: number): void {
    if (this.#rings.get(contact.id)?.attempt === attempt) return;
    this.#rings.set(contact.id, { attempt, absences: 0 });
    const call = this.#call;
    if (call?.contact.id === contact.id) {
      if (call.stage.phase === 'outgoing') {
        // Both dialled at once, so both want the call.
        call.attempt = attempt;
        call.stage = { phase: 'connecting', sinceMs: nowMs };
        return;
      }
      // They hung up and are calling again, and their farewell was lost.
      this.#peerLeft(call, nowMs);
    }
    if (!this.#call) this.#begin(contact, 'incoming', attempt, nowMs);
    else
      this.#ended({
        contactId: contact.id,
        direction: 'incoming',
        outcome: 'missed',
        startedAtMs: nowMs,
        talkedMs: 0,
      });
  }

  #follow(call: Call, { state, attempt, row }: Sighting, tableMs: number, nowMs: number): void {
    call.row = row;
    if (call.stage.phase !== 'outgoing' || attempt !== call.attempt) return;
    // A reply comes a round after the ring at the soonest. Anything sooner is left over from an earlier call.
    if (call.postedMs === undefined || tableMs <= call.postedMs) return;
    if (state === 'in-call') call.stage = { phase: 'connecting', sinceMs: nowMs };
    if (state === 'declined') this.#end('declined', nowMs);
  }

  #begin(contact: Contact, direction: Call['direction'], attempt: Attempt, nowMs: number): void {
    const stage = { phase: direction, sinceMs: nowMs };
    this.#call = { contact, direction, attempt, stage, startedAtMs: nowMs, keys: new CallKeys(contact) };
  }

  #peerLeft({ stage, direction }: Call, nowMs: number): void {
    const unconnected = direction === 'incoming' ? 'missed' : 'lost';
    this.#end(stage.phase === 'talking' ? 'completed' : unconnected, nowMs);
  }

  #end(outcome: CallOutcome, nowMs: number): void {
    if (!this.#call) return;
    const { contact, direction, startedAtMs, stage, keys } = this.#call;
    this.#call = undefined;
    if (keys !== this.#farewell?.keys) keys.erase();
    const lastMs = stage.phase === 'talking' && outcome === 'lost' ? stage.heardAtMs : nowMs;
    const talkedMs = stage.phase === 'talking' ? lastMs - stage.sinceMs : 0;
    this.#ended({ contactId: contact.id, direction, outcome, startedAtMs, talkedMs });
  }
}

function limitMs(limit: keyof typeof LIMITS, profile: Profile): number {
  return LIMITS[limit].ms + LIMITS[limit].rounds * roundMs(profile);
}
