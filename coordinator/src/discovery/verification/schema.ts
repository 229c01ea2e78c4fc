/** Verification's step of the database's migrations. */

/**
 * A row for each code sent in the last day. It holds keyed hashes, not the identifier or the code. It outlives its
 * account, or deleting accounts would be a way to flood someone with codes.
 */
export const VERIFICATION_SCHEMA = `
  CREATE TABLE sent_codes (
    id INTEGER PRIMARY KEY,
    account_key BLOB,
    kind TEXT NOT NULL,
    identifier_mac TEXT NOT NULL,
    code_mac TEXT,
    wrong_tries INTEGER NOT NULL DEFAULT 0,
    time_ms INTEGER NOT NULL
  ) STRICT;
  CREATE INDEX sent_codes_by_account ON sent_codes (account_key);
  CREATE INDEX sent_codes_by_identifier ON sent_codes (identifier_mac);
  CREATE INDEX sent_codes_by_time ON sent_codes (time_ms, kind);
  CREATE TRIGGER sent_codes_outlive_accounts AFTER DELETE ON accounts BEGIN
    UPDATE sent_codes SET account_key = NULL, code_mac = NULL WHERE account_key = OLD.public_key;
  END;`;
