/** What every screen of a running identity shares: its session, and where the user is. */
import { type Signal, signal } from '@preact/signals';
import type { ContactView } from '@sotto/shared/view';
import { type Context, createContext } from 'preact';
import { useContext } from 'preact/hooks';
import type { Session, SessionState } from '../session/types.ts';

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
  { readonly name: 'invite' | 'contact' | 'reply'; readonly id: string } | { readonly name: 'open-link' };

/** The dialog that is open over the screen. */
export const sheet: Signal<Sheet | undefined> = signal(undefined);

export function closeSheet(): void {
  sheet.value = undefined;
}

export function findContact(state: SessionState, id: string): ContactView | undefined {
  return state.contacts.find((contact) => contact.id === id);
}

/** History can outlive a contact. */
export function contactName(state: SessionState, id: string): string {
  return findContact(state, id)?.name ?? 'Removed contact';
}
