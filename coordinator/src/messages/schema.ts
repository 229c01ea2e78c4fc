/** The messages' step of the database's migrations. */
export const MESSAGES_SCHEMA = `
  CREATE TABLE slots (
    slot INTEGER PRIMARY KEY,
    account_key BLOB NOT NULL UNIQUE CHECK (length(account_key) = 32),
    generation INTEGER NOT NULL,
    deposits INTEGER NOT NULL DEFAULT 0
  ) STRICT;
  CREATE TABLE tuples (
    slot INTEGER NOT NULL REFERENCES slots ON DELETE CASCADE,
    place INTEGER NOT NULL,
    time_ms INTEGER NOT NULL,
    label BLOB NOT NULL,
    body BLOB NOT NULL,
    UNIQUE (slot, place)
  ) STRICT;
  CREATE TABLE knocks (
    slot INTEGER PRIMARY KEY REFERENCES slots ON DELETE CASCADE,
    time_ms INTEGER NOT NULL,
    knock BLOB NOT NULL
  ) STRICT;
  CREATE TABLE cards (
    slot INTEGER PRIMARY KEY REFERENCES slots ON DELETE CASCADE,
    id BLOB NOT NULL UNIQUE,
    card BLOB NOT NULL
  ) STRICT;`;
