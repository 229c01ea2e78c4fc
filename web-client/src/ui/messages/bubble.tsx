/** One message, with its time and how far it has got. What people write is only ever set as text. */
import type { MessageView } from '@sotto/shared/messages/view';
import { Check, CheckCheck, CircleAlert, CirclePause, Clock } from 'lucide-preact';
import type { JSX } from 'preact';
import { formatTime } from '../format.ts';
import { Attachment } from './attachment.tsx';
import { isOwn, progressLabel, STATE_MEANINGS, stateLabel } from './wording.ts';

const STATE_ICONS = {
  waiting: Clock,
  sent: Check,
  delivered: CheckCheck,
  unconfirmed: CircleAlert,
  paused: CirclePause,
} as const;

interface BubbleProps {
  readonly message: MessageView;
  /** Whether its author's name is shown, and not only read out. */
  readonly signed: boolean;
  /** Whether its state is spelled out below it. */
  readonly explained: boolean;
  readonly found: boolean;
}

function State({ message }: { readonly message: MessageView }): JSX.Element | null {
  if (!isOwn(message)) return null;
  const Icon = STATE_ICONS[message.state];
  return (
    <span title={STATE_MEANINGS[message.state]}>
      <Icon size={14} aria-hidden="true" />
      {stateLabel(message)}
    </span>
  );
}

export function Bubble({ message, signed, explained, found }: BubbleProps): JSX.Element {
  const { id, kind, author, text, file, progress, state, timeMs } = message;
  if (kind === 'notice') return <li class="aside">{text}</li>;
  const own = isOwn(message);
  return (
    <li
      class={own ? 'message own' : 'message'}
      data-found={found || undefined}
      tabIndex={found ? -1 : undefined}
    >
      <bdi class={signed && !own ? 'author' : 'visually-hidden'}>{own ? 'You' : author?.name}</bdi>
      <div class="bubble">
        {file && <Attachment id={id} file={file} whole={state !== 'arriving'} />}
        {text && <p dir="auto">{text}</p>}
        {!file && !text && <p class="hint">Something long is arriving…</p>}
        {progress && (
          <div class="progress" aria-live="off">
            <progress value={progress.share} aria-label={own ? 'Sending' : 'Arriving'} />
            {progressLabel(progress)}
          </div>
        )}
        <div class="meta">
          <time>{formatTime(timeMs)}</time>
          <State message={message} />
        </div>
      </div>
      {explained && own && (
        <p class="meaning" aria-live="off">
          {STATE_MEANINGS[message.state]}
        </p>
      )}
    </li>
  );
}
