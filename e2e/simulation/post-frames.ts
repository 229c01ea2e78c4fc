/** Every frame of the message socket, with those of the opening exchange that it shares with calls. */
import {
  type MessageClientFrame,
  type MessageServerFrame,
  messageClientFrames,
  messageServerFrames,
} from '@sotto/shared/messages/frames';
import { clientFrames, serverFrames } from '@sotto/shared/wire/codec';
import type { Codec } from '@sotto/shared/wire/formats';
import type { FrameOf } from '@sotto/shared/wire/frames';

export type PostUp = MessageClientFrame | FrameOf<'auth'>;
export type PostDown = MessageServerFrame | FrameOf<'hello'>;

const [AUTH_CODE, HELLO_CODE] = [0x01, 0x81];

export const postUp: Codec<PostUp> = {
  encode: (frame) => (frame.type === 'auth' ? clientFrames.encode(frame) : messageClientFrames.encode(frame)),
  decode: (bytes) => (bytes[0] === AUTH_CODE ? clientFrames : messageClientFrames).decode(bytes) as PostUp,
};

export const postDown: Codec<PostDown> = {
  encode: (frame) =>
    frame.type === 'hello' ? serverFrames.encode(frame) : messageServerFrames.encode(frame),
  decode: (bytes) => (bytes[0] === HELLO_CODE ? serverFrames : messageServerFrames).decode(bytes) as PostDown,
};
