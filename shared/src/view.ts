/** What a client tells its user. These are plain data, free of secrets, that can cross to a page. */
import type { Plan } from './plan.ts';

export interface ContactView {
  readonly id: string;
  readonly name: string;
  /** Twelve groups of five digits, separated by spaces. Both people see the same. */
  readonly safetyNumber: string;
  readonly verified: boolean;
  /** The server's own contact, which plays back what it hears. */
  readonly echo: boolean;
  /** The reply that this contact must open before calls work. It is dropped once they have been heard from. */
  readonly reply?: string;
}

/** An invite that nobody has replied to yet. */
export interface InviteView {
  readonly id: string;
  readonly code: string;
  readonly createdAtMs: number;
  readonly expiresAtMs: number;
}

export type CallView =
  | { readonly phase: 'idle' }
  | { readonly phase: 'outgoing' | 'incoming' | 'connecting'; readonly contactId: string }
  | {
      readonly phase: 'talking';
      readonly contactId: string;
      readonly sinceMs: number;
      readonly peerMuted: boolean;
      /** Nothing has come from the other side for a while. The call goes on if it comes back. */
      readonly interrupted: boolean;
    };

export type CallOutcome =
  /** Somebody hung up after talking. */
  | 'completed'
  /** The other side vanished after the call was answered. */
  | 'lost'
  | 'declined'
  | 'unanswered'
  | 'cancelled'
  | 'missed';

export interface CallRecord {
  readonly contactId: string;
  readonly direction: 'outgoing' | 'incoming';
  readonly outcome: CallOutcome;
  readonly startedAtMs: number;
  readonly talkedMs: number;
}

/** Why a client has stopped, and won't reconnect until asked. */
export type Halt =
  /** The device's clock is `skewMs` ahead of the server's (behind, if negative). */
  | { readonly reason: 'clock'; readonly skewMs: number }
  /** The server at this address has another key than the one this identity belongs to. */
  | { readonly reason: 'server-changed' }
  /** The same identity has connected from somewhere else. */
  | { readonly reason: 'replaced' }
  /** Client and server have no protocol version in common. */
  | { readonly reason: 'version'; readonly detail: string }
  /** The server's plan is outside this client's limits. */
  | { readonly reason: 'plan'; readonly detail: string };

export type ConnectionView =
  /** `waiting` means connected, while the server makes room. */
  | { readonly status: 'offline' | 'connecting' | 'waiting' | 'online' }
  | { readonly status: 'retrying'; readonly detail: string }
  | { readonly status: 'halted'; readonly halt: Halt };

/** All that crossed the connection between one upload and the next. */
export interface TickTraffic {
  readonly tick: number;
  readonly sentBytes: number;
  readonly receivedBytes: number;
  /** The first bytes of the mailbox as it was uploaded. */
  readonly sample: Uint8Array;
}

/** What an invite or reply says, before it is acted on. The name is the sender's own claim. */
export interface LinkView {
  readonly kind: 'invite' | 'reply';
  readonly name: string;
  /** The sender is a contact already, under this name. Accepting renews the keys. */
  readonly knownAs?: string;
}

export interface ClientView {
  /** What invites say about their sender. Empty until the user has chosen it. */
  readonly name: string;
  /** False until the first connection has bound this identity to the server. Invites need that. */
  readonly bound: boolean;
  readonly connection: ConnectionView;
  readonly plan: Plan | undefined;
  readonly contacts: readonly ContactView[];
  readonly invites: readonly InviteView[];
  readonly call: CallView;
  readonly muted: boolean;
  /** Newest first. */
  readonly history: readonly CallRecord[];
  /** How many missed calls the user has yet to look at. */
  readonly unseenMissed: number;
  /** Whether the server runs an echo contact. */
  readonly echoOffered: boolean;
}
