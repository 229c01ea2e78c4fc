/** What a message's head says. `docs/messages.md` gives the bytes. */
import { type ByteReader, type Field, u8, u32, u48 } from '../bytes.ts';
import { type Codec, codec } from '../wire/formats.ts';
import { fromUtf8, readShortText, shortText, toUtf8 } from './fields.ts';

export const MESSAGE_ID_BYTES = 8;
export const ROOM_ID_BYTES = 16;

export interface RosterEntry {
  readonly identityKey: Uint8Array;
  readonly slot: number;
  readonly name: string;
}

interface Written {
  readonly id: Uint8Array;
  readonly timeMs: number;
}

export type Content =
  /** A long text is in the body. */
  | (Written & { readonly type: 'text'; readonly text: string })
  | (Written & { readonly type: 'file'; readonly name: string; readonly mediaType: string })
  /** From whoever made a group, to each member. The group's id follows from `salt` and the sender's identity. */
  | {
      readonly type: 'key';
      readonly salt: Uint8Array;
      readonly epoch: number;
      readonly seat: number;
      readonly day: number;
      readonly secret: Uint8Array;
    }
  /** From them to the whole group, under that key. */
  | { readonly type: 'roster'; readonly name: string; readonly members: readonly RosterEntry[] }
  /** From them to a member. */
  | { readonly type: 'removed'; readonly room: Uint8Array }
  | { readonly type: 'ended'; readonly room: Uint8Array }
  /** From a member to them. */
  | { readonly type: 'left'; readonly room: Uint8Array }
  | { readonly type: 'renew'; readonly room: Uint8Array };

const readWritten = (r: ByteReader): Written => ({ id: r.bytes(MESSAGE_ID_BYTES), timeMs: r.u48() });

const aboutRoom = (
  code: number,
): { code: number; write(f: { room: Uint8Array }): Field[]; read(r: ByteReader): { room: Uint8Array } } => ({
  code,
  write: (f) => [f.room],
  read: (r) => ({ room: r.bytes(ROOM_ID_BYTES) }),
});

export const contents: Codec<Content> = codec<Content>({
  text: {
    code: 1,
    write: (f) => [f.id, u48(f.timeMs), toUtf8(f.text)],
    read: (r) => ({ ...readWritten(r), text: fromUtf8(r.rest()) }),
  },
  file: {
    code: 2,
    write: (f) => [f.id, u48(f.timeMs), ...shortText(f.name), ...shortText(f.mediaType)],
    read: (r) => ({ ...readWritten(r), name: readShortText(r), mediaType: readShortText(r) }),
  },
  key: {
    code: 3,
    write: (f) => [f.salt, u32(f.epoch), u8(f.seat), u32(f.day), f.secret],
    read: (r) => ({
      salt: r.bytes(ROOM_ID_BYTES),
      epoch: r.u32(),
      seat: r.u8(),
      day: r.u32(),
      secret: r.bytes(32),
    }),
  },
  roster: {
    code: 4,
    write: (f) => [
      ...shortText(f.name),
      u8(f.members.length),
      ...f.members.flatMap(({ identityKey, slot, name }) => [identityKey, u32(slot), ...shortText(name)]),
    ],
    read: (r) => ({
      name: readShortText(r),
      members: Array.from({ length: r.u8() }, () => ({
        identityKey: r.bytes(32),
        slot: r.u32(),
        name: readShortText(r),
      })),
    }),
  },
  removed: aboutRoom(5),
  ended: aboutRoom(6),
  left: aboutRoom(7),
  renew: aboutRoom(8),
});
