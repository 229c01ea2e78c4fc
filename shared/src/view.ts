/** What a client tells its user. These are plain data, free of secrets, that can cross to a page. */
import type { MessagingView } from './messages/view.ts';
import type { Plan } from './plan.ts';

/** The most people in one call. */
export const MAX_CALLERS = 4;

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

export interface GroupView {
  readonly id: string;
  readonly name: string;
  /** The other members who are the user's contacts. */
  readonly contactIds: readonly string[];
  /** How many other members are not. They and the user can't hear each other. */
  readonly strangers: number;
  /** The contacts who are in the group's call now. If there are any, calling the group joins them. */
  readonly callerIds: readonly string[];
}

export interface MemberView {
  readonly contactId: string;
  /** Someone who is `listening` has the user's key, and has yet to send speech. */
  readonly presence: 'ringing' | 'joining' | 'listening' | 'present' | 'interrupted' | 'away';
  readonly muted: boolean;
}

/** An invite that nobody has replied to yet. */
export interface InviteView {
  readonly id: string;
  readonly code: string;
  readonly createdAtMs: number;
  readonly expiresAtMs: number;
}

interface LiveCall {
  /** The id of the contact or group. */
  readonly partyId: string;
  /** In a group's call, its other members who are the user's contacts. */
  readonly members?: readonly MemberView[];
}

export type CallView =
  | { readonly phase: 'idle' }
  | (LiveCall & { readonly phase: 'outgoing' | 'incoming' | 'connecting' })
  | (LiveCall & {
      readonly phase: 'talking';
      readonly sinceMs: number;
      /** Everyone else is muted. */
      readonly peerMuted: boolean;
      /** Nothing has come from anyone for a while. The call goes on if they come back. */
      readonly interrupted: boolean;
    });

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
  readonly partyId: string;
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
  /** The identity has been moved to another device. */
  | { readonly reason: 'moved' }
  /** The server takes new accounts only with an invitation code, or not at all, or has disabled this one. */
  | { readonly reason: 'needs-code' | 'closed' | 'disabled' }
  /** Client and server have no protocol version in common. */
  | { readonly reason: 'version'; readonly detail: string }
  /** The server's plan is outside this client's limits. */
  | { readonly reason: 'plan'; readonly detail: string };

export type ConnectionView =
  /** `waiting` means connected, while the server makes room. */
  | { readonly status: 'offline' | 'connecting' | 'waiting' | 'online' }
  /** `full` means that the server answered, and has no room. */
  | { readonly status: 'retrying'; readonly detail: string; readonly full?: true }
  | { readonly status: 'halted'; readonly halt: Halt };

/** The length of a tick's `sample`. */
export const SAMPLE_BYTES = 32;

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
  /** That for calls if they are on, and otherwise that for messages. */
  readonly connection: ConnectionView;
  readonly plan: Plan | undefined;
  readonly contacts: readonly ContactView[];
  readonly groups: readonly GroupView[];
  readonly invites: readonly InviteView[];
  readonly call: CallView;
  readonly muted: boolean;
  /** Newest first. */
  readonly history: readonly CallRecord[];
  /** How many missed calls the user has yet to look at. */
  readonly unseenMissed: number;
  /** Whether the server runs an echo contact. */
  readonly echoOffered: boolean;
  /** Absent in a client for calls alone. */
  readonly messaging?: MessagingView;
}
