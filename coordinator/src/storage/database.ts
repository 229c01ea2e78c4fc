/** Opens the server's SQLite file, and brings its schema up to date. */
import { accessSync, constants, existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { DISCOVERY_SCHEMA } from '../discovery/schema.ts';
import { VERIFICATION_SCHEMA } from '../discovery/verification/schema.ts';
import { messageOf, OperatorError } from '../errors.ts';
import { HELPERS_SCHEMA } from '../helpers/schema.ts';
import { MAIL_FILTER_SCHEMA } from '../mail/filter/schema.ts';
import { MAIL_SCHEMA } from '../mail/post/schema.ts';
import { MESSAGES_SCHEMA } from '../messages/schema.ts';
import { VIDEO_SCHEMA } from '../video/keys/schema.ts';

export type Database = Sqlite.Database;

/** A file's `user_version` counts the steps that it has had. Add steps at the end, and never change one. */
export const MIGRATIONS: readonly string[] = [
  `CREATE TABLE server (
     id INTEGER PRIMARY KEY CHECK (id = 1),
     private_key BLOB NOT NULL
   ) STRICT;
   CREATE TABLE accounts (
     id INTEGER PRIMARY KEY,
     public_key BLOB NOT NULL UNIQUE CHECK (length(public_key) = 32),
     created_day INTEGER NOT NULL
   ) STRICT;`,
  HELPERS_SCHEMA,
  MESSAGES_SCHEMA,
  // A ban has a table of its own, so that it outlives its account.
  `CREATE TABLE bans (public_key BLOB PRIMARY KEY CHECK (length(public_key) = 32)) STRICT, WITHOUT ROWID;
   CREATE TABLE codes (
     id TEXT PRIMARY KEY,
     hash TEXT NOT NULL UNIQUE,
     uses_left INTEGER NOT NULL,
     expires_ms INTEGER NOT NULL
   ) STRICT;
   ALTER TABLE accounts ADD COLUMN code_id TEXT;`,
  VERIFICATION_SCHEMA,
  DISCOVERY_SCHEMA,
  MAIL_SCHEMA,
  MAIL_FILTER_SCHEMA,
  VIDEO_SCHEMA,
];

export const databasePath = (dataDir: string): string => join(dataDir, 'sotto.db');

export function openDatabase(dataDir: string, migrations: readonly string[] = MIGRATIONS): Database {
  const path = databasePath(dataDir);
  let database: Database | undefined;
  try {
    mkdirSync(dataDir, { recursive: true, mode: 0o700 });
    // It holds the server's key, and SQLite would let everyone read it. The journals take this file's mode.
    if (!existsSync(path)) writeFileSync(path, '', { flag: 'a', mode: 0o600 });
    database = new Sqlite(path);
    migrate(database, migrations);
    database.pragma('journal_mode = WAL');
    // A new account must not cost the event loop an fsync. One lost to a power cut registers again by itself.
    database.pragma('synchronous = NORMAL');
    // SQLite would leave what is deleted in the file: phone numbers, retired keys, the rows of removed accounts.
    database.pragma('secure_delete = ON');
    return database;
  } catch (error) {
    database?.close();
    throw new OperatorError(`can't open ${path}: ${messageOf(error)}`);
  }
}

/** Opens it beside a running server, and changes nothing. */
export function readDatabase(dataDir: string): Database {
  const path = databasePath(dataDir);
  let database: Database | undefined;
  try {
    accessSync(path, constants.R_OK);
    database = new Sqlite(path, { readonly: true });
    schemaOf(database);
    return database;
  } catch (error) {
    database?.close();
    if ((error as NodeJS.ErrnoException).code !== 'ENOENT')
      throw new OperatorError(`can't open ${path}: ${messageOf(error)}`);
    throw new OperatorError(
      `no server has kept its data in ${dataDir}. Name its folder with --data or --config`,
    );
  }
}

export const schemaOf = (database: Database): number =>
  database.pragma('user_version', { simple: true }) as number;

function migrate(database: Database, migrations: readonly string[]): void {
  const upgrade = database.transaction(() => {
    const version = schemaOf(database);
    if (version > migrations.length) {
      throw new Error(
        `it is from a newer Sotto (schema ${version}; this one knows up to ${migrations.length})`,
      );
    }
    for (const step of migrations.slice(version)) database.exec(step);
    database.pragma(`user_version = ${migrations.length}`);
  });
  upgrade.immediate();
}
