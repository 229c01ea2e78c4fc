/** The boundary between the mail screen and the mail Worker. */
import type { MailAccount, MailEntry } from '@sotto/shared/mail/api';
import type { FilterObstacle, FilterStatus, TopicRun } from '@sotto/shared/mail/filter/api';
import type { InertHtml } from '@sotto/shared/mail/mime/inert-html';
import type { MailAddress, MailAttachment } from '@sotto/shared/mail/mime/parse';
import type { PublicMailKey } from '@sotto/shared/mail/pgp/keys';
import type { OpenedMail } from '@sotto/shared/mail/pgp/read';

export type Folder = 'inbox' | 'spam' | 'sent';

/** What a list shows of a mail, once it has been decrypted. */
export interface Summary {
  readonly from?: MailAddress;
  /** The first few. */
  readonly to: readonly MailAddress[];
  readonly subject: string;
  readonly preview: string;
  readonly attachments: number;
  readonly encryption: OpenedMail['encryption'];
  readonly problem?: string;
}

export interface MailRecord extends MailEntry {
  readonly summary?: Summary;
  /** How often the desk has begun on it without finishing. */
  readonly tries?: number;
  readonly read: boolean;
  /** The filter's. A mail is `unchecked` if there was no filter, or its answer is of no use. */
  readonly verdict: 'due' | 'spam' | 'ham' | 'unchecked';
  /** The user's own, which outranks it. */
  readonly overruled?: 'spam' | 'ham';
  readonly topic?: TopicRun;
  /** Of a mail that was sent from here. */
  readonly bcc?: readonly MailAddress[];
}

export interface StoredMail {
  readonly raw: Uint8Array;
  /** As a `Reader` takes it. */
  readonly asSent: boolean;
}

export interface ListedMail extends MailRecord {
  readonly summary: Summary;
  readonly folder: Folder;
}

/**
 * - `good`: by the key that the user holds for the sender.
 * - `former-key`: by one that they held before.
 * - `unaccepted-key`: by a key that came in the mail, or that the provider has newly offered.
 */
export type SignatureView = 'none' | 'good' | 'former-key' | 'unaccepted-key' | 'unknown-key' | 'invalid';

export interface ShownMail extends Pick<OpenedMail, 'problem' | 'encryption' | 'headersProtected'> {
  readonly from?: MailAddress;
  readonly to: readonly MailAddress[];
  readonly cc: readonly MailAddress[];
  readonly subject: string;
  readonly date?: number;
  readonly text: string;
  readonly html?: InertHtml;
  readonly attachments: readonly MailAttachment[];
  readonly outside?: OpenedMail['outside'];
  readonly signature: SignatureView;
  /** A key in the mail that names its sender, and that the user doesn't hold. */
  readonly newKey?: PublicMailKey;
}

export type KeySource = 'provider' | 'file' | 'mail';

export interface Correspondent {
  readonly address: string;
  /** The one that mail is encrypted to. Only the user changes it. */
  readonly key: PublicMailKey;
  readonly source: KeySource;
  /** They still verify old mail. */
  readonly former: readonly PublicMailKey[];
  /** Another key that the provider gives for this address. Sending waits until the user has chosen. */
  readonly offered?: PublicMailKey;
  /** The fingerprint of an offer that the user turned down. */
  readonly declined?: string;
}

export interface DraftText {
  /** As typed. */
  readonly to: string;
  readonly cc: string;
  readonly bcc: string;
  readonly subject: string;
  readonly text: string;
}

export interface DraftFile {
  readonly id: string;
  readonly name: string;
  readonly type: string;
  readonly bytes: number;
}

export interface Draft extends DraftText {
  readonly id: string;
  readonly savedMs: number;
  readonly files: readonly DraftFile[];
  readonly references: readonly string[];
  /** It answers a mail that wasn't safe to quote. */
  readonly unquoted?: boolean;
}

export type SendResult =
  | { readonly outcome: 'sent' }
  /** The draft stays, addressed to those who didn't get it. */
  | {
      readonly outcome: 'partly-sent';
      readonly problem: string;
      readonly left: Pick<DraftText, 'to' | 'cc' | 'bcc'>;
    }
  /** Nothing was sent. */
  | { readonly outcome: 'no-key' | 'key-changed'; readonly addresses: readonly string[] };

export interface MailView {
  /** With `no-key` the account has an address, but its secret key isn't in this browser. */
  readonly stage: 'asking' | 'no-address' | 'no-key' | 'ready';
  readonly address?: string;
  readonly fingerprint?: string;
  /** The server's last answer. */
  readonly account?: MailAccount;
  /** Why the last check for mail failed. */
  readonly problem?: string;
  readonly filter?: FilterStatus;
  readonly filterObstacle?: FilterObstacle;
  readonly topicsOn: boolean;
  readonly unread: Readonly<Record<Folder, number>>;
  /** Mails that have come, and are in no folder yet. */
  readonly arriving: number;
  readonly drafts: readonly Draft[];
  readonly correspondents: readonly Correspondent[];
  /** It changes whenever a list of mail may have. */
  readonly revision: number;
}

/** A promise rejects with an `Error` whose message is a sentence for the user. */
export interface MailActions {
  /** Nothing is asked of the server while offline. */
  setOnline(online: boolean): Promise<void>;
  check(): Promise<void>;
  claim(name: string): Promise<void>;

  /** Newest first. With `words` it searches every folder. Like all up to `remove`, it makes no request. */
  list(folder: Folder, words: string, most: number): Promise<ListedMail[]>;
  open(id: string): Promise<ShownMail & { readonly record: ListedMail }>;
  /** The filter may finish with a mail after it has been opened. Nothing, once it is deleted. */
  record(id: string): Promise<ListedMail | undefined>;
  /** The mail as it is stored, encrypted. */
  original(id: string): Promise<Uint8Array>;
  overrule(id: string, verdict: 'spam' | 'ham'): Promise<void>;
  emptySpam(): Promise<void>;
  remove(id: string): Promise<void>;
  /** Removes from the server all that this browser has fetched, since a choice would tell it something. */
  clearServer(): Promise<void>;
  setTopics(on: boolean): Promise<void>;

  newDraft(to?: string): Promise<Draft>;
  answer(id: string, how: 'reply' | 'reply-all' | 'forward'): Promise<Draft>;
  saveDraft(id: string, text: DraftText): Promise<void>;
  attach(id: string, file: File): Promise<void>;
  detach(id: string, fileId: string): Promise<void>;
  discardDraft(id: string): Promise<void>;
  /** `unencryptedFor` are those without a key for whom the user has agreed to send it in the clear. */
  send(id: string, shownName: string, unencryptedFor: readonly string[]): Promise<SendResult>;

  /** Each makes a key the user's own and publishes it. Earlier ones stay, to read old mail. */
  newOwnKey(): Promise<void>;
  importOwnKey(file: Blob, passphrase: string): Promise<void>;
  publishOwnKey(): Promise<void>;
  /** The present key and the earlier ones. */
  exportOwnKeys(passphrase: string): Promise<string>;
  exportPublicKey(): Promise<string>;
  /** Reads a file of other people's keys, and changes nothing. */
  inspectKeys(file: Blob): Promise<PublicMailKey[]>;
  acceptKey(address: string, key: PublicMailKey, source: KeySource): Promise<void>;
  declineOffer(address: string): Promise<void>;
  forgetKey(address: string): Promise<void>;
}
