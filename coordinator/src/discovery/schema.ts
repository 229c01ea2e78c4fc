/** Contact discovery's step of the database's migrations. */

/**
 * There is one epoch, and a second while the key is being changed. That one's `filled_to` is the last entry which has
 * its value. An epoch's `side` says which of an entry's two columns holds its values, so switching rewrites no entry.
 * A proof without an account keeps what a deleted account had spent, until that would have been refilled.
 */
export const DISCOVERY_SCHEMA = `
  CREATE TABLE discovery_epochs (
    epoch INTEGER PRIMARY KEY,
    suite TEXT NOT NULL,
    seed BLOB NOT NULL CHECK (length(seed) = 32),
    side INTEGER NOT NULL UNIQUE CHECK (side IN (0, 1)),
    filled_to INTEGER
  ) STRICT;
  CREATE TABLE discovery_entries (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    identifier TEXT NOT NULL UNIQUE,
    account_key BLOB,
    imported INTEGER NOT NULL,
    value0 BLOB,
    value1 BLOB
  ) STRICT;
  CREATE INDEX discovery_entries_by_account ON discovery_entries (account_key) WHERE account_key IS NOT NULL;
  CREATE TABLE discovery_listings (account_key BLOB PRIMARY KEY, listing BLOB NOT NULL) STRICT, WITHOUT ROWID;
  CREATE TABLE discovery_quotas (
    account_key BLOB PRIMARY KEY,
    full_ms INTEGER NOT NULL
  ) STRICT, WITHOUT ROWID;
  CREATE TABLE discovery_proofs (
    digest BLOB PRIMARY KEY,
    account_key BLOB,
    full_ms INTEGER
  ) STRICT, WITHOUT ROWID;
  CREATE INDEX discovery_proofs_by_account ON discovery_proofs (account_key);`;
