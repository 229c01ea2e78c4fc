/** The conversations, or what a search finds in them. */
import { type Signal, signal, useSignal } from '@preact/signals';
import type { ConversationView, MessageView } from '@sotto/shared/messages/view';
import type { JSX } from 'preact';
import { useEffect } from 'preact/hooks';
import { findContact, findConversation, openConversation, reading, useSession } from '../context.ts';
import { counted, formatMoment } from '../format.ts';
import { Avatar } from '../kit/marks.tsx';
import { toastFailure } from '../kit/toast.tsx';
import { preview } from './wording.ts';

const SEARCH_PAUSE_MS = 150;
const MAX_HITS = 100;
const query: Signal<string> = signal('');

interface RowProps {
  readonly conversation: ConversationView;
  /** A search's find, shown in place of the last message. */
  readonly hit?: MessageView;
}

function Row({ conversation, hit }: RowProps): JSX.Element {
  const { id, name, room, unread, waiting } = conversation;
  const contact = findContact(useSession().state.value, id);
  const message = hit ?? conversation.last;
  const current = reading.value?.id === id && (!hit || reading.value.messageId === hit.id);
  return (
    <li>
      <button type="button" aria-current={current || undefined} onClick={() => openConversation(id, hit?.id)}>
        <Avatar name={name} group={room !== undefined} echo={contact?.echo} />
        <bdi>{name}</bdi>
        {message && <time>{formatMoment(message.timeMs)}</time>}
        <span class="preview">
          {message ? preview(message, room !== undefined, hit && query.value) : 'No messages yet'}
        </span>
        {!hit && unread > 0 && (
          <span class="badge">
            {unread}
            <span class="visually-hidden"> unread</span>
          </span>
        )}
        {!hit && unread === 0 && waiting > 0 && <span class="pending">{waiting} waiting</span>}
      </button>
    </li>
  );
}

function Results({ words }: { readonly words: string }): JSX.Element {
  const session = useSession();
  const state = session.state.value;
  const conversations = state.messaging?.conversations ?? [];
  const hits = useSignal<readonly MessageView[] | undefined>(undefined);
  const newest = conversations.map(({ last }) => last?.id).join();
  useEffect(() => {
    const timer = setTimeout(() => {
      const search = async (): Promise<void> => {
        hits.value = await session.messages.search(words);
      };
      toastFailure(search());
    }, SEARCH_PAUSE_MS);
    return () => clearTimeout(timer);
  }, [session, words, newest, hits]);
  const named = conversations.filter(({ name }) =>
    name.toLocaleLowerCase().includes(words.toLocaleLowerCase()),
  );
  const count = hits.value?.length;
  return (
    <>
      <p class="hint" role="status">
        {count === undefined && 'Searching…'}
        {count === 0 && 'No message has all those words.'}
        {!!count && (count < MAX_HITS ? `${counted(count, 'message')} found` : `The newest ${count} found`)}
      </p>
      <ul class="conversations" aria-label="Search results" translate={false}>
        {named.map((conversation) => (
          <Row key={conversation.id} conversation={conversation} />
        ))}
        {hits.value?.map((hit) => {
          const conversation = findConversation(state, hit.conversationId);
          return conversation && <Row key={hit.id} conversation={conversation} hit={hit} />;
        })}
      </ul>
    </>
  );
}

export function ConversationList({ all }: { readonly all: readonly ConversationView[] }): JSX.Element {
  const words = query.value.trim();
  return (
    <>
      <input
        type="search"
        dir="auto"
        autocomplete="off"
        spellcheck={false}
        aria-label="Search messages"
        placeholder="Search"
        value={query.value}
        onInput={(event) => {
          query.value = event.currentTarget.value;
        }}
      />
      {words ? (
        <Results words={words} />
      ) : (
        <ul class="conversations" aria-label="Conversations" translate={false}>
          {all.map((conversation) => (
            <Row key={conversation.id} conversation={conversation} />
          ))}
        </ul>
      )}
    </>
  );
}
