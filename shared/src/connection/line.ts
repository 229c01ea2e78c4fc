/** One open connection, from its welcome on: checks what the server sends, and uploads every tick. */
import { expectLength, FormatError } from '../bytes.ts';
import {
  checkPlan,
  type Plan,
  type Profile,
  roundOf,
  roundTimeMs,
  TOKEN_BYTES,
  tickTimeMs,
  voiceSizes,
} from '../plan.ts';
import { RateLimit } from '../rate-limit.ts';
import { SAMPLE_BYTES } from '../view.ts';
import type { AnswerFrame, Beat, ClientFrame, ServerFrame } from '../wire/frames.ts';
import { checkClock, type Instant, type SenderEvent } from './messages.ts';
import { Pacer, type Slot } from './pacer.ts';
import { type Parcel, Uplink } from './uplink.ts';

/** How long the engine has to make a tick's content ready. */
const CUE_MS = 30;
/** An honest server gives the engine little over one frame a tick. Past this rate they are dropped, not queued. */
const ENGINE_BUDGET = { framesPerTick: 3, burstMs: 5000 } as const;

export interface LinePorts {
  /** Returns the frame's length. */
  send(frame: ClientFrame): number;
  notify(event: SenderEvent): void;
}

export class Line {
  readonly #ports: LinePorts;
  readonly #pacer: Pacer;
  readonly #uplink = new Uplink();
  #plan: Plan;
  #coming: { readonly fromRound: number; readonly plan: Plan } | undefined;
  /** A slot is fixed once it is cued, since the engine seals for that very tick. */
  #next: { readonly slot: Slot; readonly cued: boolean } | undefined;
  #receivedBytes = 0;
  #answeredTick = 0;
  readonly #engineBudget: RateLimit;

  constructor(plan: Plan, roundTripMs: number, ports: LinePorts) {
    this.#plan = plan;
    this.#pacer = new Pacer(plan.tickMs, roundTripMs);
    this.#ports = ports;
    this.#engineBudget = new RateLimit(plan.tickMs / ENGINE_BUDGET.framesPerTick, ENGINE_BUDGET.burstMs);
  }

  get profile(): Profile {
    return this.#plan;
  }

  get deadlineMs(): number {
    if (!this.#next) return Number.POSITIVE_INFINITY;
    return this.#next.slot.sendAtMs - (this.#next.cued ? 0 : CUE_MS);
  }

  stage(parcel: Parcel): void {
    this.#uplink.stage(parcel);
  }

  receive(frame: ServerFrame, length: number, now: Instant): void {
    this.#receivedBytes += length;
    switch (frame.type) {
      case 'beat':
        this.#hear(frame.beat, now);
        break;
      case 'answer':
        this.#checkSizes(frame);
        this.#hear(frame.beat, now);
        // It can come twice, by the data channel and by the WebSocket.
        if (frame.beat.tick <= this.#answeredTick) break;
        this.#answeredTick = frame.beat.tick;
        if (this.#engineBudget.take(now.monotonicMs)) this.#ports.notify(frame);
        break;
      case 'dial':
        checkClock(roundTimeMs(this.#plan, frame.round), now);
        expectLength('a dial table', frame.tokens, this.#planIn(frame.round).rows * TOKEN_BYTES);
        if (this.#engineBudget.take(now.monotonicMs)) this.#ports.notify(frame);
        break;
      case 'capacity': {
        // The server announces a change only once the one before it is in force.
        const plan = { ...this.#plan, ...frame.capacity };
        checkPlan(plan);
        this.#plan = this.#coming?.plan ?? this.#plan;
        this.#coming = { fromRound: frame.fromRound, plan };
        break;
      }
      default:
        throw new FormatError(`a ${frame.type} frame came after the welcome`);
    }
  }

  /** Call it once `deadlineMs` has come. */
  advance(nowMs: number): void {
    if (!this.#next) return;
    const { slot, cued } = this.#next;
    if (cued) {
      this.#upload(slot, nowMs);
      this.#schedule(nowMs);
      return;
    }
    // If this timer was late, the send moves too. Otherwise the engine would have no time at all.
    const fresh = this.#pacer.next(Math.max(slot.sendAtMs, nowMs + CUE_MS / 2)) ?? slot;
    if (fresh.sendAtMs - nowMs > CUE_MS) {
      this.#next = { slot: fresh, cued: false };
      return;
    }
    this.#next = { slot: fresh, cued: true };
    this.#ports.notify({
      type: 'cue',
      tick: fresh.tick,
      plan: this.#planIn(roundOf(this.#plan, fresh.tick)),
    });
  }

  #upload(slot: Slot, nowMs: number): void {
    const { tick } = slot;
    const { frames, spoiled } = this.#uplink.frames(this.#planIn(roundOf(this.#plan, tick)), tick);
    let sentBytes = 0;
    for (const frame of frames) sentBytes += this.#ports.send(frame);
    this.#pacer.sent(slot, nowMs);

    const sample = frames[0]?.type === 'upload' ? frames[0].mailbox.slice(0, SAMPLE_BYTES) : new Uint8Array();
    this.#ports.notify({
      type: 'traffic',
      traffic: { tick, sentBytes, receivedBytes: this.#receivedBytes, sample },
    });
    this.#receivedBytes = 0;
    if (spoiled !== undefined) this.#ports.notify({ type: 'spoiled', round: spoiled });
  }

  #hear(beat: Beat, now: Instant): void {
    checkClock(tickTimeMs(this.#plan, beat.tick), now);
    this.#pacer.hear(beat, now.monotonicMs);
    if (!this.#next) this.#schedule(now.monotonicMs + this.#plan.tickMs / 2);
  }

  #schedule(nowMs: number): void {
    const slot = this.#pacer.next(nowMs + CUE_MS);
    this.#next = slot && { slot, cued: false };
  }

  #planIn(round: number): Plan {
    return this.#coming && round >= this.#coming.fromRound ? this.#coming.plan : this.#plan;
  }

  #checkSizes({ common, channels }: AnswerFrame): void {
    const { commonBytes, ownBytes } = voiceSizes(this.#plan, this.#plan.rows);
    if (channels.length !== this.#plan.channels) {
      throw new FormatError(`an answer has ${channels.length} channels, expected ${this.#plan.channels}`);
    }
    expectLength("an answer's common part", common, commonBytes);
    for (const { own } of channels) expectLength("an answer's own part", own, ownBytes);
  }
}
