/** A made-up client's WebRTC data channel, used by the rules of `@sotto/shared/datagrams/dual-host`. */
import { QUIET_UPLOADS } from '@sotto/shared/datagrams/dual-host';
import {
  CHANNEL_ID,
  descriptionOf,
  endpointOf,
  readAccept,
  writeOffer,
} from '@sotto/shared/datagrams/signals';
import rtc, { type DataChannel, type PeerConnection } from 'node-datachannel';

/** Ends the library's threads, which would otherwise keep the process alive for seconds. */
export const releaseChannels = (): void => rtc.cleanup();

export class Channel {
  /** The frame that asks the server for it. */
  readonly offer: Uint8Array;
  readonly #peer: PeerConnection;
  readonly #channel: DataChannel;
  #quietUploads = QUIET_UPLOADS;

  constructor(receive: (datagram: Uint8Array) => void) {
    this.#peer = new rtc.PeerConnection('', { iceServers: [] });
    const options = { negotiated: true, id: CHANNEL_ID, unordered: true, maxRetransmits: 0 };
    this.#channel = this.#peer.createDataChannel('voice', options);
    this.#channel.onMessage((message) => {
      this.#quietUploads = 0;
      receive(typeof message === 'string' ? new Uint8Array() : new Uint8Array(message));
    });
    this.offer = writeOffer(endpointOf(this.#peer.localDescription()?.sdp ?? ''));
  }

  get open(): boolean {
    return this.#channel.isOpen();
  }

  accept(frame: Uint8Array): void {
    this.#peer.setRemoteDescription(descriptionOf(readAccept(frame)), 'answer');
  }

  /** Sends an upload's datagrams if it is open. True if the WebSocket need not carry the upload too. */
  send(datagrams: readonly Uint8Array[]): boolean {
    try {
      if (!this.#channel.isOpen()) return false;
      for (const datagram of datagrams) this.#channel.sendMessageBinary(datagram);
    } catch {
      return false; // It has closed on the library's own thread.
    }
    return ++this.#quietUploads <= QUIET_UPLOADS;
  }

  close(): void {
    this.#channel.close();
    this.#peer.close();
  }
}
