/** One conversation: who it is with, its messages by day, and the place to write. */
import type { ConversationView, MessageView } from '@sotto/shared/messages/view';
import { ArrowLeft } from 'lucide-preact';
import { Fragment, type JSX } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import { CallButton } from '../calls/index.ts';
import { Standing } from '../contacts/standing.tsx';
import { findContact, reading, sheet, useSession } from '../context.ts';
import { counted, formatDay, isolate } from '../format.ts';
import { Button } from '../kit/controls.tsx';
import { rescueFocus } from '../kit/focus.ts';
import { Avatar } from '../kit/marks.tsx';
import { Bubble } from './bubble.tsx';
import { Composer } from './composer.tsx';
import { useHistory, useMarkingRead } from './history.ts';
import { isOwn, ROOM_STANDINGS } from './wording.ts';

function back(): void {
  reading.value = undefined;
  rescueFocus();
}

function Header({ conversation }: { readonly conversation: ConversationView }): JSX.Element {
  const { id, name, room } = conversation;
  const contact = findContact(useSession().state.value, id);
  useEffect(() => {
    // A phone's own Back would otherwise leave Sotto, and go offline.
    const watcher =
      globalThis.CloseWatcher && matchMedia('(pointer: coarse)').matches ? new CloseWatcher() : undefined;
    watcher?.addEventListener('close', back);
    return () => watcher?.destroy();
  }, []);
  const details = (): void => {
    sheet.value = { name: room ? 'room' : 'contact', id };
  };
  return (
    <header>
      <span class="back">
        <Button look="quiet" icon={ArrowLeft} label="All conversations" onClick={back} />
      </span>
      <button type="button" class="row-main" aria-haspopup="dialog" onClick={details}>
        <Avatar name={name} group={room !== undefined} echo={contact?.echo} />
        <span class="two-lines">
          <bdi>{name}</bdi>
          {contact && <Standing contact={contact} />}
          {room && (
            <span>{isClosed(conversation) ? 'Closed' : counted(room.members.length + 1, 'member')}</span>
          )}
        </span>
      </button>
      {contact && <CallButton party={contact} />}
    </header>
  );
}

function isClosed({ room }: ConversationView): boolean {
  return room?.status === 'removed' || room?.status === 'ended';
}

interface LogProps {
  readonly messages: readonly MessageView[];
  readonly inGroup: boolean;
  readonly soughtId: string | undefined;
}

function Log({ messages, inGroup, soughtId }: LogProps): JSX.Element {
  // Nobody is told that they may leave while anything still waits.
  const toExplain =
    messages.findLast(({ state }) => state === 'waiting' || state === 'paused') ?? messages.findLast(isOwn);
  const dayOf = (message?: MessageView): string | undefined =>
    message && new Date(message.timeMs).toDateString();
  return (
    // A browser's translation would send the text away.
    <div role="log" aria-label="Messages" translate={false}>
      <ol>
        {messages.map((message, at) => {
          const before = messages[at - 1];
          const newDay = dayOf(message) !== dayOf(before);
          return (
            <Fragment key={message.id}>
              {newDay && <li class="aside day">{formatDay(message.timeMs)}</li>}
              <Bubble
                message={message}
                signed={inGroup && (newDay || before?.author?.id !== message.author?.id)}
                explained={message === toExplain && message.state !== 'delivered'}
                found={message.id === soughtId}
              />
            </Fragment>
          );
        })}
      </ol>
    </div>
  );
}

interface ThreadProps {
  readonly conversation: ConversationView;
  readonly soughtId: string | undefined;
}

export function Thread({ conversation, soughtId }: ThreadProps): JSX.Element {
  const { name, room } = conversation;
  const { messages, showEarlier } = useHistory(conversation, soughtId);
  useMarkingRead(conversation);
  const scroller = useRef<HTMLDivElement>(null);
  const foundId = messages?.find(({ id }) => id === soughtId)?.id;
  useEffect(() => {
    if (!foundId) return;
    const found = scroller.current?.querySelector<HTMLElement>('[data-found]');
    found?.scrollIntoView({ block: 'center' });
    found?.focus({ preventScroll: true });
  }, [foundId]);
  const standing = room && ROOM_STANDINGS[room.status];
  return (
    <section class="thread" aria-label={`Conversation with ${isolate(name)}`}>
      <Header conversation={conversation} />
      {/* It is laid out from the bottom, and so stays at the newest message unless the user has scrolled away. */}
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: a keyboard must be able to scroll it. */}
      <div ref={scroller} class="scroller" tabIndex={0}>
        <div>
          {showEarlier && <Button onClick={showEarlier}>Show earlier messages</Button>}
          {messages?.length === 0 && (
            <p class="aside">Nothing here yet. The server can’t tell what you write, to whom, or when.</p>
          )}
          {messages && <Log messages={messages} inGroup={room !== undefined} soughtId={soughtId} />}
        </div>
      </div>
      <div class="live" role="status">
        {standing && <p class="standing">{standing}</p>}
      </div>
      {!isClosed(conversation) && (
        <Composer
          conversation={conversation}
          takeFocus={soughtId === undefined}
          onSent={() => scroller.current?.scrollTo(0, 0)}
        />
      )}
    </section>
  );
}
