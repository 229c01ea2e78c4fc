/** The socket for calls, as its `Sender` sees it. */
import { FormatError } from '../bytes.ts';
import { checkPlan, roundMs } from '../plan.ts';
import { clientFrames, serverFrames } from '../wire/codec.ts';
import { deliveryOf } from '../wire/frames.ts';
import type { Dialect, Session } from './dialect.ts';
import { Line } from './line.ts';
import type { SenderEvent } from './messages.ts';
import type { Parcel } from './uplink.ts';

/** Every departure lasts this long, so that one which carries a farewell to a caller looks like any other. */
const LINGER_TICKS = 8;
const SILENCE_TIMEOUT = { ms: 4000, ticks: 8, rounds: 3 } as const;

export const callDialect: Dialect<Parcel, SenderEvent> = (
  bytes,
  { handshake, roundTripMs, now, send, notify },
) => {
  const welcome = serverFrames.decode(bytes);
  if (welcome.type !== 'welcome') throw new FormatError(`a ${welcome.type} frame came out of turn`);
  const serverKey = handshake.finish(welcome.signature);
  const { plan, echo } = welcome;
  checkPlan(plan);
  const line = new Line(plan, roundTripMs, {
    notify,
    send(frame) {
      const encoded = clientFrames.encode(frame);
      send(encoded, deliveryOf(frame));
      return encoded.length;
    },
  });
  notify({ type: 'welcome', serverKey, echo, plan });

  const heardAtMs = { reliable: now.monotonicMs, lossy: now.monotonicMs };
  const session: Session<Parcel> = {
    lingerMs: LINGER_TICKS * plan.tickMs,
    get deadlineMs() {
      return line.deadlineMs;
    },
    // Datagrams can go on long after the WebSocket has died unnoticed, so dial tables have to keep coming too.
    get expiresAtMs() {
      const { reliable, lossy } = heardAtMs;
      const lastMs = Math.min(Math.max(reliable, lossy), reliable + SILENCE_TIMEOUT.rounds * roundMs(plan));
      return lastMs + Math.max(SILENCE_TIMEOUT.ms, SILENCE_TIMEOUT.ticks * plan.tickMs);
    },
    stage: (parcel) => line.stage(parcel),
    advance: (nowMs) => line.advance(nowMs),
    receive(received, at) {
      const frame = serverFrames.decode(received);
      heardAtMs[deliveryOf(frame)] = at.monotonicMs;
      line.receive(frame, received.length, at);
    },
  };
  return { serverKey, session };
};
