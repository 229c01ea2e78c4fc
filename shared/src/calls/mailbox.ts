/** What a mailbox holds, and how it is sealed. Sealed, every kind of content looks like random bytes. */
import { chacha20poly1305 } from '@noble/ciphers/chacha.js';
import { base64urlnopad, utf8 } from '@scure/base';
import { ByteReader, type Field, FormatError, pack, u8, u16, u32, u48 } from '../bytes.ts';
import type { Profile } from '../plan.ts';
import type { Group } from '../vault.ts';
import { MAX_CALLERS } from '../view.ts';

const TAG_BYTES = 16;
const SPEECH_HEADER_BYTES = 5 + MAX_CALLERS;
/** Kept free of speech, for control messages. */
const SPARE_BYTES = 3;
/** A multiple of three, so that its base64url is the start of a longer key's. */
export const MEMBER_ID_BYTES = 9;
/** What a whole invitation needs, with a name of the greatest length. */
export const GROUP_LIMITS = { nameBytes: 120, mailboxBytes: 224 } as const;
const PUBLIC_KEY_BYTES = 32;
const WRAPPED_KEY_BYTES = 40;

const KIND = { greeting: 1, speech: 2, invitation: 3 } as const;
const FLAG = { leaving: 1, muted: 2, wrapped: 4 } as const;

/** Sealed under the pair's key, and repeated until the other side has the speaker's key. */
export interface Greeting {
  readonly kind: 'greeting';
  readonly leaving: boolean;
  readonly publicKey: Uint8Array;
  /** The speaker's key, once there is a public key to wrap it for. */
  readonly wrappedKey: Uint8Array | undefined;
  /** The epoch of the speaker's key. */
  readonly epoch: number;
  /** The epoch of the listener's key that the speaker holds. */
  readonly held: number;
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
  /** By seat, the epoch of each listener's key that the speaker holds. */
  readonly held: readonly number[];
}

export type GroupCard = Pick<Group, 'salt' | 'name' | 'members' | 'chain'>;

/** Sealed under the pair's key. */
export interface Invitation {
  readonly kind: 'invitation';
  readonly group: GroupCard;
}

export type Content = Greeting | SpeechContent | Invitation;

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
  if (content.kind === 'invitation') {
    const { salt, members, chain } = content.group;
    const name = utf8.decode(content.group.name);
    const roster = [u8(members.length), ...members.map(base64urlnopad.decode)];
    return [u8(KIND.invitation), u8(0), salt, u32(chain.day), chain.key, ...roster, u8(name.length), name];
  }
  const leaving = content.leaving ? FLAG.leaving : 0;
  if (content.kind === 'greeting') {
    const { epoch, held, publicKey, wrappedKey } = content;
    const flags = leaving | (wrappedKey ? FLAG.wrapped : 0);
    return [u8(KIND.greeting), u8(flags), u8(epoch), u8(held), publicKey, wrappedKey ?? new Uint8Array()];
  }
  return [
    u8(KIND.speech),
    u8(leaving | (content.muted ? FLAG.muted : 0)),
    ...content.held.map(u8),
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
  if (kind === KIND.invitation) return { kind: 'invitation', group: readCard(input) };
  if (kind === KIND.greeting) {
    const [epoch, held, publicKey] = [input.u8(), input.u8(), input.bytes(PUBLIC_KEY_BYTES)];
    const wrappedKey = has(FLAG.wrapped) ? input.bytes(WRAPPED_KEY_BYTES) : undefined;
    return { kind: 'greeting', leaving, epoch, held, publicKey, wrappedKey };
  }
  if (kind !== KIND.speech) throw new FormatError(`unknown kind of content ${kind}`);
  const held = [...input.bytes(MAX_CALLERS)];
  const sequence = input.u16();
  const packets = Array.from({ length: input.u8() }, () => input.bytes(input.u8()));
  return { kind: 'speech', leaving, muted: has(FLAG.muted), held, sequence, packets };
}

function readCard(input: ByteReader): GroupCard {
  const readId = (): string => base64urlnopad.encode(input.bytes(MEMBER_ID_BYTES));
  const salt = input.bytes(MEMBER_ID_BYTES).slice();
  const chain = { day: input.u32(), key: input.bytes(32).slice() };
  const members = Array.from({ length: input.u8() }, readId);
  const name = input.bytes(input.u8());
  if (members.length > MAX_CALLERS || name.length > GROUP_LIMITS.nameBytes)
    throw new FormatError('too large a group');
  return { salt, chain, members, name: utf8.encode(name) };
}
