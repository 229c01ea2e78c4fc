/** What every screen of a running identity shares: its session, and where the user is. */
import { type Signal, signal } from '@preact/signals';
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

export type ScreenName = 'contacts' | 'recent' | 'server' | 'settings';

/** Kept out of the address, whose fragment belongs to links. */
export const screen: Signal<ScreenName> = signal('contacts');

export type Sheet =
  | { readonly name: 'invite' | 'contact' | 'reply' | 'group'; readonly id: string }
  | { readonly name: 'open-link' | 'new-group' | 'sound' };

/** The dialog that is open over the screen. */
export const sheet: Signal<Sheet | undefined> = signal(undefined);

export function closeSheet(): void {
  sheet.value = undefined;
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
