/** Turns what the user writes into an entry of an outbox, and what arrives into a message of the history. */
import { base64urlnopad } from '@scure/base';
import { randomBytes } from '../bytes.ts';
import { tidyName } from '../contacts/names.ts';
import { Refusal } from '../errors.ts';
import { type Content, contents, MESSAGE_ID_BYTES } from './content.ts';
import { fromUtf8, toUtf8, unlessMalformed } from './fields.ts';
import type { Message } from './history.ts';
import { type Arrival, type Entry, newEntry } from './lanes.ts';
import { MESSAGE_LIMITS } from './view.ts';

/** A longer text travels as a body, behind short messages. */
const INLINE_BYTES = 768;
const FILE_NAME_LENGTH = 60;
const MEDIA_TYPE = /^[a-z0-9.+-]{1,40}\/[a-z0-9.+-]{1,80}$/;
const NONE = new Uint8Array();

type Written = Extract<Content, { type: 'text' | 'file' }>;
type Fields = Omit<Message, 'order'>;

export interface Letter {
  readonly entry: Entry;
  readonly message: Fields;
  readonly file?: Uint8Array;
}

const kilobytes = (bytes: number): string => `${Math.ceil(bytes / 1024)} KB`;

/** A long name keeps its end, which says what kind of file it is. */
function fileName(claimed: string): string {
  const letters = [...tidyName(claimed.replace(/[\\/]/g, '_'))];
  if (letters.length > FILE_NAME_LENGTH)
    letters.splice(FILE_NAME_LENGTH - 11, letters.length - FILE_NAME_LENGTH + 1, '…');
  return letters.join('') || 'file';
}

const mediaType = (claimed: string): string =>
  MEDIA_TYPE.test(claimed) ? claimed : 'application/octet-stream';

export const messageId = (conversationId: string, authorId: string, id: Uint8Array): string =>
  `${conversationId}/${authorId}/${base64urlnopad.encode(id)}`;

function fieldsOf(
  content: Written,
  body: Uint8Array,
  bodyBytes: number,
): Pick<Fields, 'kind' | 'text' | 'file'> {
  if (content.type === 'text')
    return { kind: 'text', text: body.length === bodyBytes ? content.text + fromUtf8(body) : '' };
  return {
    kind: 'file',
    text: '',
    file: { name: fileName(content.name), type: mediaType(content.mediaType), bytes: bodyBytes },
  };
}

function letter(conversationId: string, content: Written, body: Uint8Array): Letter {
  const { timeMs } = content;
  const id = messageId(conversationId, '', content.id);
  return {
    entry: newEntry(contents.encode(content), body, timeMs, id),
    message: { id, conversationId, timeMs, state: 'own', ...fieldsOf(content, body, body.length) },
    ...(content.type === 'file' && { file: body }),
  };
}

const stamp = (nowMs: number): Pick<Written, 'id' | 'timeMs'> => ({
  id: randomBytes(MESSAGE_ID_BYTES),
  timeMs: Math.floor(nowMs),
});

export function textLetter(conversationId: string, text: string, nowMs: number): Letter {
  if (text.trim() === '') throw new Refusal('Type a message first.');
  const bytes = toUtf8(text);
  if (bytes.length > MESSAGE_LIMITS.textBytes) {
    throw new Refusal(
      `That message takes ${kilobytes(bytes.length)}, and the most is ${kilobytes(MESSAGE_LIMITS.textBytes)}. Send it in parts.`,
    );
  }
  const inline = bytes.length <= INLINE_BYTES;
  return letter(
    conversationId,
    { type: 'text', ...stamp(nowMs), text: inline ? fromUtf8(bytes) : '' },
    inline ? NONE : bytes,
  );
}

export function fileLetter(
  conversationId: string,
  file: { name: string; type: string; bytes: Uint8Array },
  nowMs: number,
): Letter {
  if (file.bytes.length > MESSAGE_LIMITS.fileBytes) {
    throw new Refusal(
      `That file takes ${kilobytes(file.bytes.length)}, and the most is ${kilobytes(MESSAGE_LIMITS.fileBytes)}. Send a smaller one.`,
    );
  }
  const content = {
    type: 'file',
    ...stamp(nowMs),
    name: fileName(file.name),
    mediaType: mediaType(file.type),
  } as const;
  return letter(conversationId, content, new Uint8Array(file.bytes));
}

export const controlEntry = (content: Content, nowMs: number): Entry =>
  newEntry(contents.encode(content), NONE, nowMs);

export const contentOf = ({ head }: Pick<Arrival, 'head'>): Content | undefined =>
  unlessMalformed(() => contents.decode(head.slice()));

/** Absent unless it is something that a person wrote. */
export function readLetter(
  conversationId: string,
  author: { id: string; name: string },
  arrival: Arrival,
  nowMs: number,
): Omit<Letter, 'entry'> | undefined {
  const content = contentOf(arrival);
  if (content?.type !== 'text' && content?.type !== 'file') return undefined;
  const { body, bodyBytes } = arrival;
  const whole = body.length === bodyBytes;
  return {
    message: {
      id: messageId(conversationId, author.id, content.id),
      conversationId,
      author,
      timeMs: Math.min(content.timeMs, nowMs),
      state: whole ? 'received' : 'arriving',
      ...fieldsOf(content, body, bodyBytes),
    },
    ...(whole && content.type === 'file' && { file: body }),
  };
}
