/**
 * The half of a client that the server can observe: it connects, reconnects, and sends on time.
 *
 * It never learns whether there is a call, and never waits for the engine, so neither can show in its traffic.
 * It does no IO and reads no clock.
 */
import { FormatError } from '../bytes.ts';
import { PlanError, roundMs } from '../plan.ts';
import type { ConnectionView } from '../view.ts';
import { clientFrames, serverFrames } from '../wire/codec.ts';
import { CLOSE, type ClientFrame, type Delivery, deliveryOf, type ServerFrame } from '../wire/frames.ts';
import { Handshake } from './handshake.ts';
import { Line } from './line.ts';
import {
  type Credentials,
  HaltError,
  type Instant,
  type SenderCommand,
  type SenderEvent,
} from './messages.ts';

export interface SenderPorts {
  /** Opens a transport, whose frames and end are then passed to `receive` and `closed`. */
  connect(): void;
  /** Closes the transport. Nothing more of it may be passed on. */
  disconnect(): void;
  send(bytes: Uint8Array<ArrayBuffer>, delivery: Delivery): void;
  notify(event: SenderEvent): void;
  /** A number from 0 to 1, to spread out reconnections. */
  random(): number;
}

/** Every departure lasts this long, so that one which carries a farewell to a caller looks like any other. */
export const LINGER_TICKS = 8;
const OPENING_TIMEOUT_MS = 15_000;
const SILENCE_TIMEOUT = { ms: 4000, ticks: 8, rounds: 3 } as const;
const BACKOFF_MS = { first: 500, most: 4000 } as const;

type State =
  | { readonly phase: 'stopped' }
  | { readonly phase: 'resting' }
  | { readonly phase: 'connecting' }
  | { readonly phase: 'proving'; readonly handshake: Handshake; sentAtMs: number | undefined }
  | { readonly phase: 'open'; readonly line: Line; readonly sinceMs: number };

export class Sender {
  readonly #ports: SenderPorts;
  #credentials: Credentials | undefined;
  #state: State = { phase: 'stopped' };
  /** When the present phase ends by itself: a rest is over, or the server has been silent too long. */
  #expiresAtMs = Number.POSITIVE_INFINITY;
  #leavesAtMs = Number.POSITIVE_INFINITY;
  #reliableAtMs = 0;
  #failures = 0;

  constructor(ports: SenderPorts) {
    this.#ports = ports;
  }

  /** When to call `advance`, on the monotonic clock. Any other call may change it. */
  get deadlineMs(): number {
    const lineMs = this.#state.phase === 'open' ? this.#state.line.deadlineMs : Number.POSITIVE_INFINITY;
    return Math.min(lineMs, this.#expiresAtMs, this.#leavesAtMs);
  }

  command(command: SenderCommand, now: Instant): void {
    const state = this.#state;
    if (command.type === 'stage') {
      if (state.phase === 'open') state.line.stage(command.parcel);
    } else if (command.type === 'start') {
      this.#credentials = command.credentials;
      this.#leavesAtMs = Number.POSITIVE_INFINITY;
      if (state.phase === 'open') this.#report({ status: 'online' });
      else if (state.phase === 'stopped' || state.phase === 'resting') this.#connect(now, true);
    } else if (state.phase === 'open') {
      this.#leavesAtMs = Math.min(
        this.#leavesAtMs,
        now.monotonicMs + LINGER_TICKS * state.line.profile.tickMs,
      );
      this.#report({ status: 'offline' });
    } else {
      this.#stop({ status: 'offline' });
    }
  }

