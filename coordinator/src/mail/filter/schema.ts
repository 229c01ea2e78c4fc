/** The private filter's tables, as one step of the database's migrations. */

export const MAIL_FILTER_SCHEMA = `
  CREATE TABLE mail_filter_use (
    account BLOB PRIMARY KEY REFERENCES accounts (public_key) ON DELETE CASCADE,
    spam_secret BLOB NOT NULL CHECK (length(spam_secret) = 32),
    secret_verdicts INTEGER NOT NULL,
    day INTEGER NOT NULL,
    spam_today INTEGER NOT NULL,
    topics_today INTEGER NOT NULL
  ) STRICT, WITHOUT ROWID;
  CREATE TABLE mail_topic_secret (
    id INTEGER PRIMARY KEY CHECK (id = 1),
    secret BLOB NOT NULL CHECK (length(secret) = 32)
  ) STRICT;
  CREATE TABLE mail_topic_counts (topic TEXT PRIMARY KEY, mails INTEGER NOT NULL) STRICT, WITHOUT ROWID;`;
