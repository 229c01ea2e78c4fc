/** The helpers' step of the database's migrations. */
export const HELPERS_SCHEMA = `
  CREATE TABLE helper_accounts (
    account_key BLOB PRIMARY KEY CHECK (length(account_key) = 32),
    credit INTEGER NOT NULL DEFAULT 0,
    barred_until_ms INTEGER NOT NULL DEFAULT 0,
    revoked_until_ms INTEGER NOT NULL DEFAULT 0
  ) STRICT, WITHOUT ROWID;`;
