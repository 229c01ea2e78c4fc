/** Writing a message and attaching a file. A draft that can't be saved as a message comes back. */

import { type Signal, signal } from '@preact/signals';
import { type ConversationView, MESSAGE_LIMITS } from '@sotto/shared/messages/view';
import { FileText, Paperclip, SendHorizontal, X } from 'lucide-preact';
import type { JSX } from 'preact';
import { useEffect, useLayoutEffect, useRef } from 'preact/hooks';
import { protectStorage } from '../../shell/persistence.ts';
import { useSession } from '../context.ts';
import { formatSize, isolate } from '../format.ts';
import { messageOf, useAction } from '../kit/action.ts';
import { Button } from '../kit/controls.tsx';
import { FileButton } from '../kit/fields.tsx';
import { ErrorText } from '../kit/notice.tsx';
import { loadPicture } from '../received-files.ts';
import { type Outgoing, prepareFile } from './files.ts';

interface Staged extends Outgoing {
  readonly redrawn: boolean;
  readonly thumbnail: string | undefined;
}

interface Draft {
  readonly text: Signal<string>;
  readonly file: Signal<Staged | undefined>;
  readonly error: Signal<string | undefined>;
}

/** By conversation, for as long as the tab is open. */
const drafts = new Map<string, Draft>();

/** Reading it in an effect follows every draft. */
const draftCount = signal(0);

export function hasDraft(): boolean {
  return (
    draftCount.value > 0 && [...drafts.values()].some(({ text, file }) => text.value.trim() || file.value)
  );
}

function draftOf(id: string): Draft {
  const draft = drafts.get(id) ?? { text: signal(''), file: signal(undefined), error: signal(undefined) };
  drafts.set(id, draft);
  draftCount.value = drafts.size;
  return draft;
}

/** There, Enter makes a new line, and focus would raise a keyboard over the conversation. */
function onTouchScreen(): boolean {
  return matchMedia('(pointer: coarse)').matches;
}

function checkLength(text: string): void {
  const { length } = new TextEncoder().encode(text);
  if (length <= MESSAGE_LIMITS.textBytes) return;
  throw new Error(
    `That message has ${formatSize(length)}, and the most is ${formatSize(MESSAGE_LIMITS.textBytes)}. Send it in parts.`,
  );
}

function StagedFile({ file, onRemove }: { file: Staged; onRemove: () => void }): JSX.Element {
  return (
    <div class="file staged">
      {file.thumbnail ? <img src={file.thumbnail} alt="" /> : <FileText size={22} aria-hidden="true" />}
      <span class="file-name">
        <bdi dir="ltr">{file.name}</bdi>{' '}
        <span>
          {formatSize(file.bytes.length)} ·{' '}
          {file.redrawn
            ? 'Scaled to fit, without its place and date'
            : 'Goes as it is, with any details inside it'}
        </span>
      </span>
      <Button look="quiet" icon={X} label="Remove attachment" onClick={onRemove} />
    </div>
  );
}

interface ComposerProps {
  readonly conversation: ConversationView;
  readonly takeFocus: boolean;
  readonly onSent: () => void;
}

export function Composer({ conversation: { id, name }, takeFocus, onSent }: ComposerProps): JSX.Element {
  const { messages } = useSession();
  const { text, file, error } = draftOf(id);
  const field = useRef<HTMLTextAreaElement>(null);
  const attaching = useAction();
  const staging = useRef<Promise<void>>(undefined);
  useEffect(() => {
    if (takeFocus && !onTouchScreen()) field.current?.focus();
  }, [takeFocus]);
  useLayoutEffect(() => {
    if (!field.current) return;
    field.current.style.height = 'auto';
    field.current.style.height = `${field.current.scrollHeight + 2}px`;
  });

  const showingFailure = (work: Promise<void>): Promise<void> => {
    error.value = undefined;
    return work.catch((failure: unknown) => {
      error.value = messageOf(failure);
    });
  };
  const stage = async (chosen: File): Promise<void> => {
    const prepared = await prepareFile(chosen);
    file.value = { ...prepared, thumbnail: (await loadPicture(prepared.bytes))?.src };
    field.current?.focus();
  };
  const attach = (chosen: File): void =>
    attaching.run(() => {
      staging.current = showingFailure(stage(chosen));
      return staging.current;
    });
  const takeFile = (event: Event, carried: DataTransfer | null): void => {
    const chosen = carried?.files[0];
    // Office programs put a picture of copied text beside the text itself.
    if (!chosen || (event.type === 'paste' && carried.types.includes('text/rtf'))) return;
    event.preventDefault();
    attach(chosen);
  };

  /** The draft empties at once, so that typing can go on, and comes back if it is refused. */
  const send = async (): Promise<void> => {
    const [written, staged] = [text.peek(), file.peek()];
    checkLength(written);
    protectStorage();
    text.value = '';
    file.value = undefined;
    let unsent = staged;
    try {
      if (staged) await messages.sendFile(id, { name: staged.name, type: staged.type, bytes: staged.bytes });
      unsent = undefined;
      if (written.trim()) await messages.sendText(id, written.trimEnd());
      onSent();
    } catch (failure) {
      text.value = [written, text.peek()].filter(Boolean).join('\n');
      file.value ??= unsent;
      throw failure;
    }
  };
  const submit = (event: Event): void => {
    event.preventDefault();
    if (!attaching.busy) void showingFailure(send());
    // A file that was refused must not leave its caption to go alone.
    else void staging.current?.then(() => (error.peek() ? undefined : showingFailure(send())));
    field.current?.focus();
  };

  return (
    <form class="composer" onSubmit={submit} onDrop={(event) => takeFile(event, event.dataTransfer)}>
      <ErrorText>{error.value}</ErrorText>
      <div class="live" role="status">
        {attaching.busy && <p class="hint">Getting it ready…</p>}
        {file.value && (
          <StagedFile
            file={file.value}
            onRemove={() => {
              file.value = undefined;
              field.current?.focus();
            }}
          />
        )}
      </div>
      <div class="field-row">
        <FileButton look="quiet" icon={Paperclip} label="Attach a picture or file" onFile={attach} />
        <textarea
          ref={field}
          rows={1}
          dir="auto"
          // Some browsers check spelling on their maker's servers.
          spellcheck={false}
          autocomplete="off"
          aria-label={`Message to ${isolate(name)}`}
          placeholder="Write a message"
          value={text.value}
          onInput={(event) => {
            text.value = event.currentTarget.value;
            error.value = undefined;
          }}
          onKeyDown={(event) => {
            if (event.key === 'Enter' && !event.shiftKey && !event.isComposing && !onTouchScreen())
              submit(event);
          }}
          onPaste={(event) => takeFile(event, event.clipboardData)}
        />
        <Button
          look="primary"
          icon={SendHorizontal}
          label="Send"
          disabled={attaching.busy || (!text.value.trim() && !file.value)}
        />
      </div>
    </form>
  );
}
