/**
 * The two WebSocket messages that set up a data channel, and the session descriptions made from them.
 *
 * No SDP crosses the wire. A browser's own would list its addresses, and which ones it lists can depend on
 * whether the microphone is open. Nor does either side hand a parser text that the other wrote.
 */
import { bytesToHex, hexToBytes } from '@noble/hashes/utils.js';
import { utf8 } from '@scure/base';
import { ByteReader, type Field, FormatError, pack, u8, u16 } from '../bytes.ts';

export const OFFER_CODE = 0x41;
export const ACCEPT_CODE = 0xc1;

/** Both sides make the channel themselves, under this stream id. */
export const CHANNEL_ID = 0;

/** One end's ICE credentials, and the SHA-256 of its DTLS certificate. */
export interface Endpoint {
  readonly ufrag: string;
  readonly password: string;
  readonly fingerprint: Uint8Array;
}

export interface Relay {
  readonly url: string;
  readonly username: string;
  readonly credential: string;
}

export interface Accept extends Endpoint {
  /** An IP address. */
  readonly address: string;
  readonly port: number;
  /** The operator's TURN server. */
  readonly relay: Relay | undefined;
}

const ICE_TEXT = /^[A-Za-z0-9+/]{4,255}$/;
const ADDRESS = /^[0-9a-fA-F.:]{2,45}$/;
export const RELAY_URL = /^turns?:[\w.:[\]-]{1,200}(\?transport=(udp|tcp))?$/;

const text = (value: string): Field[] => [u8(utf8.decode(value).length), utf8.decode(value)];

function readText(input: ByteReader, what: string, form: RegExp): string {
  const value = String.fromCharCode(...input.bytes(input.u8()));
  if (!form.test(value)) throw new FormatError(`${what} is not valid`);
  return value;
}

const writeEndpoint = (end: Endpoint): Field[] => [
  ...text(end.ufrag),
  ...text(end.password),
  end.fingerprint,
];

const readEndpoint = (input: ByteReader): Endpoint => ({
  ufrag: readText(input, 'the ICE user name', ICE_TEXT),
  password: readText(input, 'the ICE password', ICE_TEXT),
  fingerprint: input.bytes(32),
});

export const writeOffer = (offer: Endpoint): Uint8Array<ArrayBuffer> =>
  pack([u8(OFFER_CODE), ...writeEndpoint(offer)]);

export function readOffer(bytes: Uint8Array): Endpoint {
  const input = new ByteReader(bytes.subarray(1));
  const offer = readEndpoint(input);
  input.end();
  return offer;
}

export function writeAccept(accept: Accept): Uint8Array {
  const { relay } = accept;
  const relayFields = relay ? [relay.url, relay.username, relay.credential].flatMap(text) : [];
  return pack([
    u8(ACCEPT_CODE),
    ...writeEndpoint(accept),
    ...text(accept.address),
    u16(accept.port),
    u8(relay ? 1 : 0),
    ...relayFields,
  ]);
}

export function readAccept(bytes: Uint8Array): Accept {
  const input = new ByteReader(bytes.subarray(1));
  const printable = /^[ -~]+$/;
  const accept = {
    ...readEndpoint(input),
    address: readText(input, 'the address', ADDRESS),
    port: input.u16(),
  };
  const relay =
    input.u8() === 0
      ? undefined
      : {
          url: readText(input, 'the TURN address', RELAY_URL),
          username: readText(input, 'the TURN user name', printable),
          credential: readText(input, 'the TURN password', printable),
        };
  input.end();
  return { ...accept, relay };
}

/** Takes what is needed from a description that this side's own WebRTC stack wrote. */
export function endpointOf(sdp: string): Endpoint {
  const line = (name: string): string => {
    const value = new RegExp(`^a=${name}(\\S+)`, 'im').exec(sdp)?.[1];
    if (!value) throw new Error(`the session description has no ${name}`);
    return value;
  };
  const fingerprint = hexToBytes(line('fingerprint:sha-256 ').replaceAll(':', ''));
  return { ufrag: line('ice-ufrag:'), password: line('ice-pwd:'), fingerprint };
}

/** The other side's description (RFC 8841). Only the server has a candidate; it learns the client's from its packets. */
export function descriptionOf(end: Endpoint | Accept): string {
  const fingerprint = bytesToHex(end.fingerprint).toUpperCase().replace(/..\B/g, '$&:');
  const role =
    'address' in end
      ? ['a=setup:active', `a=candidate:1 1 UDP 2130706431 ${end.address} ${end.port} typ host`]
      : ['a=setup:actpass'];
  const session = ['v=0', 'o=- 0 0 IN IP4 127.0.0.1', 's=-', 't=0 0', 'a=group:BUNDLE 0'];
  const media = [
    'm=application 9 UDP/DTLS/SCTP webrtc-datachannel',
    'c=IN IP4 0.0.0.0',
    'a=mid:0',
    'a=sctp-port:5000',
  ];
  const keys = [
    `a=ice-ufrag:${end.ufrag}`,
    `a=ice-pwd:${end.password}`,
    `a=fingerprint:sha-256 ${fingerprint}`,
  ];
  return [...session, ...media, ...keys, ...role, ''].join('\r\n');
}
