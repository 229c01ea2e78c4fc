/** `sotto contacts read`: the page's reader of address books, on the command line. */
import { createReadStream, statSync } from 'node:fs';
import { readBook, type Unusable } from '@sotto/shared/discovery/books/book';
import { PROBLEMS, type Region, regionOf } from '@sotto/shared/discovery/books/identifier';
import { checkBookSize, MAX_BOOK_BYTES } from '@sotto/shared/discovery/books/limits';
import { Refusal } from '@sotto/shared/errors';
import { type Command, InvalidArgumentError, Option } from 'commander';
import { messageOf, OperatorError } from '../errors.ts';
import { withExamples } from './examples.ts';

export function regionOption(): Option {
  return new Option(
    '--region <code>',
    'where numbers without a country code are dialled from, such as US or DE',
  ).argParser((code): Region => {
    const region = regionOf(code);
    if (!region) throw new InvalidArgumentError('It must be a country’s two letters, such as US, GB or DE.');
    return region;
  });
}

/** Gives the file, or for `-` standard input, to `read`. It stops at the size limit, even on a pipe. */
export async function readBookFile<Result>(
  path: string,
  read: (bytes: Uint8Array) => Result,
): Promise<Result> {
  try {
    if (path !== '-') checkBookSize(statSync(path).size);
    const chunks: Buffer[] = [];
    let size = 0;
    for await (const chunk of path === '-' ? process.stdin : createReadStream(path)) {
      size += chunk.length;
      checkBookSize(size);
      chunks.push(chunk);
    }
    return read(Buffer.concat(chunks));
  } catch (error) {
    if (error instanceof Refusal) throw new OperatorError(`${path}: ${error.message}`);
    if (error instanceof Error && 'syscall' in error)
      throw new OperatorError(`can't read ${path}: ${messageOf(error)}`);
    throw error;
  }
}

export const complaintOf = ({ line, name, written, problem }: Unusable): string =>
  `line ${line}: ${name && `${name}: `}"${written}" is unusable: ${PROBLEMS[problem]}\n`;

export function addContactsCommand(program: Command): void {
  withExamples(program.command('contacts'), 'sotto contacts read contacts.vcf --region GB')
    .description('Read address books, as the page does.')
    .command('read')
    .description('Print the numbers and mail addresses in an address book. Nothing is sent anywhere.')
    .argument('<file>', `vCard, CSV or LDIF, up to ${MAX_BOOK_BYTES / 1e6} MB, or - for standard input`)
    .addOption(regionOption())
    .addHelpText(
      'after',
      `
Each line is a name, a tab, and a number in E.164 or a lower-case mail address. Someone without a name
is listed under the number or address. Unusable entries go to standard error, each with the reason.

Examples:
  sotto contacts read contacts.vcf --region GB
  sotto contacts read outlook.csv --region FR 2> unusable.txt`,
    )
    .action(async (path: string, { region }: { readonly region?: Region }) => {
      const { entries, unusable } = await readBookFile(path, (bytes) => readBook(bytes, region));
      process.stdout.write(
        entries
          .map(({ name, identifier, dialled = identifier }) => `${name || dialled}\t${dialled}\n`)
          .join(''),
      );
      process.stderr.write(unusable.map(complaintOf).join(''));
    });
}
