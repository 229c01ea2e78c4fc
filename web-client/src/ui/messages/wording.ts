/** Messages and modes in words. */
import type { MessageView, Mode, Progress, RoomView } from '@sotto/shared/messages/view';
import { formatCount, formatSpan, isolate } from '../format.ts';
import { safeFileName } from '../received-files.ts';

export const STATE_MEANINGS = {
  waiting:
    'Not all of it has left this device. It goes while you are online, now or on your next visit. More than a few KB needs them online too.',
  sent: 'The server holds it, sealed, so you can close Sotto. It arrives when they are next online.',
  delivered: 'It has reached their device. Nobody is told when a message is read.',
  unconfirmed:
    'The group changed before everyone had it. It may not have arrived, and is no longer being sent.',
  paused: 'Your conversation with Echo rests an hour after you last wrote. Write again, and it goes on.',
} as const;

export function isOwn(message: MessageView): message is MessageView & { state: keyof typeof STATE_MEANINGS } {
  return message.kind !== 'notice' && Object.hasOwn(STATE_MEANINGS, message.state);
}

export function stateLabel({ state, deliveredTo }: MessageView): string {
  if (state === 'delivered') return 'Delivered';
  if (state === 'unconfirmed') return 'Not confirmed';
  if (state === 'paused') return 'Paused';
  const label = state === 'waiting' ? 'Waiting' : 'Sent';
  return deliveredTo?.count ? `${label} · delivered to ${deliveredTo.count} of ${deliveredTo.of}` : label;
}

export function progressLabel({ share, remainingMs }: Progress): string {
  const left = formatSpan(Math.max(1000, remainingMs));
  return `${Math.floor(share * 100)}% · about ${left} more while you are both online`;
}

const PREVIEW_LENGTH = 160;

/** One line for a list. With `words`, it starts shortly before the first of them. */
export function preview(message: MessageView, inGroup: boolean, words = ''): string {
  const author = isOwn(message) ? 'You' : inGroup && message.author && isolate(message.author.name);
  const content = isolate(excerpt(contentOf(message), words));
  return author ? `${author}: ${content}` : content;
}

function contentOf({ file, text, state }: MessageView): string {
  if (file) return /^picture\.(webp|jpg)$/.test(file.name) ? 'Picture' : safeFileName(file.name);
  return state === 'arriving' ? 'A long message is arriving…' : text;
}

function excerpt(text: string, words: string): string {
  const [word = ''] = words.trim().toLowerCase().split(/\s+/);
  const found = text.toLowerCase().indexOf(word);
  const from = found > 24 ? text.indexOf(' ', found - 16) + 1 : 0;
  const rest = from > 0 && from <= found ? `…${text.slice(from)}` : text;
  return [...rest.slice(0, 2 * PREVIEW_LENGTH)].slice(0, PREVIEW_LENGTH).join('').replace(/\s+/g, ' ');
}

export const ROOM_STANDINGS: Record<RoomView['status'], string | undefined> = {
  open: undefined,
  joining: 'What you write waits until whoever made this group has been online.',
  removed: 'You are no longer a member. The group’s history stays on this device.',
  ended: 'Nobody can write here any more. The group’s history stays on this device.',
};

export const MODES: Record<Mode, { readonly title: string; readonly text: string }> = {
  calls: {
    title: 'Calls and messages',
    text: 'You can ring and be rung. The server sees that you could be in a call, but not whether you are.',
  },
  messages: {
    title: 'Messages only',
    text: 'Nobody can ring you. The server sees that you aren’t in a call, so switching only to call gives you away.',
  },
  saver: {
    title: 'Saver',
    text: 'Messages only, and 16 times slower. Nobody can ring you. The server sees that you chose it.',
  },
};

export function formatDataUse(bytesPerHour: number): string {
  const megabytes = bytesPerHour / 1e6;
  return `${megabytes < 10 ? Math.max(0.1, megabytes).toFixed(1) : formatCount(megabytes)} MB an hour`;
}
