/** What every screen of a running identity shares: its session, and where the user is. */
import { type Signal, signal } from '@preact/signals';
import type { ConversationView } from '@sotto/shared/messages/view';
import type { ContactView, GroupView } from '@sotto/shared/view';
import { type Context, createContext } from 'preact';
import { useContext } from 'preact/hooks';
import type { Session, SessionState } from '../session/types.ts';
import { isolate } from './format.ts';

export const SessionContext: Context<Session | undefined> = createContext<Session | undefined>(undefined);

export function useSession(): Session {
  const session = useContext(SessionContext);
  if (!session) throw new Error('This component needs a SessionContext.');
  return session;
}

export type ScreenName =
  'messages' | 'mail' | 'contacts' | 'discovery' | 'recent' | 'films' | 'server' | 'settings';

/** Kept out of the address, whose fragment belongs to links. */
export const screen: Signal<ScreenName> = signal('contacts');

export type Sheet =
  | { readonly name: 'invite' | 'contact' | 'reply' | 'group' | 'room'; readonly id: string }
  | { readonly name: 'open-link' | 'new-group' | 'new-room' | 'find' | 'sound' };

/** The dialog that is open over the screen. */
export const sheet: Signal<Sheet | undefined> = signal(undefined);

export function closeSheet(): void {
  sheet.value = undefined;
}

/** The conversation that the Messages screen shows, and the message in it that a search led to. */
export const reading: Signal<{ readonly id: string; readonly messageId?: string } | undefined> =
  signal(undefined);

export function openConversation(id: string, messageId?: string): void {
  reading.value = { id, messageId };
  screen.value = 'messages';
  closeSheet();
}

export function findConversation(state: SessionState, id: string): ConversationView | undefined {
  return state.messaging?.conversations.find((conversation) => conversation.id === id);
}

export function unreadCount(state: SessionState): number {
  return state.messaging?.conversations.reduce((sum, { unread }) => sum + unread, 0) ?? 0;
}

/** How many of the user's messages and replies to invites would stay behind if they left now. */
export function waitingCount(state: SessionState): number {
  return (
    state.messaging?.conversations.reduce(
      (sum, { waiting, replyWaiting }) => sum + waiting + Number(replyWaiting),
      0,
    ) ?? 0
  );
}

/** In the modes without calls, nobody can ring or be rung. */
export function callsAreOn(state: SessionState): boolean {
  return (state.messaging?.mode ?? 'calls') === 'calls';
}

export function findContact(state: SessionState, id: string): ContactView | undefined {
  return state.contacts.find((contact) => contact.id === id);
}

export function findGroup(state: SessionState, id: string): GroupView | undefined {
  return state.groups.find((group) => group.id === id);
}

export function findParty(state: SessionState, id: string): ContactView | GroupView | undefined {
  return findContact(state, id) ?? findGroup(state, id);
}

/** A call can outlive its contact by a moment, and begin a moment before its group is saved. */
export function partyName(state: SessionState, id: string): string {
  return findParty(state, id)?.name ?? '…';
}

export function listNames(state: SessionState, ids: readonly string[]): string {
  return new Intl.ListFormat('en').format(ids.map((id) => isolate(partyName(state, id))));
}
