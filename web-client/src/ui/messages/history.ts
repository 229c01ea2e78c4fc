/** Keeps the open conversation's messages loaded, and marks them read while the user can see them. */
import { useSignal } from '@preact/signals';
import type { ConversationView, MessageView } from '@sotto/shared/messages/view';
import { useEffect } from 'preact/hooks';
import { useSession } from '../context.ts';
import { toastFailure } from '../kit/toast.tsx';

const PAGE = 100;

export interface History {
  /** Absent until the first have loaded. */
  readonly messages: readonly MessageView[] | undefined;
  /** Absent when there are none. */
  readonly showEarlier: (() => void) | undefined;
}

/** It reaches back as far as `soughtId`, if that is given. */
export function useHistory({ id, revision }: ConversationView, soughtId: string | undefined): History {
  const session = useSession();
  const wanted = useSignal(PAGE);
  const loaded = useSignal<{ messages: MessageView[]; more: boolean } | undefined>(undefined);
  const count = wanted.value;
  useEffect(() => {
    let current = true;
    const load = async (): Promise<void> => {
      const newest = await session.messages.messages(id, count + 1);
      if (!current) return;
      const [messages, more] = [newest.slice(-count), newest.length > count];
      if (more && soughtId && !messages.some((message) => message.id === soughtId)) wanted.value = 2 * count;
      else loaded.value = { messages, more };
    };
    toastFailure(load());
    return () => {
      current = false;
    };
  }, [session, id, revision, count, soughtId, wanted, loaded]);
  const showEarlier = (): void => {
    wanted.value += PAGE;
  };
  return { messages: loaded.value?.messages, showEarlier: loaded.value?.more ? showEarlier : undefined };
}

export function useMarkingRead({ id, unread, revision }: ConversationView): void {
  const { messages } = useSession();
  useEffect(() => {
    if (unread === 0) return undefined;
    const mark = (): void => {
      if (!document.hidden && document.hasFocus()) toastFailure(messages.markRead(id));
    };
    mark();
    const listening = new AbortController();
    for (const type of ['focus', 'visibilitychange']) addEventListener(type, mark, listening);
    return () => listening.abort();
  }, [messages, id, unread, revision]);
}
