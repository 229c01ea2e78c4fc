/** `sotto directory import`, `withdraw` and `rotate`. */
import { type Book, type Entry, readBook } from '@sotto/shared/discovery/books/book';
import type { Region } from '@sotto/shared/discovery/books/identifier';
import { Refusal } from '@sotto/shared/errors';
import type { Command } from 'commander';
import { complaintOf, readBookFile, regionOption } from '../../commands/contacts.ts';
import { openIdle, reading } from '../../commands/data.ts';
import { withExamples } from '../../commands/examples.ts';
import { dataDirOf, withSettings } from '../../commands/options.ts';
import { formatCount, plural } from '../../commands/output.ts';
import { OperatorError } from '../../errors.ts';
import { askServer, isInUse } from '../../operations/control.ts';
import { MAX_IDENTIFIERS_PER_ACCOUNT, type Outcome } from '../directory.ts';
import { openDirectory } from '../index.ts';
import {
  changeDirectory,
  type DirectoryAnswer,
  type DirectoryOrder,
  MAX_ENTRIES_PER_ORDER,
} from './orders.ts';
import { ownerFinder } from './owners.ts';

/** A new key for the largest directory takes about an hour. */
const ANSWER_TIMEOUT_MS = 4 * 3_600_000;

const REFUSED: Partial<Record<Outcome, string>> = {
  'no account': 'its account has been deleted',
  'too many': `its account has ${MAX_IDENTIFIERS_PER_ACCOUNT} entries already`,
  full: 'the directory is full',
  taken: 'another account has proved it',
  'opted out': 'its owner has opted out',
};

type Entries = DirectoryOrder['entries'];

/** Gives the order in parts, and resolves with the answer to each. */
async function order(
  dataDir: string,
  action: DirectoryOrder['action'],
  all: Entries,
): Promise<DirectoryAnswer[]> {
  const inParts = async (
    give: (part: DirectoryOrder) => Promise<DirectoryAnswer>,
  ): Promise<DirectoryAnswer[]> => {
    const answers: DirectoryAnswer[] = [];
    for (let at = 0; at === 0 || at < all.length; at += MAX_ENTRIES_PER_ORDER)
      answers.push(
        await give({ type: 'directory', action, entries: all.slice(at, at + MAX_ENTRIES_PER_ORDER) }),
      );
    return answers;
  };
  if (await isInUse(dataDir)) {
    return inParts(async (part) => {
      const answer = await askServer(dataDir, part, ANSWER_TIMEOUT_MS);
      if (answer === undefined)
        throw new OperatorError('the server has stopped. Run this again: it is safe to repeat');
      return JSON.parse(answer) as DirectoryAnswer;
    });
  }
  const database = openIdle(dataDir);
  try {
    const directory = openDirectory(database);
    return await inParts((part) => changeDirectory(directory, part)).finally(() => directory.close());
  } finally {
    database.close();
  }
}

async function listIn(path: string, region: Region | undefined): Promise<Book> {
  const book = await readBookFile(path, (bytes) => readBook(bytes, region));
  process.stderr.write(book.unusable.map(complaintOf).join(''));
  if (book.entries.length === 0) throw new OperatorError(`nothing in ${path} is usable`);
  return book;
}

async function importList(dataDir: string, { entries, unusable }: Book, dryRun: boolean): Promise<void> {
  let left = unusable.length;
  const leaveOut = ({ line, identifier }: Entry, reason: string): void => {
    left++;
    console.error(`line ${line}: ${identifier} is left out: ${reason}`);
  };
  const chosen = new Map<string, { readonly entry: Entry; readonly account: string | undefined }>();
  reading(dataDir, (database) => {
    const ownerOf = ownerFinder(database);
    for (const entry of entries) {
      try {
        const account = entry.account && ownerOf(entry.account);
        const earlier = chosen.get(entry.identifier);
        if (!earlier?.account) chosen.set(entry.identifier, { entry, account });
        else if (account && account !== earlier.account)
          leaveOut(entry, `line ${earlier.entry.line} gives it to another account`);
      } catch (error) {
        if (!(error instanceof Refusal)) throw error;
        leaveOut(entry, error.message);
      }
    }
  });

  const rows = [...chosen.values()];
  const loose = rows.filter(({ account }) => !account).length;
  if (dryRun)
    console.log(`Would import ${plural(rows.length, 'identifier')}, and leave out ${formatCount(left)}.`);
  else {
    const wanted = rows.map(({ entry, account }) => ({ identifier: entry.identifier, account }));
    const outcomes = (await order(dataDir, 'import', wanted)).flatMap((answer) => answer.outcomes ?? []);
    for (const [at, { entry }] of rows.entries()) {
      const reason = REFUSED[outcomes[at] ?? 'unchanged'];
      if (reason) leaveOut(entry, reason);
    }
    const count = (outcome: Outcome): number => outcomes.filter((each) => each === outcome).length;
    console.log(
      `Imported ${plural(count('added'), 'identifier')}: ${formatCount(count('unchanged'))} already there, ${formatCount(left)} left out.`,
    );
  }
  if (loose > 0)
    console.log(
      `Without an account: ${formatCount(loose)}. Those match, but take no knocks until their owners prove them.`,
    );
}

export function addDirectoryCommand(program: Command): void {
  const directory = withExamples(
    program.command('directory'),
    'sotto directory import staff.csv --region DE',
    'sotto directory rotate',
  ).description('Manage who can be found by phone number or mail address.');
  const withList = (name: string): Command =>
    withSettings(directory.command(name), ['data'])
      .argument('<file>', 'CSV, vCard, LDIF or one entry a line, or - for standard input')
      .addOption(regionOption());
  type Flags = { readonly region?: Region; readonly dryRun?: true };

  withList('import')
    .description("Add an organisation's own list, without codes. The server may be running.")
    .option('--dry-run', 'check the list and its accounts, and change nothing')
    .addHelpText(
      'after',
      `
A column headed Account ties a row to an account, by 8 or more characters of its key, as
\`sotto accounts list\` shows it. A column headed Handle does so by the handle that its owner has claimed.
Rows that can't be imported go to standard error. It is safe to repeat, and never undoes an opt-out.

Examples:
  sotto directory import staff.csv --region DE --dry-run
  sotto directory import staff.csv --region DE --data /var/lib/sotto`,
    )
    .action(async (path: string, { region, dryRun }: Flags, command: Command) =>
      importList(dataDirOf(command), await listIn(path, region), dryRun ?? false),
    );

  withList('withdraw')
    .description('Remove imported entries. Those that users have proved stay.')
    .addHelpText('after', '\nExample:\n  sotto directory withdraw leavers.csv --region DE')
    .action(async (path: string, { region }: Flags, command: Command) => {
      const dataDir = dataDirOf(command);
      const { entries } = await listIn(path, region);
      const answers = await order(
        dataDir,
        'withdraw',
        entries.map(({ identifier }) => ({ identifier })),
      );
      console.log(
        `Withdrew ${plural(
          answers.reduce((sum, { withdrawn = 0 }) => sum + withdrawn, 0),
          'identifier',
        )}.`,
      );
    });

  withSettings(directory.command('rotate'), ['data'])
    .description("Change the directory's key now. Everyone's next check then spends quota afresh.")
    .addHelpText('after', '\nExample:\n  sotto directory rotate --data /var/lib/sotto')
    .action(async (_flags: unknown, command: Command) => {
      await order(dataDirOf(command), 'rotate', []);
      console.log('The directory has a new key.');
    });
}
