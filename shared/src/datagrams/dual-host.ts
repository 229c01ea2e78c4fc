/**
 * Adds a data channel beside a client's WebSocket, for lossy frames.
 *
 * The channel is offered on every connection, right after the welcome. Lossy frames go by it whenever it is
 * open, and by the WebSocket as well unless datagrams are arriving. The server answers by whichever way it
 * hears from. So blocked UDP costs nothing, and an outage mends itself, with no choice that a call could sway.
 */
import { FormatError } from '../bytes.ts';
import type { SenderHost } from '../connection/driver.ts';
import { WELCOME_CODE } from '../wire/codec.ts';
import { CLOSE } from '../wire/frames.ts';
import { Assembler, MAX_PIECED_BYTES, split } from './pieces.ts';
import { ACCEPT_CODE, type Accept, type Endpoint, readAccept, writeOffer } from './signals.ts';

/** A way counts as working for this many of the uploads after it was last heard from. */
export const QUIET_UPLOADS = 4;

export interface DatagramChannel {
  readonly open: boolean;
  accept(accept: Accept): void;
  /** It drops the datagram if too much is waiting to leave. */
  send(datagram: Uint8Array<ArrayBuffer>): void;
  close(): void;
}

export interface ChannelListener {
  /** Called once at most, and never where WebRTC is not available. */
  offer(offer: Endpoint): void;
  datagram(datagram: Uint8Array): void;
}

export function withDatagrams(
  host: SenderHost,
  openChannel: (listener: ChannelListener) => DatagramChannel,
): SenderHost {
  return {
    now: () => host.now(),
    setTimer: (delayMs, fire) => host.setTimer(delayMs, fire),
    random: () => host.random(),
    connect(listener) {
      const assembler = new Assembler(MAX_PIECED_BYTES);
      let channel: DatagramChannel | undefined;
      let frames = 0;
      let counts = { sentBytes: 0, receivedBytes: 0 };
      let heardAtFrame = Number.NEGATIVE_INFINITY;

      const checked = (handle: () => void): void => {
        try {
          handle();
        } catch (error) {
          if (!(error instanceof FormatError)) throw error;
          listener.closed(CLOSE.badFrame, `the server sent a bad frame: ${error.message}`);
        }
      };
      const channelListener: ChannelListener = {
        offer: (offer) => socket.send(writeOffer(offer), 'reliable'),
        datagram: (datagram) =>
          checked(() => {
            counts.receivedBytes += datagram.length;
            const frame = assembler.take(datagram);
            if (!frame) return;
            heardAtFrame = frames;
            listener.frame(frame);
          }),
      };
      const socket = host.connect({
        closed: (code, reason) => listener.closed(code, reason),
        frame(bytes) {
          counts.receivedBytes += bytes.length;
          if (bytes[0] === WELCOME_CODE) channel ??= openChannel(channelListener);
          if (bytes[0] === ACCEPT_CODE) checked(() => channel?.accept(readAccept(bytes)));
          else listener.frame(bytes);
        },
      });

      return {
        send(bytes, delivery) {
          const datagrams = delivery === 'lossy' && channel?.open ? split(frames++, bytes) : [];
          for (const datagram of datagrams) {
            channel?.send(datagram);
            counts.sentBytes += datagram.length;
          }
          if (datagrams.length > 0 && frames - heardAtFrame <= QUIET_UPLOADS) return;
          socket.send(bytes, delivery);
          counts.sentBytes += bytes.length;
        },
        takeCounts() {
          const taken = counts;
          counts = { sentBytes: 0, receivedBytes: 0 };
          return taken;
        },
        close() {
          channel?.close();
          socket.close();
        },
      };
    },
  };
}
