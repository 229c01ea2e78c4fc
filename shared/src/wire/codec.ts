/** Frames to bytes and back. It checks their form; sizes that follow from the plan are checked on use. */
import { type ByteReader, type Field, u8, u16, u32, u48 } from '../bytes.ts';
import { PIR_SCHEMES } from '../pir.ts';
import { type Capacity, type Plan, readScheme, TOKEN_BYTES } from '../plan.ts';
import { type Codec, codec, type Formats } from './formats.ts';
import type { Beat, ClientFrame, ServerFrame } from './frames.ts';

const CLIENT_FORMATS: Formats<ClientFrame> = {
  auth: {
    code: 0x01,
    write: (f) => [u16(f.version), f.accountKey, f.nonce, f.signature],
    read: (r) => ({ version: r.u16(), accountKey: r.bytes(32), nonce: r.bytes(32), signature: r.bytes(64) }),
  },
  upload: {
    code: 0x02,
    write: (f) => [u48(f.tick), f.mailbox],
    read: (r) => ({ tick: r.u48(), mailbox: r.rest() }),
  },
  token: {
    code: 0x03,
    write: (f) => [u48(f.round), f.token],
    read: (r) => ({ round: r.u48(), token: r.bytes(TOKEN_BYTES) }),
  },
  key: {
    code: 0x04,
    write: (f) => [u48(f.round), u32(f.offset), f.piece],
    read: (r) => ({ round: r.u48(), offset: r.u32(), piece: r.rest() }),
  },
  selector: {
    code: 0x05,
    write: (f) => [u48(f.round), u32(f.rows), f.selector],
    read: (r) => ({ round: r.u48(), rows: r.u32(), selector: r.rest() }),
  },
};

export const clamp = (value: number, least: number, most: number): number =>
  Math.min(most, Math.max(least, Math.round(value)));

const writeBeat = (beat: Beat): Field[] => [
  u48(beat.tick),
  u16(clamp(beat.ageMs, 0, 0xffff)),
  u48(beat.uploadTick),
  u16(clamp(beat.slackMs, -0x8000, 0x7fff) & 0xffff),
];

const readBeat = (r: ByteReader): Beat => ({
  tick: r.u48(),
  ageMs: r.u16(),
  uploadTick: r.u48(),
  slackMs: (r.u16() << 16) >> 16,
});

const writeCapacity = (capacity: Capacity): Field[] => [u32(capacity.rows), u32(capacity.queryRows)];
const readCapacity = (r: ByteReader): Capacity => ({ rows: r.u32(), queryRows: r.u32() });

const writePlan = (plan: Plan): Field[] => [
  u8(PIR_SCHEMES.indexOf(plan.scheme)),
  u16(plan.tickMs),
  u16(plan.roundTicks),
  u16(plan.mailboxBytes),
  u8(plan.channels),
  ...writeCapacity(plan),
];

function readPlan(r: ByteReader): Plan {
  return {
    scheme: readScheme(r),
    tickMs: r.u16(),
    roundTicks: r.u16(),
    mailboxBytes: r.u16(),
    channels: r.u8(),
    ...readCapacity(r),
  };
}

const SERVER_FORMATS: Formats<ServerFrame> = {
  hello: {
    code: 0x81,
    write: (f) => [u16(f.minVersion), u16(f.maxVersion), u48(f.timeMs), f.serverKey, f.challenge],
    read: (r) => ({
      minVersion: r.u16(),
      maxVersion: r.u16(),
      timeMs: r.u48(),
      serverKey: r.bytes(32),
      challenge: r.bytes(32),
    }),
  },
  waiting: { code: 0x82, write: () => [], read: () => ({}) },
  welcome: {
    code: 0x83,
    write: (f) => [f.signature, u8(f.echo ? 1 : 0), ...writePlan(f.plan)],
    read: (r) => ({ signature: r.bytes(64), echo: (r.u8() & 1) === 1, plan: readPlan(r) }),
  },
  capacity: {
    code: 0x84,
    write: (f) => [u48(f.fromRound), ...writeCapacity(f.capacity)],
    read: (r) => ({ fromRound: r.u48(), capacity: readCapacity(r) }),
  },
  beat: { code: 0x85, write: (f) => writeBeat(f.beat), read: (r) => ({ beat: readBeat(r) }) },
  answer: {
    code: 0x86,
    write: (f) => [
      ...writeBeat(f.beat),
      u8(f.channels.length),
      u32(f.channels[0]?.own.length ?? 0),
      ...f.channels.flatMap(({ tag, own }) => [u32(tag), own]),
      f.common,
    ],
    read: (r) => {
      const beat = readBeat(r);
      const length = r.u8();
      const ownBytes = r.u32();
      const channels = Array.from({ length }, () => ({ tag: r.u32(), own: r.bytes(ownBytes) }));
      return { beat, channels, common: r.rest() };
    },
  },
  dial: {
    code: 0x87,
    write: (f) => [u48(f.round), f.tokens],
    read: (r) => ({ round: r.u48(), tokens: r.rest() }),
  },
};

export const clientFrames: Codec<ClientFrame> = codec<ClientFrame>(CLIENT_FORMATS);
export const serverFrames: Codec<ServerFrame> = codec<ServerFrame>(SERVER_FORMATS);

export const ANSWER_CODE: number = SERVER_FORMATS.answer.code;
/** The first bytes by which a transport knows when to offer a data channel, and what may come by it. */
export const WELCOME_CODE: number = SERVER_FORMATS.welcome.code;
export const UPLOAD_CODE: number = CLIENT_FORMATS.upload.code;
