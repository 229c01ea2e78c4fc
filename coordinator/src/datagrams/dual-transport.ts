/**
 * A client's WebSocket and its data channel, as one transport.
 *
 * Lossy frames go back by each way on which the client's recent uploads came. A client that hears no datagrams
 * uploads by both, so it is answered by both until it does.
 */
import { FormatError } from '@sotto/shared/bytes';
import { QUIET_UPLOADS } from '@sotto/shared/datagrams/dual-host';
import { Assembler, MAX_PIECED_BYTES, split } from '@sotto/shared/datagrams/pieces';
import { type Endpoint, OFFER_CODE, readOffer, writeAccept } from '@sotto/shared/datagrams/signals';
import { UPLOAD_CODE, WELCOME_CODE } from '@sotto/shared/wire/codec';
import type { Delivery } from '@sotto/shared/wire/frames';
import type { ServerTransport, ServerTransportListener } from '../connections/transport.ts';
import type { ServerChannel } from './gateway.ts';

/** An upload's header and the largest mailbox. */
const MAX_UPLOAD_BYTES = 2100;

export interface DualOptions {
  readonly socket: ServerTransport;
  accept(transport: ServerTransport): ServerTransportListener;
  /** Absent where the server has no UDP port. An offer then goes unanswered. */
  readonly openChannel:
    | ((offer: Endpoint, receive: (datagram: Uint8Array) => void) => ServerChannel)
    | undefined;
  failed(error: unknown): void;
}

/** Returns the listener for the WebSocket. */
export function acceptDual({ socket, accept, openChannel, failed }: DualOptions): ServerTransportListener {
  const assembler = new Assembler(MAX_UPLOAD_BYTES);
  let stage: 'proving' | 'welcomed' | 'offered' = 'proving';
  let channel: ServerChannel | undefined;
  /** Lossy frames sent so far, and that count when an upload last came by each way. */
  let frames = 0;
  const heardAt = { socket: 0, channel: Number.NEGATIVE_INFINITY };

  function send(bytes: Uint8Array, delivery: Delivery): void {
    if (bytes[0] === WELCOME_CODE) stage = 'welcomed';
    const recent = (way: keyof typeof heardAt): boolean => frames - heardAt[way] <= QUIET_UPLOADS;
    const pieced =
      delivery === 'lossy' && bytes.length <= MAX_PIECED_BYTES && recent('channel') && channel?.open;
    // A channel that is still busy with the last frame loses this one.
    if (pieced && channel?.queuedBytes === 0)
      for (const datagram of split(frames, bytes)) channel.send(datagram);
    if (!pieced || recent('socket')) socket.send(bytes, delivery);
    if (delivery === 'lossy') frames++;
  }

  function checked(handle: () => void): void {
    try {
      handle();
    } catch (error) {
      if (error instanceof FormatError) listener.violation(error.message);
      else failed(error);
    }
  }

  function receive(datagram: Uint8Array): void {
    const frame = assembler.take(datagram);
    if (frame && frame[0] !== UPLOAD_CODE) throw new FormatError('only uploads may come as datagrams');
    if (frame) {
      heardAt.channel = frames;
      listener.frame(frame);
    } else listener.overhead();
  }

  function offered(bytes: Uint8Array): void {
    if (stage !== 'welcomed') throw new FormatError('expected one offer, after the welcome');
    stage = 'offered';
    const offer = readOffer(bytes);
    channel = openChannel?.(offer, (datagram) => checked(() => receive(datagram)));
    if (channel) socket.send(writeAccept(channel.accept), 'reliable');
  }

  function release(): void {
    stage = 'offered';
    channel?.close();
    channel = undefined;
  }

  const listener = accept({
    get queuedBytes() {
      return socket.queuedBytes;
    },
    send,
    close(code, reason) {
      release();
      socket.close(code, reason);
    },
  });

  return {
    frame(bytes) {
      if (bytes[0] === UPLOAD_CODE) heardAt.socket = frames;
      if (bytes[0] === OFFER_CODE) checked(() => offered(bytes));
      else listener.frame(bytes);
    },
    overhead: () => listener.overhead(),
    violation: (reason) => listener.violation(reason),
    closed() {
      release();
      listener.closed();
    },
  };
}
