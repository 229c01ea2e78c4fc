/**
 * A backup is one file: a copy of the database, which also holds the folder's other files, and then a mark and the
 * copy's SHA-256. SQLite's own check would miss a changed bit in the server's key.
 */
import { createHash, randomUUID } from 'node:crypto';
import { createReadStream, createWriteStream, existsSync } from 'node:fs';
import { appendFile, mkdir, open, readFile, rename, rm, stat, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import Sqlite from 'better-sqlite3';
import { messageOf, OperatorError } from '../errors.ts';
import { type Database, databasePath, MIGRATIONS, readDatabase, schemaOf } from '../storage/database.ts';
import { isInUse } from './control.ts';

const FILES = ['lan.pem', 'echo/vault', 'echo/reservation', 'echo/messages'] as const;
const SQLITE_MARK = Buffer.from('SQLite format 3\0');
const MARK = Buffer.from('Sotto backup 1\n\0');
const TRAILER_BYTES = MARK.length + 32;

export interface BackupSummary {
  readonly accounts: number;
  readonly bytes: number;
}

/** The server may be running. The copy is of one moment, and the database is neither changed nor upgraded. */
export async function backUp(dataDir: string, path: string): Promise<BackupSummary> {
  if (existsSync(path)) throw new OperatorError(`${path} exists already. Choose another name`);
  const source = readDatabase(dataDir);
  const draft = `${path}.${randomUUID()}.part`;
  try {
    await writeFile(draft, '', { flag: 'wx', mode: 0o600 });
    // Unlike a copy of the pages, this leaves out what has been deleted.
    source.prepare('VACUUM INTO ?').run(draft);
    const accounts = await using(draft, async (copy) => {
      copy.exec('CREATE TABLE backup_files (name TEXT PRIMARY KEY, content BLOB NOT NULL) STRICT');
      for (const name of FILES.filter((file) => existsSync(join(dataDir, file)))) {
        copy.prepare('INSERT INTO backup_files VALUES (?, ?)').run(name, await readFile(join(dataDir, name)));
      }
      return check(copy);
    });
    await appendFile(draft, Buffer.concat([MARK, await digestOf(draft)]), { flush: true });
    await settle(draft, path);
    return { accounts, bytes: (await stat(path)).size };
  } catch (error) {
    throw new OperatorError(`can't back up to ${path}: ${messageOf(error)}`);
  } finally {
    source.close();
    await rm(draft, { force: true }).catch(() => undefined);
  }
}

/** It replaces nothing, and leaves no database unless the whole backup is sound. */
export async function restore(path: string, dataDir: string): Promise<BackupSummary> {
  const target = databasePath(dataDir);
  if (await isInUse(dataDir))
    throw new OperatorError(`a server is using ${dataDir}. Restore into a new folder with --data`);
  // SQLite would apply another database's log to the restored one.
  const taken = [target, `${target}-wal`, ...FILES.map((name) => join(dataDir, name))].find(existsSync);
  if (taken)
    throw new OperatorError(`${taken} exists already. Move the folder away, or name a new one with --data`);

  const draft = `${target}.${randomUUID()}.part`;
  try {
    const bytes = await verifiedLength(path);
    await mkdir(dataDir, { recursive: true, mode: 0o700 });
    await pipeline(
      createReadStream(path, { end: bytes - 1 }),
      createWriteStream(draft, { flags: 'wx', mode: 0o600, flush: true }),
    );
    const accounts = await using(draft, async (copy) => {
      const found = check(copy);
      for (const name of FILES) {
        const content = copy
          .prepare<[string], Buffer>('SELECT content FROM backup_files WHERE name = ?')
          .pluck()
          .get(name);
        if (!content) continue;
        await mkdir(dirname(join(dataDir, name)), { recursive: true, mode: 0o700 });
        await writeFile(join(dataDir, name), content, { flag: 'wx', mode: 0o600, flush: true });
      }
      copy.exec('DROP TABLE backup_files');
      return found;
    });
    await settle(draft, target);
    return { accounts, bytes: bytes + TRAILER_BYTES };
  } catch (error) {
    throw new OperatorError(`can't restore ${path}: ${messageOf(error)}`);
  } finally {
    await rm(draft, { force: true }).catch(() => undefined);
  }
}

async function using<Result>(path: string, use: (database: Database) => Promise<Result>): Promise<Result> {
  const database = new Sqlite(path);
  try {
    return await use(database);
  } finally {
    database.close();
  }
}

/** Returns the number of accounts. */
function check(database: Database): number {
  const verdict = database.pragma('integrity_check(1)', { simple: true });
  if (verdict !== 'ok') throw new Error(`the database is damaged: ${verdict}`);
  const schema = schemaOf(database);
  if (schema > MIGRATIONS.length) {
    throw new Error(`it is from a newer Sotto (schema ${schema}; this one knows up to ${MIGRATIONS.length})`);
  }
  if (!database.prepare('SELECT 1 FROM server').get()) throw new Error("it doesn't hold a server's key");
  return database.prepare('SELECT count(*) FROM accounts').pluck().get() as number;
}

/** The length of the database within a backup. */
async function verifiedLength(path: string): Promise<number> {
  const file = await open(path);
  try {
    const read = async (position: number, length: number): Promise<Buffer> =>
      (await file.read(Buffer.alloc(length), 0, length, position)).buffer;
    if (!SQLITE_MARK.equals(await read(0, SQLITE_MARK.length)))
      throw new Error('it was not made by `sotto backup`');
    const bytes = (await file.stat()).size - TRAILER_BYTES;
    const mark = await read(Math.max(0, bytes), MARK.length);
    const [, version] = /^Sotto backup (\d+)\n/.exec(mark.toString()) ?? [];
    if (Number(version) > 1)
      throw new Error(`it is from a newer Sotto (backup format ${version}; this one reads 1)`);
    if (bytes <= 0 || !MARK.equals(mark)) {
      throw new Error(
        'its end is missing or changed. If it is a plain copy of sotto.db, put it in the data folder instead',
      );
    }
    if (!(await digestOf(path, bytes)).equals(await read(bytes + MARK.length, 32))) {
      throw new Error("it is damaged: its checksum doesn't match");
    }
    return bytes;
  } finally {
    await file.close();
  }
}

async function digestOf(path: string, bytes: number = Number.POSITIVE_INFINITY): Promise<Buffer> {
  const hash = createHash('sha256');
  await pipeline(createReadStream(path, { end: bytes - 1 }), hash);
  return hash.digest();
}

/** Gives a finished file its name, for good. */
async function settle(draft: string, path: string): Promise<void> {
  if (existsSync(path)) throw new Error(`${path} has appeared meanwhile`);
  await rename(draft, path);
  const folder = await open(dirname(path));
  // Some file systems can't sync a folder.
  await folder.sync().catch(() => undefined);
  await folder.close();
}
