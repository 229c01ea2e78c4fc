/** Runs a `Sender` on whatever transport, clock and timer it is handed: a browser's, Node's or a simulation's. */
import type { TickTraffic } from '../view.ts';
import type { Delivery } from '../wire/frames.ts';
import { callDialect } from './call-dialect.ts';
import type { Dialect } from './dialect.ts';
import type { Command, Instant, SenderCommand, SenderEvent, StatusEvent } from './messages.ts';
import { Sender } from './sender.ts';

/** One end of a connection that carries whole frames. */
export interface Transport {
  send(bytes: Uint8Array<ArrayBuffer>, delivery: Delivery): void;
  close(): void;
  /** The bytes that have crossed each way since this was last called, if they are not just the frames'. */
  takeCounts?(): Pick<TickTraffic, 'sentBytes' | 'receivedBytes'>;
}

export interface TransportListener {
  frame(bytes: Uint8Array): void;
  closed(code: number, reason: string): void;
}

export interface SenderHost {
  /** The listener must not be called before this returns. */
  connect(listener: TransportListener): Transport;
  now(): Instant;
  /** Returns a function that cancels the timer. */
  setTimer(delayMs: number, fire: () => void): () => void;
  random(): number;
}

/** Drives the sender for calls. Returns the function that takes its commands. */
export function driveSender(
  host: SenderHost,
  notify: (event: SenderEvent) => void,
): (command: SenderCommand) => void {
  return drive(callDialect, host, (event, transport) =>
    notify(
      event.type === 'traffic'
        ? { ...event, traffic: { ...event.traffic, ...transport?.takeCounts?.() } }
        : event,
    ),
  );
}

export function drive<Parcel, Event>(
  dialect: Dialect<Parcel, Event>,
  host: SenderHost,
  notify: (event: Event | StatusEvent, transport: Transport | undefined) => void,
): (command: Command<Parcel>) => void {
  let transport: Transport | undefined;
  let timer: { readonly atMs: number; readonly cancel: () => void } | undefined;
  const events: (Event | StatusEvent)[] = [];

  const sender = new Sender(dialect, {
    connect() {
      const opened: Transport = host.connect({
        frame: (bytes) => opened === transport && step((now) => sender.receive(bytes, now)),
        closed: (code, reason) => opened === transport && step((now) => sender.closed(code, reason, now)),
      });
      transport = opened;
    },
    disconnect() {
      const closing = transport;
      transport = undefined;
      closing?.close();
    },
    send: (bytes, delivery) => transport?.send(bytes, delivery),
    notify: (event) => events.push(event),
    random: () => host.random(),
  });

  /** Events go out only after the step, so that their handler may issue commands at once. */
  function step(act: (now: Instant) => void): void {
    const now = host.now();
    act(now);
    const atMs = sender.deadlineMs;
    if (atMs !== timer?.atMs) {
      timer?.cancel();
      timer = Number.isFinite(atMs)
        ? { atMs, cancel: host.setTimer(Math.max(0, Math.ceil(atMs - now.monotonicMs)), fire) }
        : undefined;
    }
    for (const event of events.splice(0)) notify(event, transport);
  }

  function fire(): void {
    timer = undefined;
    step((now) => sender.advance(now));
  }

  return (command) => step((now) => sender.command(command, now));
}
