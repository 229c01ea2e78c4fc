/** One client's made-up network. It delays frames, loses lossy ones, and records all that reaches the server. */
import type { Hub } from '@sotto/coordinator/connections/hub';
import type { SenderHost, Transport, TransportListener } from '@sotto/shared/connection/driver';
import type { Codec } from '@sotto/shared/wire/formats';
import type { ClientFrame, Delivery, ServerFrame } from '@sotto/shared/wire/frames';
import type { VirtualTime } from './virtual-time.ts';

export interface Weather {
  readonly delayMs: number;
  /** The most that is added to the delay. */
  readonly jitterMs: number;
  /** The share of lossy frames that are lost. */
  readonly loss: number;
}

/** One of the server's sockets. */
export interface Socket<Up, Down> {
  readonly time: VirtualTime;
  readonly clientFrames: Codec<Up>;
  readonly serverFrames: Codec<Down>;
  /** Absent while the server is down. */
  hub(): Hub | undefined;
}

export type Seen<Up = ClientFrame> = { readonly atMs: number } & (
  | { readonly event: 'connect' | 'disconnect' }
  | { readonly event: 'frame'; readonly frame: Up; readonly bytes: number }
);

const ABNORMAL_CLOSURE = 1006;

export class Link<Up = ClientFrame, Down = ServerFrame> implements SenderHost {
  weather: Weather = { delayMs: 5, jitterMs: 0, loss: 0 };
  /** How far the device's clock is ahead. */
  skewMs = 0;
  /** Stands in for a hostile server: it gets each frame for this client, and returns those to send instead. */
  tamper: ((frame: Down) => Down[]) | undefined;
  /** The same for each frame from this client, after it is recorded. */
  intercept: ((frame: Up) => Up[]) | undefined;
  /** What the server has seen of this client, as of when the client did it. */
  readonly seen: Seen<Up>[] = [];
  /** A crowd's frames would fill the memory. */
  recording = true;
  readonly random: () => number;
  readonly #socket: Socket<Up, Down>;
  #cut: (() => void) | undefined;

  constructor(socket: Socket<Up, Down>, random: () => number) {
    this.#socket = socket;
    this.random = random;
  }

  now(): ReturnType<SenderHost['now']> {
    const { nowMs } = this.#socket.time;
    return { monotonicMs: nowMs, wallMs: nowMs + this.skewMs };
  }

  setTimer(delayMs: number, fire: () => void): () => void {
    return this.#socket.time.after(delayMs, fire);
  }

  /** Breaks the connection, as a network would. */
  cut(): void {
    this.#cut?.();
  }

  connect(client: TransportListener): Transport {
    const { time, hub, clientFrames, serverFrames } = this.#socket;
    const [up, down] = [this.#direction(), this.#direction()];
    this.seen.push({ atMs: time.nowMs, event: 'connect' });
    const server = hub()?.accept({
      queuedBytes: 0,
      send: (bytes, delivery) => {
        const sent = this.tamper?.(serverFrames.decode(bytes)).map(serverFrames.encode) ?? [bytes];
        for (const frame of sent) down(delivery, () => client.frame(frame));
      },
      close: (code, reason) => down('reliable', () => client.closed(code, reason)),
    });
    this.#cut = (): void => {
      server?.closed();
      down('reliable', () => client.closed(ABNORMAL_CLOSURE, ''));
    };
    if (!server) this.#cut();
    return {
      send: (bytes, delivery) => {
        const frame = clientFrames.decode(bytes);
        if (this.recording) this.seen.push({ atMs: time.nowMs, event: 'frame', frame, bytes: bytes.length });
        // It is changed on arrival, so that an attack on one client leaves its network's chances as they were.
        up(delivery, () => {
          for (const passed of this.intercept?.(frame).map(clientFrames.encode) ?? [bytes])
            server?.frame(passed);
        });
      },
      close: () => {
        this.seen.push({ atMs: time.nowMs, event: 'disconnect' });
        up('reliable', () => server?.closed());
      },
    };
  }

  #direction(): (delivery: Delivery, arrive: () => void) => void {
    const { time } = this.#socket;
    let reliableAtMs = 0;
    return (delivery, arrive) => {
      const { delayMs, jitterMs, loss } = this.weather;
      let atMs = time.nowMs + delayMs + Math.round(jitterMs * this.random());
      if (delivery === 'reliable') atMs = reliableAtMs = Math.max(atMs, reliableAtMs);
      else if (this.random() < loss) return;
      time.after(atMs - time.nowMs, arrive);
    };
  }
}
