/** The films' step of the database's migrations. */

/** Neither table refers to `accounts`: deleting an account and making it again undoes no revocation, and no read. */
export const VIDEO_SCHEMA = `
  CREATE TABLE video_viewers (
    account_key BLOB PRIMARY KEY CHECK (length(account_key) = 32),
    entitled INTEGER NOT NULL
  ) STRICT, WITHOUT ROWID;
  CREATE TABLE video_key_reads (
    day INTEGER NOT NULL,
    account_key BLOB NOT NULL CHECK (length(account_key) = 32),
    reads INTEGER NOT NULL,
    PRIMARY KEY (day, account_key)
  ) STRICT, WITHOUT ROWID;`;
