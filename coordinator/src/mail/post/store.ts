/** Where mail is kept. A store has no folders and no flags that a user can set, so it can't learn a verdict. */
import type { MailEntry, MailPage } from '@sotto/shared/mail/api';
import type { MailUser } from './users.ts';

export type Owner = Pick<MailUser, 'accountKey' | 'name'>;

/** What is kept beside a message. */
export type Marks = Pick<MailEntry, 'source' | 'encryptedOnArrival' | 'receivedMs'>;

export interface Usage {
  readonly bytes: number;
  readonly mails: number;
}

export interface StoredMail {
  readonly bytes: number;
  /** Throws if the mail is removed meanwhile. */
  readonly pieces: AsyncIterable<Uint8Array>;
}

/** Any method may reject if the store is out of reach or out of room. No such error names a user. */
export interface MailStore {
  /** Resolves once the mail would survive a power cut. */
  add(owner: Owner, message: Uint8Array, marks: Marks): Promise<MailEntry | 'mailbox-full'>;
  /** `after` is empty, or an earlier page's `next`. */
  list(owner: Owner, after: string): Promise<MailPage>;
  read(owner: Owner, id: string): Promise<StoredMail | undefined>;
  remove(owner: Owner, ids: readonly string[]): Promise<void>;
  usage(owner: Owner): Promise<Usage>;
  /** Removes all of the owner's mail. */
  erase(owner: Owner): Promise<void>;
  close(): void;
}
