/**
 * The half of a client that the server can observe: it connects, reconnects, and sends on time.
 *
 * It never learns whether there is a call or a message, and never waits for the engine, so neither can show in its
 * traffic. It does no IO and reads no clock.
 */
import { equalBytes } from '@noble/curves/utils.js';
import { FormatError } from '../bytes.ts';
import { PlanError } from '../plan.ts';
import type { ConnectionView } from '../view.ts';
import { clientFrames, serverFrames } from '../wire/codec.ts';
import { CLOSE, type Delivery } from '../wire/frames.ts';
import type { Dialect, Session } from './dialect.ts';
import { Handshake } from './handshake.ts';
import { type Command, type Credentials, HaltError, type Instant, type StatusEvent } from './messages.ts';

export interface SenderPorts<Event> {
  /** Opens a transport, whose frames and end are then passed to `receive` and `closed`. */
  connect(): void;
  /** Closes the transport. Nothing more of it may be passed on. */
  disconnect(): void;
  send(bytes: Uint8Array<ArrayBuffer>, delivery: Delivery): void;
  notify(event: Event | StatusEvent): void;
  /** A number from 0 to 1, to spread out reconnections. */
  random(): number;
}

const OPENING_TIMEOUT_MS = 15_000;
const BACKOFF_MS = { first: 500, most: 4000 } as const;
const WAITING = serverFrames.encode({ type: 'waiting' });

/** The close codes after which connecting again would be of no use. */
const HALTS = new Map([
  [CLOSE.replaced as number, 'replaced'],
  [CLOSE.moved, 'moved'],
  [CLOSE.needsCode, 'needs-code'],
  [CLOSE.closed, 'closed'],
  [CLOSE.disabled, 'disabled'],
] as const);

type State<Parcel> =
  | { readonly phase: 'stopped' }
  | { readonly phase: 'resting' }
  | { readonly phase: 'connecting' }
  | { readonly phase: 'proving'; readonly handshake: Handshake; sentAtMs: number | undefined }
  | { readonly phase: 'open'; readonly session: Session<Parcel>; readonly sinceMs: number };

export class Sender<Parcel, Event> {
  readonly #dialect: Dialect<Parcel, Event>;
  readonly #ports: SenderPorts<Event>;
  #credentials: Credentials | undefined;
  #greeting: Uint8Array = new Uint8Array();
  #state: State<Parcel> = { phase: 'stopped' };
  /** When the present phase ends by itself: a rest is over, or the server has been silent too long. */
  #expiresAtMs = Number.POSITIVE_INFINITY;
  #leavesAtMs = Number.POSITIVE_INFINITY;
  #failures = 0;

  constructor(dialect: Dialect<Parcel, Event>, ports: SenderPorts<Event>) {
    this.#dialect = dialect;
    this.#ports = ports;
  }

  /** When to call `advance`, on the monotonic clock. Any other call may change it. */
  get deadlineMs(): number {
    const sessionMs =
      this.#state.phase === 'open' ? this.#state.session.deadlineMs : Number.POSITIVE_INFINITY;
    return Math.min(sessionMs, this.#expiresAtMs, this.#leavesAtMs);
  }

  command(command: Command<Parcel>, now: Instant): void {
    const state = this.#state;
    if (command.type === 'stage') {
      if (state.phase === 'open') state.session.stage(command.parcel);
    } else if (command.type === 'start') {
      const { credentials, greeting = new Uint8Array() } = command;
      const changed = !equalBytes(greeting, this.#greeting);
      this.#credentials = credentials;
      this.#greeting = greeting;
      this.#leavesAtMs = Number.POSITIVE_INFINITY;
      if (changed) this.#ports.disconnect();
      if (changed || state.phase === 'stopped' || state.phase === 'resting') this.#connect(now, true);
      else if (state.phase === 'open') this.#report({ status: 'online' });
    } else if (state.phase === 'open' && state.session.lingerMs > 0) {
      this.#leavesAtMs = Math.min(this.#leavesAtMs, now.monotonicMs + state.session.lingerMs);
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
    } else if (state.phase === 'open' && now.monotonicMs >= state.session.deadlineMs) {
      state.session.advance(now.monotonicMs);
    }
  }

  receive(bytes: Uint8Array, now: Instant): void {
    try {
      this.#handle(bytes, now);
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
    const halt = HALTS.get(code);
    if (halt) this.#stop({ status: 'halted', halt: { reason: halt } });
    else this.#retry(reason || 'the server could not be reached', now, code === CLOSE.full);
  }

  #handle(bytes: Uint8Array, now: Instant): void {
    const [state, credentials] = [this.#state, this.#credentials];
    if (state.phase === 'open') {
      state.session.receive(bytes, now);
      this.#expiresAtMs = state.session.expiresAtMs;
    } else if (state.phase === 'proving' && equalBytes(bytes, WAITING)) {
      state.sentAtMs = undefined;
      this.#expiresAtMs = now.monotonicMs + OPENING_TIMEOUT_MS;
      this.#report({ status: 'waiting' });
    } else if (state.phase === 'proving' && credentials) {
      const { serverKey, session } = this.#dialect(bytes, {
        handshake: state.handshake,
        greeting: this.#greeting,
        roundTripMs: now.monotonicMs - (state.sentAtMs ?? now.monotonicMs),
        now,
        send: (frame, delivery) => this.#ports.send(frame, delivery),
        notify: (event) => this.#ports.notify(event),
      });
      this.#credentials = { ...credentials, serverKey };
      this.#state = { phase: 'open', session, sinceMs: now.monotonicMs };
      this.#expiresAtMs = session.expiresAtMs;
      this.#report({ status: 'online' });
    } else {
      const frame = serverFrames.decode(bytes);
      if (state.phase !== 'connecting' || frame.type !== 'hello' || !credentials)
        throw new FormatError(`a ${frame.type} frame came out of turn`);
      const handshake = new Handshake(credentials, frame, now);
      this.#state = { phase: 'proving', handshake, sentAtMs: now.monotonicMs };
      this.#ports.send(clientFrames.encode(handshake.auth), 'reliable');
      if (this.#greeting.length > 0) this.#ports.send(new Uint8Array(this.#greeting), 'reliable');
    }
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

  #retry(detail: string, now: Instant, full = false): void {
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
    this.#report({ status: 'retrying', detail, ...(full && { full }) });
  }

  #stop(status: ConnectionView): void {
    this.#ports.disconnect();
    this.#state = { phase: 'stopped' };
    this.#expiresAtMs = this.#leavesAtMs = Number.POSITIVE_INFINITY;
    this.#report(status);
  }

  #report(status: ConnectionView): void {
    this.#ports.notify({ type: 'status', status });
  }
}
