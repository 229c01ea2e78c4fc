/**
 * A client's WebSocket and its data channel, as one transport.
 *
 * Lossy frames go back by each way on which the client's recent uploads came. A client that hears no datagrams
 * uploads by both, so it is answered by both until it does.
 */
import { FormatError } from '@sotto/shared/bytes';
import { QUIET_UPLOADS } from '@sotto/shared/datagrams/dual-host';
import { Assembler, MAX_PIECED_BYTES } from '@sotto/shared/datagrams/pieces';
import { type Endpoint, OFFER_CODE, readOffer, writeAccept } from '@sotto/shared/datagrams/signals';
import { UPLOAD_CODE, WELCOME_CODE } from '@sotto/shared/wire/codec';
import type { Delivery } from '@sotto/shared/wire/frames';
import type { ChannelQuota } from '../capacity/channel-quota.ts';
import { lendTo, type ServerTransport, type ServerTransportListener } from '../connections/transport.ts';
import type { ServerChannel } from './gateway.ts';
import { Splitter } from './splitter.ts';

/** An upload's header and the largest mailbox. */
const MAX_UPLOAD_BYTES = 2100;
/** A withdrawn channel stays open for this many frames, by when its client has long been uploading by both ways. */
const PARTING_FRAMES = 3 * QUIET_UPLOADS;
const SPLITTER = new Splitter();

export interface DualOptions {
  readonly socket: ServerTransport;
  accept(transport: ServerTransport): ServerTransportListener;
  /** Absent where the server has no UDP port. An offer then goes unanswered. */
  readonly openChannel:
    | ((offer: Endpoint, receive: (datagram: Uint8Array) => void) => ServerChannel)
    | undefined;
  /** An offer also goes unanswered if this has no room. */
  readonly quota?: Pick<ChannelQuota, 'take'>;
  failed(error: unknown): void;
}

/** Returns the listener for the WebSocket. */
export const acceptDual = (options: DualOptions): ServerTransportListener => new DualTransport(options);

class DualTransport implements ServerTransport, ServerTransportListener {
  readonly #options: DualOptions;
  readonly #socket: ServerTransport;
  readonly #listener: ServerTransportListener;
  #stage: 'proving' | 'welcomed' | 'offered' = 'proving';
  #channel: ServerChannel | undefined;
  #giveBack: (() => void) | undefined;
  /** The frame at which a withdrawn channel is closed. */
  #partsAt: number | undefined;
  /** Lossy frames sent so far, and that count when an upload last came by each way. */
  #frames = 0;
  #socketHeardAt = 0;
  #channelHeardAt = -QUIET_UPLOADS - 1;

  constructor(options: DualOptions) {
    this.#options = options;
    this.#socket = options.socket;
    this.#listener = options.accept(this);
  }

  get network(): string | undefined {
    return this.#socket.network;
  }

  get queuedBytes(): number {
    return this.#socket.queuedBytes;
  }

  send(bytes: Uint8Array, delivery: Delivery): void {
    if (bytes[0] === WELCOME_CODE) this.#stage = 'welcomed';
    if (delivery === 'reliable' || !this.#sendPieces(bytes)) this.#socket.send(bytes, delivery);
  }

  lend(bytes: Uint8Array): void {
    if (!this.#sendPieces(bytes)) lendTo(this.#socket, bytes);
  }

  close(code: number, reason: string): void {
    this.#release();
    this.#socket.close(code, reason);
  }

  frame(bytes: Uint8Array): void {
    if (bytes[0] === UPLOAD_CODE) this.#socketHeardAt = this.#frames;
    if (bytes[0] === OFFER_CODE) this.#checked(() => this.#offered(bytes));
    else this.#listener.frame(bytes);
  }

  overhead(): void {
    this.#listener.overhead();
  }

  violation(reason: string): void {
    this.#listener.violation(reason);
  }

  closed(): void {
    this.#release();
    this.#listener.closed();
  }

  /** Sends a lossy frame by the channel, if that is in use. True if the WebSocket need not carry it too. */
  #sendPieces(bytes: Uint8Array): boolean {
    const id = this.#frames++;
    if (this.#partsAt !== undefined) {
      if (id === this.#partsAt) this.#release();
      return false;
    }
    const channel = this.#channel;
    if (id - this.#channelHeardAt > QUIET_UPLOADS || bytes.length > MAX_PIECED_BYTES || !channel?.open)
      return false;
    // A channel that is still busy with the last frame loses this one.
    if (channel.queuedBytes === 0) for (const datagram of SPLITTER.split(id, bytes)) channel.send(datagram);
    return id - this.#socketHeardAt > QUIET_UPLOADS;
  }

  #offered(bytes: Uint8Array): void {
    if (this.#stage !== 'welcomed') throw new FormatError('expected one offer, after the welcome');
    this.#stage = 'offered';
    const offer = readOffer(bytes);
    const { openChannel, quota } = this.#options;
    if (!openChannel) return;
    this.#giveBack = quota?.take(() => {
      this.#partsAt = this.#frames + PARTING_FRAMES;
    });
    if (quota && !this.#giveBack) return;
    const assembler = new Assembler(MAX_UPLOAD_BYTES);
    this.#channel = openChannel(offer, (datagram) =>
      this.#checked(() => this.#assembled(assembler.take(datagram))),
    );
    this.#socket.send(writeAccept(this.#channel.accept), 'reliable');
  }

  #assembled(frame: Uint8Array | undefined): void {
    if (frame && frame[0] !== UPLOAD_CODE) throw new FormatError('only uploads may come as datagrams');
    if (frame) {
      this.#channelHeardAt = this.#frames;
      this.#listener.frame(frame);
    } else this.#listener.overhead();
  }

  #checked(handle: () => void): void {
    try {
      handle();
    } catch (error) {
      if (error instanceof FormatError) this.#listener.violation(error.message);
      else this.#options.failed(error);
    }
  }

  #release(): void {
    this.#stage = 'offered';
    this.#giveBack?.();
    this.#channel?.close();
    this.#channel = undefined;
  }
}
