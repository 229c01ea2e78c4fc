/** The private table, as features see it: rows and encrypted queries go in, and answers come out. */

export interface EncryptedQuery {
  /** The query works on any table with at most this many rows. */
  readonly rows: number;
  readonly key: Uint8Array;
  readonly selector: Uint8Array;
}

export interface ChannelAnswer {
  /**
   * The tag of the query that was really answered. It is 0, and `own` is random, where the channel has no
   * query, one with fewer rows than the table, or one that its worker had no room for.
   */
  readonly tag: number;
  readonly own: Uint8Array;
}

/** Its bytes stay valid for good, but are shared with other readers: don't change or transfer them. */
export interface Answer {
  readonly version: number;
  readonly common: Uint8Array;
  /** One per channel. */
  readonly channels: readonly ChannelAnswer[];
}

export interface OneShotAnswer {
  readonly version: number;
  readonly common: Uint8Array;
  readonly own: Uint8Array;
}

/** One client's standing queries, one to a channel. */
export interface Reader {
  /**
   * Replaces the channel's query with a copy of `query`. `tag` is a u32 other than 0. Throws a RangeError
   * for a bad channel, tag or length. Does nothing once the reader is closed.
   */
  setQuery(channel: number, query: EncryptedQuery, tag: number): void;
  /** No answer is delivered after this. */
  close(): void;
}

export interface PublishReport {
  /** The slowest worker's times. */
  readonly prepareMs: number;
  readonly productMs: number;
  /** How many readers got this version, and how many missed it. */
  readonly answered: number;
  readonly skipped: number;
  /** Says why, if a worker had no room for this version or for some standing query. */
  readonly refusal?: Error | undefined;
}

export interface PrivateTable {
  /** Standing queries. `onAnswer` is called once per published version, with all channels together. */
  addReader(channels: number, onAnswer: (answer: Answer) => void): Reader;
  /**
   * Takes over `rows`, whose length gives the row count, which may differ each time. `version` is any safe
   * integer. Resolves when every reader is answered or skipped, and never rejects: a worker that is dead or
   * behind skips versions. A shape past the limits is the caller's bug, and throws a RangeError at once.
   */
  publish(version: number, rows: Uint8Array): Promise<PublishReport>;
  /**
   * Answers `query` once, from the latest published version, even if a worker restarts meanwhile. Rejects
   * if the query is malformed or too short, nothing is published, too many reads are waiting, or the worker has
   * no room. The query's bytes must not change until then.
   */
  readOnce(query: EncryptedQuery): Promise<OneShotAnswer>;
  close(): void;
}