  advance(now: Instant): void {
    const state = this.#state;
    if (now.monotonicMs >= this.#leavesAtMs) this.#stop({ status: 'offline' });
    else if (now.monotonicMs >= this.#expiresAtMs) {
      if (state.phase === 'resting') this.#connect(now, false);
      else this.#retry('the server stopped answering', now);
    } else if (state.phase === 'open' && now.monotonicMs >= state.line.deadlineMs) {
      state.line.advance(now.monotonicMs);
    }
  }

  receive(bytes: Uint8Array, now: Instant): void {
    try {
      this.#handle(serverFrames.decode(bytes), bytes.length, now);
    } catch (error) {
      if (error instanceof HaltError) this.#stop({ status: 'halted', halt: error.halt });
      else if (error instanceof PlanError) {
        this.#stop({ status: 'halted', halt: { reason: 'plan', detail: error.message } });
      } else if (error instanceof FormatError)
        this.#retry(`the server sent a bad frame: ${error.message}`, now);
      else throw error;
    }
  }

  closed(code: number, reason: string, now: Instant): void {
    if (code === CLOSE.replaced) this.#stop({ status: 'halted', halt: { reason: 'replaced' } });
    else this.#retry(reason || 'the server could not be reached', now);
  }

  #handle(frame: ServerFrame, length: number, now: Instant): void {
    const state = this.#state;
    if (state.phase === 'open') {
      this.#expectMore(state.line, frame, now);
      state.line.receive(frame, length, now);
    } else if (state.phase === 'connecting' && frame.type === 'hello' && this.#credentials) {
      const handshake = new Handshake(this.#credentials, frame, now);
      this.#state = { phase: 'proving', handshake, sentAtMs: now.monotonicMs };
      this.#send(handshake.auth);
    } else if (state.phase === 'proving' && frame.type === 'waiting') {
      state.sentAtMs = undefined;
      this.#expiresAtMs = now.monotonicMs + OPENING_TIMEOUT_MS;
      this.#report({ status: 'waiting' });
    } else if (state.phase === 'proving' && frame.type === 'welcome' && this.#credentials) {
      const serverKey = state.handshake.finish(frame);
      const line = new Line(frame.plan, now.monotonicMs - (state.sentAtMs ?? now.monotonicMs), {
        send: (out) => this.#send(out),
        notify: (event) => this.#ports.notify(event),
      });
      this.#credentials = { ...this.#credentials, serverKey };
      this.#state = { phase: 'open', line, sinceMs: now.monotonicMs };
      this.#expectMore(line, frame, now);
      this.#ports.notify({ type: 'welcome', serverKey, echo: frame.echo, plan: frame.plan });
      this.#report({ status: 'online' });
    } else {
      throw new FormatError(`a ${frame.type} frame came out of turn`);
    }
  }

  /** Datagrams can go on long after the WebSocket has died unnoticed, so dial tables have to keep coming too. */
  #expectMore({ profile }: Line, frame: ServerFrame, now: Instant): void {
    if (deliveryOf(frame) === 'reliable') this.#reliableAtMs = now.monotonicMs;
    const heardAtMs = Math.min(
      now.monotonicMs,
      this.#reliableAtMs + SILENCE_TIMEOUT.rounds * roundMs(profile),
    );
    this.#expiresAtMs = heardAtMs + Math.max(SILENCE_TIMEOUT.ms, SILENCE_TIMEOUT.ticks * profile.tickMs);
  }

  #connect(now: Instant, asked: boolean): void {
    this.#state = { phase: 'connecting' };
    this.#expiresAtMs = now.monotonicMs + OPENING_TIMEOUT_MS;
    if (asked) {
      this.#failures = 0;
      this.#report({ status: 'connecting' });
    }
    this.#ports.connect();
  }

  #retry(detail: string, now: Instant): void {
    if (this.#leavesAtMs !== Number.POSITIVE_INFINITY) {
      this.#stop({ status: 'offline' });
      return;
    }
    const state = this.#state;
    if (state.phase === 'open' && now.monotonicMs - state.sinceMs > BACKOFF_MS.most) this.#failures = 0;
    const ceilingMs = Math.min(BACKOFF_MS.first * 2 ** this.#failures++, BACKOFF_MS.most);
    this.#ports.disconnect();
    this.#state = { phase: 'resting' };
    this.#expiresAtMs = now.monotonicMs + (ceilingMs * (1 + this.#ports.random())) / 2;
    this.#report({ status: 'retrying', detail });
  }

  #stop(status: ConnectionView): void {
    this.#ports.disconnect();
    this.#state = { phase: 'stopped' };
    this.#expiresAtMs = this.#leavesAtMs = Number.POSITIVE_INFINITY;
    this.#report(status);
  }

  #send(frame: ClientFrame): number {
    const bytes = clientFrames.encode(frame);
    this.#ports.send(bytes, deliveryOf(frame));
    return bytes.length;
  }

  #report(status: ConnectionView): void {
    this.#ports.notify({ type: 'status', status });
  }
}
