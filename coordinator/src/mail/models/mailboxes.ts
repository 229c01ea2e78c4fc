/** Reads mail from an operator's files: single mails, mbox files (gzipped or not), Maildirs, and folders of those. */
import { createReadStream } from 'node:fs';
import { readdir, realpath, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { MAX_MAIL_BYTES } from '@sotto/shared/mail/mime/limits';
import { messageOf, OperatorError } from '../../errors.ts';

export type Found = Uint8Array | 'not mail' | 'too large';

/**
 * An mbox's separator has a sender and a time, or, from some versions of Thunderbird, neither. Requiring that spares a
 * body's "From " that nobody escaped.
 */
const POSTMARK = /^From (?:\S* .{0,200}\d\d:\d\d|(?:- ?)?\r?\n)/;
const HEADER = /^[!-9;-~]{1,76}[ \t]*:/;
/** A UTF-8 byte order mark and empty lines, as Latin-1. */
const LEADING = /^(?:\xef\xbb\xbf)?\s*/;

/** A mail at a time, in the order of the files' names, with no more than one in memory. */
export async function* readMailbox(path: string, visited = new Set<string>()): AsyncIterable<Found> {
  try {
    const kind = await stat(path);
    if (!kind.isDirectory()) return yield* splitMails(chunksOf(path));
    const real = await realpath(path);
    if (visited.has(real)) return;
    visited.add(real);
    for (const name of await namesIn(path)) yield* readMailbox(join(path, name), visited);
  } catch (error) {
    if (error instanceof OperatorError) throw error;
    const missing = (error as NodeJS.ErrnoException).code === 'ENOENT';
    throw new OperatorError(
      `can't read ${path}: ${missing ? 'there is no such file or folder' : messageOf(error)}`,
    );
  }
}

/** Hidden names are left out, and so a Maildir's own folders are, one of which may hold its spam. */
export async function namesIn(folder: string): Promise<string[]> {
  const entries = (await readdir(folder, { withFileTypes: true })).filter(
    (entry) =>
      !entry.name.startsWith('.') && (entry.isFile() || entry.isDirectory() || entry.isSymbolicLink()),
  );
  const maildir = entries.some((entry) => entry.name === 'cur' && entry.isDirectory());
  const names = entries.map(({ name }) => name).sort();
  return maildir ? names.filter((name) => name === 'cur' || name === 'new') : names;
}

/** As Latin-1, in which each character is a byte. Old Mac programs end their lines with a CR alone. */
async function* chunksOf(path: string): AsyncIterable<string> {
  const file = createReadStream(path);
  // An error reaches the reader through the last stream.
  const bytes = path.endsWith('.gz') ? pipeline(file, createGunzip(), () => undefined) : file;
  let crAlone: boolean | undefined;
  for await (const chunk of bytes.setEncoding('latin1') as AsyncIterable<string>) {
    crAlone ??= /\r./s.test(chunk) && !chunk.includes('\n');
    yield crAlone ? chunk.replaceAll('\r', '\n') : chunk;
  }
}

/** Whole lines with their ends, a chunk's worth at a time. One that no mail could hold comes in parts. */
async function* linesOf(chunks: AsyncIterable<string>): AsyncIterable<string[]> {
  let rest = '';
  for await (const chunk of chunks) {
    const end = rest.length > MAX_MAIL_BYTES ? chunk.length : chunk.lastIndexOf('\n') + 1;
    if (end > 0) yield (rest + chunk.slice(0, end)).split(/(?<=\n)/);
    rest = (end > 0 ? '' : rest) + chunk.slice(end);
  }
  if (rest) yield [rest];
}

class Pending {
  #lines: string[] = [];
  #bytes = 0;

  add(line: string): void {
    this.#bytes += line.length;
    if (this.#bytes <= MAX_MAIL_BYTES) this.#lines.push(line);
  }

  take(): Found {
    const [text, bytes] = [this.#lines.join(''), this.#bytes];
    [this.#lines, this.#bytes] = [[], 0];
    if (bytes > MAX_MAIL_BYTES) return 'too large';
    return HEADER.test(text) ? Buffer.from(text, 'latin1') : 'not mail';
  }
}

/** A file is an mbox if it starts like one, and otherwise one mail. */
export async function* splitMails(chunks: AsyncIterable<string>): AsyncIterable<Found> {
  const mail = new Pending();
  let form: 'unknown' | 'single' | 'mbox' = 'unknown';
  let held = '';
  for await (const lines of linesOf(chunks)) {
    for (const line of lines) {
      if (form === 'unknown') {
        const first = line.replace(LEADING, '');
        if (!first) continue;
        if (HEADER.test(first)) mail.add(first);
        else if (!first.startsWith('From ')) return yield 'not mail';
        form = HEADER.test(first) ? 'single' : 'mbox';
      } else if (form === 'single') mail.add(line);
      else {
        // A separator counts only once a header has followed it.
        if (held && HEADER.test(line)) yield mail.take();
        else if (held) mail.add(held);
        held = POSTMARK.test(line) ? line : '';
        if (!held) mail.add(line.startsWith('>') ? line.replace(/^>(>*From )/, '$1') : line);
      }
    }
  }
  if (held) mail.add(held);
  if (form !== 'unknown') yield mail.take();
}
