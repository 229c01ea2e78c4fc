/** The messages' step of the database's migrations. */

/** Tuples have no index but their order of arrival, so that a round's writes and deletions touch few pages. */
export const MESSAGES_SCHEMA = `
  CREATE TABLE slots (
    slot INTEGER PRIMARY KEY,
    account_key BLOB NOT NULL UNIQUE CHECK (length(account_key) = 32),
    generation INTEGER NOT NULL
  ) STRICT;
  CREATE TABLE tuples (
    id INTEGER PRIMARY KEY,
    slot INTEGER NOT NULL,
    time_ms INTEGER NOT NULL,
    tuple BLOB NOT NULL
  ) STRICT;
  CREATE TABLE knocks (
    slot INTEGER PRIMARY KEY,
    time_ms INTEGER NOT NULL,
    knock BLOB NOT NULL
  ) STRICT;
  CREATE TABLE cards (
    slot INTEGER PRIMARY KEY,
    id BLOB NOT NULL UNIQUE,
    card BLOB NOT NULL
  ) STRICT;`;
