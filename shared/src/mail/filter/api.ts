/** What a mail client asks of the private filter, and what it lends it. `client.ts` implements it. */
import type { Features } from './model.ts';

/** The filter's WebSocket. */
export const FILTER_PATH = '/v1/mail/filter';

export interface FilterStatus {
  /** False until the operator has trained a spam model: there is no filter. */
  readonly spam: boolean;
  /** Absent if the server has no topic model. Opting in downloads `downloadBytes`, once for each model. */
  readonly topics: { readonly count: number; readonly downloadBytes: number } | undefined;
}

/**
 * It is final: never ask again, nor tell the server. A cheating provider can make it any one bit about the mail,
 * which is harmless only while it stays on this device.
 */
export type SpamVerdict = 'spam' | 'ham';

export interface TopicRun {
  /** The provider learned one of these, and the client can't tell which. They are the server's words. */
  readonly candidates: readonly string[];
  /** This content was seen before, so the provider was given the same one guess as at every repeat. */
  readonly repeated: boolean;
}

/**
 * - `no-model`: the server has none of that kind.
 * - `quota`: the account has used up today's runs.
 * - `version`: the page and the server speak different versions.
 * - `connection`: anything else, which may pass.
 */
export type FilterObstacle = 'no-model' | 'quota' | 'version' | 'connection';

/** The run was not made. That never depends on the mail, so it is safe to try again later. */
export class FilterUnavailable extends Error {
  override readonly name = 'FilterUnavailable';
  readonly obstacle: FilterObstacle;

  constructor(obstacle: FilterObstacle, message: string, options?: ErrorOptions) {
    super(message, options);
    this.obstacle = obstacle;
  }
}

/**
 * Calls are served one at a time, and connect when they need to. Each rejects with `FilterUnavailable`, or with
 * the storage's own error. Treat every mail alike: for one that can't be read, pass `NO_FEATURES`.
 */
export interface MailFilter {
  status(): Promise<FilterStatus>;
  spam(features: Features): Promise<SpamVerdict>;
  /**
   * Only for users who opted in. For encrypted mail the features must come from the decrypted bytes alone. The
   * provider can rewrite the outer headers, and would pass off each replay as new content.
   */
  topic(features: Features): Promise<TopicRun>;
  /** Frees the topic model's storage, for a user who opts out. What was seen stays on record. */
  dropTopicModel(): Promise<void>;
  /** Ends the connection, and so any call that is using it. The next call connects again. */
  hangUp(): void;
}

/** Entries whose names start with this record what content was seen. Each has 3 bytes. Keep them, and carry them in an export. */
export const SEEN_PREFIX = 'seen/';

/** All other entries are a cache of the server's models, in pieces of up to about 10 MB. */
export interface FilterStorage {
  get(name: string): Promise<Uint8Array | undefined>;
  /** Resolves once it is durable. */
  put(name: string, value: Uint8Array): Promise<void>;
  delete(name: string): Promise<void>;
}

/** One connection, on which each request gets one reply. */
export interface FilterLine {
  readonly closed: boolean;
  /** Rejects if the connection ends first. */
  exchange(request: Uint8Array<ArrayBuffer>): Promise<Uint8Array>;
  close(): void;
}

export interface FilterHost {
  readonly storage: FilterStorage;
  connect(): Promise<FilterLine>;
  /** A fresh ticket for `mail`. */
  ticket(): string | Promise<string>;
}
