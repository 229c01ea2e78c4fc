/** What messaging tells its user, and what the user can do. These are plain data that can cross to a page. */
import type { ConnectionView } from '../view.ts';

export const MESSAGE_LIMITS = {
  /** In UTF-8. */
  textBytes: 16_384,
  fileBytes: 65_536,
  /** With the user. */
  members: 32,
  /** The characters of a knock's note. */
  noteLength: 140,
} as const;

/** `calls` has messages too. `saver` is messages in one round of 16. The server sees which one is chosen. */
export type Mode = 'calls' | 'messages' | 'saver';

export interface Progress {
  /** From 0 to 1. */
  readonly share: number;
  /** What the rest takes while both sides are online. */
  readonly remainingMs: number;
}

export interface MessageView {
  /** Unique among all messages. */
  readonly id: string;
  readonly conversationId: string;
  /** Absent for the user's own, and for notices. */
  readonly author?: { readonly id: string; readonly name: string };
  /** A notice is Sotto's own sentence, such as that someone has left a group. */
  readonly kind: 'text' | 'file' | 'notice';
  /** Empty for a file, and for a long text that is still arriving. */
  readonly text: string;
  /** The name and type are the sender's claims. */
  readonly file?: { readonly name: string; readonly type: string; readonly bytes: number };
  /** When it was written, by its author's clock, but never later than it arrived. */
  readonly timeMs: number;
  /**
   * `waiting`: some of it is only on this device, and goes while the user is online. `sent`: the server holds it, so
   * the user may leave. `delivered`: every recipient's device has it. `unconfirmed`: it is no longer being sent, as
   * its group has changed too much. `paused`: it is for Echo, and goes on with the next that the user
   * writes there. Others' messages are `arriving` or `received`.
   */
  readonly state: 'waiting' | 'sent' | 'delivered' | 'unconfirmed' | 'paused' | 'arriving' | 'received';
  /** For the user's own in a group, until all have it. */
  readonly deliveredTo?: { readonly count: number; readonly of: number };
  /** For a long text or a file, while it travels. */
  readonly progress?: Progress;
}

export interface RoomView {
  /** Only whoever made a group changes its members, who must be their contacts. It ends when they leave. */
  readonly own: boolean;
  /** The others, starting with whoever made it. `id` is the contact's, if they are one. */
  readonly members: readonly { readonly id: string; readonly name: string; readonly contact: boolean }[];
  /** `joining`: what is written waits for a key or the member list from whoever made the group. */
  readonly status: 'open' | 'joining' | 'removed' | 'ended';
}

export interface ConversationView {
  /** A contact's id, or a group's. Each contact who can be written to has a conversation. */
  readonly id: string;
  readonly name: string;
  readonly room?: RoomView;
  readonly unread: number;
  /** How many of the user's messages are `waiting`. */
  readonly waiting: number;
  /** The user's reply to this contact's invite is not yet all with the server, so they should stay online. */
  readonly replyWaiting: boolean;
  readonly last?: MessageView;
  /** It changes whenever `messages` would give something else. */
  readonly revision: number;
}

/** A stranger who found the user's handle. The name and the note are their own claims. */
export interface KnockView {
  readonly id: string;
  readonly name: string;
  readonly note: string;
  readonly timeMs: number;
}

export interface MessagingView {
  readonly connection: ConnectionView;
  readonly mode: Mode;
  readonly strict: boolean;
  /** Up and down together, at the server's present size. Absent until it is known. */
  readonly bytesPerHour?: Readonly<Record<Mode, number>>;
  /** In strict scheduling, the time between one conversation's turns. */
  readonly strictTurnMs: number;
  /** The server says that it can't store messages, so they reach only those who are online. */
  readonly serverFailing: boolean;
  /** Most recent first. */
  readonly conversations: readonly ConversationView[];
  /** `claiming` lasts until the server has answered. */
  readonly handle?: { readonly name: string; readonly status: 'claiming' | 'held' | 'taken' };
  /** Whoever finds the user by contact discovery can knock. */
  readonly findable: boolean;
  readonly knocks: readonly KnockView[];
  /** The user's own knocks that nobody has accepted. `id` is for `cancelKnock`. For a match, `handle` is its label. */
  readonly knocking: readonly {
    readonly id: string;
    readonly handle: string;
    readonly name: string;
    readonly match?: true;
  }[];
  readonly blocked: readonly { readonly id: string; readonly name: string }[];
}

/** A promise resolves once the change is saved, and rejects with a sentence for the user. */
export interface MessageActions {
  sendText(conversationId: string, text: string): Promise<void>;
  sendFile(conversationId: string, file: { name: string; type: string; bytes: Uint8Array }): Promise<void>;
  /** The newest `count`, oldest first. */
  messages(conversationId: string, count: number): Promise<MessageView[]>;
  file(messageId: string): Promise<Uint8Array>;
  /** The newest 100 whose text or file name holds every word, whatever their case and accents. */
  search(words: string): Promise<MessageView[]>;
  /** Nobody else is told. */
  markRead(conversationId: string): Promise<void>;
  /** Erases the history on this device, except what is still on its way. */
  clearConversation(conversationId: string): Promise<void>;

  /** Resolves with the conversation's id. */
  createRoom(name: string, contactIds: readonly string[]): Promise<string>;
  /** For whoever made the group. Those who are left out can read nothing written by members who have heard. */
  changeRoom(id: string, name: string, contactIds: readonly string[]): Promise<void>;
  /** Erases its history too. */
  leaveRoom(id: string): Promise<void>;

  /** An empty handle gives up the present one. The server sees this, and can guess the handle. */
  setHandle(handle: string): Promise<void>;
  /** Waits for the next standing read of the directory: up to 8 rounds, or 64 in saver mode. */
  findHandle(handle: string): Promise<{ name: string; knownAs?: string } | undefined>;
  /** After `findHandle`. If they accept, they appear as an unverified contact. */
  knock(handle: string, note: string): Promise<void>;
  /** Publishes the user's card for each number and address that they have proved, or withdraws it. The server sees this. */
  setFindable(findable: boolean): Promise<void>;
  /**
   * Reads the card of a match from contact discovery, in its turn at the standing reads, so the server sees nothing.
   * There is none if they have not joined, or if the server's key has changed since the check.
   */
  findMatch(cardSecret: Uint8Array): Promise<{ name: string; knownAs?: string; own?: true } | undefined>;
  /** Reads the card first if need be, ahead of other matches. `label` is what the user knows them by. */
  knockAtMatch(cardSecret: Uint8Array, label: string, note: string): Promise<void>;
  cancelKnock(id: string): Promise<void>;
  /** To the stranger, `ignore` and `block` look like no answer. */
  answerKnock(id: string, answer: 'accept' | 'ignore' | 'block'): Promise<void>;
  unblock(id: string): Promise<void>;

  setStrict(strict: boolean): Promise<void>;
}
