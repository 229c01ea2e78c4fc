/** What a mailbox holds, and how it is sealed. Sealed, every kind of content looks like random bytes. */
import { chacha20poly1305 } from '@noble/ciphers/chacha.js';
import { ByteReader, type Field, FormatError, pack, u8, u16, u48 } from '../bytes.ts';
import type { Profile } from '../plan.ts';

const TAG_BYTES = 16;
const SPEECH_HEADER_BYTES = 5;
/** Kept free of speech, for control messages. */
const SPARE_BYTES = 7;
const PUBLIC_KEY_BYTES = 32;
const WRAPPED_KEY_BYTES = 40;

const KIND = { greeting: 1, speech: 2 } as const;
const FLAG = { leaving: 1, muted: 2, wrapped: 4, acknowledged: 8 } as const;

/** Sealed under the pair's key, and repeated until the other side has the speaker's key. */
export interface Greeting {
  readonly kind: 'greeting';
  readonly leaving: boolean;
  readonly publicKey: Uint8Array;
  /** The speaker's key, once there is a public key to wrap it for. */
  readonly wrappedKey: Uint8Array | undefined;
  /** The speaker has the listener's key. */
  readonly acknowledged: boolean;
}

/** Opus packets that follow each other. */
export interface Speech {
  /** The number of the first packet, modulo 2^16. */
  readonly sequence: number;
  readonly packets: readonly Uint8Array[];
}

/** Sealed under the speaker's key. */
export interface SpeechContent extends Speech {
  readonly kind: 'speech';
  readonly leaving: boolean;
  readonly muted: boolean;
}

export type Content = Greeting | SpeechContent;

export interface SpeechFormat {
  readonly packetMs: 20 | 40 | 60;
  readonly packetsPerTick: number;
  readonly packetBytes: number;
  readonly bitsPerSecond: number;
}

const OPUS_BITS_PER_SECOND = { least: 6000, wideband: 12_000, most: 32_000 } as const;

/** The best speech that fits in a profile's mailboxes, if any does. */
export function speechFormat({ tickMs, mailboxBytes }: Profile): SpeechFormat | undefined {
  const room = mailboxBytes - TAG_BYTES - SPEECH_HEADER_BYTES - SPARE_BYTES;
  const formats = ([20, 60, 40] as const)
    .filter((packetMs) => tickMs % packetMs === 0)
    .map((packetMs): SpeechFormat => {
      const packetsPerTick = tickMs / packetMs;
      const most = (OPUS_BITS_PER_SECOND.most * packetMs) / 8000;
      const packetBytes = Math.min(Math.floor(room / packetsPerTick) - 1, most);
      return { packetMs, packetsPerTick, packetBytes, bitsPerSecond: (packetBytes * 8000) / packetMs };
    });
  // Short packets wait less for their tick. Where bits are scarce, long ones use them better.
  const [shortest, longest = shortest] = formats;
  const format = shortest && shortest.bitsPerSecond >= OPUS_BITS_PER_SECOND.wideband ? shortest : longest;
  return format && format.bitsPerSecond >= OPUS_BITS_PER_SECOND.least ? format : undefined;
}

/** The nonce is the tick's time, so a key must seal no tick twice, and a replay opens in no other tick. */
const cipher = (key: Uint8Array, timeMs: number): ReturnType<typeof chacha20poly1305> =>
  chacha20poly1305(key, pack([new Uint8Array(6), u48(timeMs)]));

export function seal(key: Uint8Array, timeMs: number, content: Content, mailboxBytes: number): Uint8Array {
  const plain = new Uint8Array(mailboxBytes - TAG_BYTES);
  plain.set(pack(fieldsOf(content)));
  return cipher(key, timeMs).encrypt(plain);
}

/** Returns nothing for a mailbox under another key or tick, or whose content makes no sense. */
export function open(key: Uint8Array, timeMs: number, mailbox: Uint8Array): Content | undefined {
  try {
    return readContent(new ByteReader(cipher(key, timeMs).decrypt(mailbox)));
  } catch {
    return undefined;
  }
}

function fieldsOf(content: Content): Field[] {
  const leaving = content.leaving ? FLAG.leaving : 0;
  if (content.kind === 'greeting') {
    const flags =
      leaving | (content.wrappedKey ? FLAG.wrapped : 0) | (content.acknowledged ? FLAG.acknowledged : 0);
    return [u8(KIND.greeting), u8(flags), content.publicKey, content.wrappedKey ?? new Uint8Array()];
  }
  return [
    u8(KIND.speech),
    u8(leaving | (content.muted ? FLAG.muted : 0)),
    u16(content.sequence),
    u8(content.packets.length),
    ...content.packets.flatMap((packet) => [u8(packet.length), packet]),
  ];
}

/** Unknown flags and the bytes after the content are ignored, which leaves room for additions. */
function readContent(input: ByteReader): Content {
  const kind = input.u8();
  const flags = input.u8();
  const has = (flag: number): boolean => (flags & flag) !== 0;
  const leaving = has(FLAG.leaving);
  if (kind === KIND.greeting) {
    const publicKey = input.bytes(PUBLIC_KEY_BYTES);
    const wrappedKey = has(FLAG.wrapped) ? input.bytes(WRAPPED_KEY_BYTES) : undefined;
    return { kind: 'greeting', leaving, publicKey, wrappedKey, acknowledged: has(FLAG.acknowledged) };
  }
  if (kind !== KIND.speech) throw new FormatError(`unknown kind of content ${kind}`);
  const sequence = input.u16();
  const packets = Array.from({ length: input.u8() }, () => input.bytes(input.u8()));
  return { kind: 'speech', leaving, muted: has(FLAG.muted), sequence, packets };
}
