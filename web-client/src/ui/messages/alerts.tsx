/** What messaging does on every screen: notifications, announcements, and the warning before the tab closes. */
import { useSignal, useSignalEffect } from '@preact/signals';
import type { JSX } from 'preact';
import { useEffect } from 'preact/hooks';
import { warnBeforeLeaving } from '../../shell/leaving.ts';
import { notifyOfNews } from '../../shell/notifications.ts';
import { findConversation, reading, screen, unreadCount, useSession, waitingCount } from '../context.ts';
import { counted, isolate } from '../format.ts';
import { hasDraft } from './composer.tsx';

export function MessageAlerts(): JSX.Element {
  const session = useSession();
  const announcement = useSignal('');

  useSignalEffect(() => {
    const state = session.state.value;
    // After a move, what was waiting goes from the other device.
    const moved = state.connection.status === 'halted' && state.connection.halt.reason === 'moved';
    warnBeforeLeaving((waitingCount(state) > 0 || hasDraft()) && !moved);
  });

  useEffect(() => {
    const shown = new Map<string, (() => void) | undefined>();
    const notify = (title: Parameters<typeof notifyOfNews>[0]): void =>
      void shown.set(title, notifyOfNews(title));
    const listening = new AbortController();
    const takeDown = (): void => {
      for (const close of shown.values()) close?.();
      shown.clear();
    };
    addEventListener('focus', takeDown, listening);

    const stopArrivals = session.arrival.subscribe((message) => {
      if (!message) return;
      notify('New message');
      // The open conversation reads its own messages out.
      if (screen.peek() === 'messages' && reading.peek()?.id === message.conversationId) return;
      const state = session.state.peek();
      const name = isolate(findConversation(state, message.conversationId)?.name ?? '');
      announcement.value = `New message: ${name}. ${counted(Math.max(1, unreadCount(state)), 'unread message')}.`;
    });

    const knockIds = (): string[] => session.state.peek().messaging?.knocks.map(({ id }) => id) ?? [];
    let known = knockIds();
    const stopKnocks = session.state.subscribe(() => {
      const before = known;
      known = knockIds();
      if (known.every((id) => before.includes(id))) return;
      notify('Someone is knocking');
      announcement.value = `${counted(known.length, 'knock')} to answer, in Contacts.`;
    });
    return () => {
      for (const stop of [stopArrivals, stopKnocks, takeDown]) stop();
      listening.abort();
    };
  }, [session, announcement]);

  return (
    <p class="visually-hidden" aria-live="polite">
      {announcement.value}
    </p>
  );
}
