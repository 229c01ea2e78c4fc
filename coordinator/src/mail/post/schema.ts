/** Mail's step of the database's migrations. */

/**
 * `mail_usage` and `mail_sends` hold the whole server's totals under an empty key. A mail is stored piece by piece
 * while it is `arriving`, and erased piece by piece once it is `gone`, so that no transaction is long.
 */
export const MAIL_SCHEMA = `
  CREATE TABLE mail_users (
    account_key BLOB PRIMARY KEY CHECK (length(account_key) = 32),
    name TEXT NOT NULL UNIQUE,
    public_key TEXT NOT NULL,
    fingerprint TEXT NOT NULL
  ) STRICT;
  CREATE TABLE mail_retired (name_hash BLOB PRIMARY KEY, owner_hash BLOB NOT NULL) STRICT, WITHOUT ROWID;
  CREATE TABLE mail_sends (
    account_key BLOB PRIMARY KEY,
    day INTEGER NOT NULL,
    recipients INTEGER NOT NULL
  ) STRICT, WITHOUT ROWID;
  CREATE TABLE mail_items (
    position INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    account_key BLOB NOT NULL,
    state TEXT NOT NULL CHECK (state IN ('arriving', 'ready', 'gone')),
    source INTEGER NOT NULL,
    sealed INTEGER NOT NULL,
    bytes INTEGER NOT NULL,
    received_ms INTEGER NOT NULL
  ) STRICT;
  CREATE INDEX mail_items_by_account ON mail_items (account_key, position);
  CREATE INDEX mail_items_unready ON mail_items (state) WHERE state != 'ready';
  CREATE TABLE mail_pieces (
    position INTEGER NOT NULL,
    start INTEGER NOT NULL,
    data BLOB NOT NULL,
    PRIMARY KEY (position, start)
  ) STRICT;
  CREATE TABLE mail_usage (
    account_key BLOB PRIMARY KEY,
    bytes INTEGER NOT NULL,
    mails INTEGER NOT NULL
  ) STRICT, WITHOUT ROWID;
  CREATE TRIGGER mail_added AFTER INSERT ON mail_items BEGIN
    INSERT INTO mail_usage VALUES (new.account_key, new.bytes, 1), (x'', new.bytes, 1)
    ON CONFLICT DO UPDATE SET bytes = bytes + excluded.bytes, mails = mails + 1;
  END;
  CREATE TRIGGER mail_gone AFTER UPDATE OF state ON mail_items WHEN new.state = 'gone' AND old.state != 'gone' BEGIN
    UPDATE mail_usage SET bytes = bytes - old.bytes, mails = mails - 1 WHERE account_key IN (old.account_key, x'');
    DELETE FROM mail_usage WHERE account_key = old.account_key AND mails = 0;
  END;`;

/** The key of the whole server's totals. */
export const EVERYONE = new Uint8Array();
