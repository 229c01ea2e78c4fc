/** The server's UDP port, and the WebRTC data channels that share it. */
import { createHmac } from 'node:crypto';
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { isIPv6 } from 'node:net';
import { MAX_DATAGRAM_BYTES } from '@sotto/shared/datagrams/pieces';
import {
  type Accept,
  CHANNEL_ID,
  descriptionOf,
  type Endpoint,
  endpointOf,
  type Relay,
} from '@sotto/shared/datagrams/signals';
import ipaddr from 'ipaddr.js';
import rtc from 'node-datachannel';
import type { UdpConfig } from '../config.ts';
import { messageOf, OperatorError } from '../errors.ts';

/** A connection keeps its relay for as long as it lasts, and has to prove itself again at each refresh. */
const RELAY_CREDENTIAL_SECONDS = 7 * 86_400;

/**
 * Answers flow at a constant rate, and SCTP's congestion window would starve them: at 3% loss it settles below
 * one answer a round trip. That window never falls below one MTU, so an MTU above the send buffer makes the buffer
 * a fixed window instead. Packets stay small, as a piece never waits inside SCTP, where it could be joined to others.
 * When the buffer is full of unacknowledged pieces, the channel is busy and whole frames are dropped.
 */
const WINDOW_BYTES = 56_000;
const CLAIMED_MTU = 60_000;

/** Stands for anything else that a client sends. It fails to parse, which ends the connection. */
const NOT_A_DATAGRAM = new Uint8Array();

const viewOf = (message: Buffer | ArrayBuffer): Uint8Array =>
  message instanceof ArrayBuffer ? new Uint8Array(message) : message;

export interface ServerChannel {
  readonly accept: Accept;
  readonly open: boolean;
  readonly queuedBytes: number;
  /** The datagram may change once this returns. */
  send(datagram: Uint8Array): void;
  close(): void;
}

const LAST_WORDS_MS = 500;

/**
 * Call it last. It ends the process soon, if the library's threads still keep that alive. The library's own
 * `cleanup` can't be used: it goes through every channel that there has been, even those that were freed.
 */
export const releaseWebRtc = (): void => void setTimeout(() => process.exit(), LAST_WORDS_MS).unref();

interface HeldPort {
  /** As it was asked for, which may be a name. */
  readonly host: string;
  readonly address: string;
  readonly port: number;
  /** It holds the port between connections. A packet from a stranger gets no reply. */
  readonly listener: InstanceType<typeof rtc.IceUdpMuxListener>;
}

/**
 * The ports of closed gateways. The library can't be relied on to free a port, or to listen on it a second time, so
 * each is held until the process ends, for a node that starts over.
 */
const idlePorts = new Set<HeldPort>();

async function holdPort(host: string, wanted: number): Promise<HeldPort> {
  const idle = [...idlePorts].find((held) => held.host === host && held.port === wanted);
  if (idle) {
    idlePorts.delete(idle);
    return idle;
  }
  // The library reports a port that is taken only in its log, and can't pick a free one for all to share.
  const probe = createSocket(isIPv6(host) ? 'udp6' : 'udp4');
  try {
    await once(probe.bind(wanted, host), 'listening');
  } catch (error) {
    throw new OperatorError(`can't use UDP port ${wanted}: ${messageOf(error)}. Set --udp-port, or --no-udp`);
  }
  const { address, port } = probe.address();
  await once(probe.close(), 'close');
  // It is given no callback, since one would keep the process alive.
  return { host, address, port, listener: new rtc.IceUdpMuxListener(port, address) };
}

export class Gateway {
  readonly #config: UdpConfig;
  readonly #held: HeldPort;
  readonly port: number;

  private constructor(config: UdpConfig, held: HeldPort) {
    this.#config = config;
    this.#held = held;
    this.port = held.port;
    rtc.setSctpSettings({ sendBufferSize: WINDOW_BYTES });
  }

  static async open(config: UdpConfig, host: string): Promise<Gateway> {
    return new Gateway(config, await holdPort(host, config.port));
  }

  /** `localAddress` is the one at which the client reached the WebSocket. The server sends to no address unasked. */
  answer(offer: Endpoint, localAddress: string, receive: (datagram: Uint8Array) => void): ServerChannel {
    const peer = new rtc.PeerConnection('client', {
      iceServers: [],
      bindAddress: this.#held.address,
      enableIceUdpMux: true,
      portRangeBegin: this.port,
      portRangeEnd: this.port,
      maxMessageSize: MAX_DATAGRAM_BYTES,
      mtu: CLAIMED_MTU,
    });
    const extras: { close(): void }[] = [];
    try {
      // Unread messages on a channel of the client's own making would block threads that all channels share.
      peer.onDataChannel((extra) => {
        extras.push(extra);
        extra.onMessage(() => undefined);
        receive(NOT_A_DATAGRAM);
      });
      peer.setRemoteDescription(descriptionOf(offer), 'offer');
      const options = { negotiated: true, id: CHANNEL_ID, unordered: true, maxRetransmits: 0 };
      const channel = peer.createDataChannel('voice', options);
      channel.onMessage((message) => receive(typeof message === 'string' ? NOT_A_DATAGRAM : viewOf(message)));
      const address =
        this.#config.publicAddress ?? ipaddr.process(localAddress.replace(/%.*/, '')).toString();
      return {
        accept: {
          ...endpointOf(peer.localDescription()?.sdp ?? ''),
          address,
          port: this.port,
          relay: this.#relay(),
        },
        get open() {
          return channel.isOpen();
        },
        get queuedBytes() {
          return channel.bufferedAmount();
        },
        send(datagram) {
          try {
            channel.sendMessageBinary(datagram);
          } catch {
            // It has closed on the library's own thread since `open` was read.
          }
        },
        close() {
          for (const each of [channel, ...extras]) each.close();
          peer.close();
        },
      };
    } catch (error) {
      peer.close();
      throw error;
    }
  }

  close(): void {
    idlePorts.add(this.#held);
  }

  /** Credentials that expire, made from a secret that the TURN server shares (coturn's `use-auth-secret`). */
  #relay(): Relay | undefined {
    const { turn } = this.#config;
    if (!turn) return undefined;
    const username = String(Math.floor(Date.now() / 1000) + RELAY_CREDENTIAL_SECONDS);
    return {
      url: turn.url,
      username,
      credential: createHmac('sha1', turn.secret).update(username).digest('base64'),
    };
  }
}
