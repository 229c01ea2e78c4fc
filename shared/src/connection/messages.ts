/** What passes between a client's two halves: the sender, which holds the connection, and the engine. */
import type { Plan } from '../plan.ts';
import type { ConnectionView, Halt, TickTraffic } from '../view.ts';
import type { AnswerFrame, DialFrame } from '../wire/frames.ts';
import type { Parcel } from './uplink.ts';

/** Timers go by the first clock, which never steps. Rounds are checked against the second. */
export interface Instant {
  readonly monotonicMs: number;
  readonly wallMs: number;
}

/** All that the sender knows of the user. */
export interface Credentials {
  readonly accountSecret: Uint8Array;
  /** Absent until the first connection. */
  readonly serverKey: Uint8Array | undefined;
}

export type Command<Staged> =
  /** `greeting` is a frame that follows the proof. A different one makes a new connection. */
  | { readonly type: 'start'; readonly credentials: Credentials; readonly greeting?: Uint8Array }
  | { readonly type: 'stop' }
  | { readonly type: 'stage'; readonly parcel: Staged };

export interface StatusEvent {
  readonly type: 'status';
  readonly status: ConnectionView;
}

/** For calls. */
export type SenderCommand = Command<Parcel>;

export type SenderEvent =
  | StatusEvent
  | { readonly type: 'welcome'; readonly serverKey: Uint8Array; readonly echo: boolean; readonly plan: Plan }
  /** The sender will take `tick` soon. `plan` is the one in force then. */
  | { readonly type: 'cue'; readonly tick: number; readonly plan: Plan }
  /** The query of this round went out with a random part, and will fetch nothing. */
  | { readonly type: 'spoiled'; readonly round: number }
  | { readonly type: 'traffic'; readonly traffic: TickTraffic }
  | AnswerFrame
  | DialFrame;

/** A failure that connecting again would only repeat. */
export class HaltError extends Error {
  override readonly name = 'HaltError';
  readonly halt: Halt;

  constructor(halt: Halt) {
    super(halt.reason);
    this.halt = halt;
  }
}

/** The most by which the server's time may differ from the device's. It bounds what a server can replay. */
export const MAX_SKEW_MS = 5 * 60_000;

export function checkClock(serverMs: number, now: Instant): void {
  const skewMs = now.wallMs - serverMs;
  if (Math.abs(skewMs) > MAX_SKEW_MS) throw new HaltError({ reason: 'clock', skewMs });
}
