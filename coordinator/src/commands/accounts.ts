/** `sotto accounts list`, `disable` and `enable`. */
import type { Command } from 'commander';
import { OperatorError } from '../errors.ts';
import type { Database } from '../storage/database.ts';
import { order, reading } from './data.ts';
import { withExamples } from './examples.ts';
import { dataDirOf, withSettings } from './options.ts';
import { table } from './output.ts';

interface Listed {
  readonly key: string;
  readonly created: string | null;
  /** The id of the invitation code that made it. */
  readonly code: string | null;
  readonly status: 'active' | 'disabled';
}

/** Accounts, oldest first, and then the disabled keys whose owners have deleted theirs. */
const LISTED = `
  SELECT lower(hex(public_key)) AS key, date(created_day * 86400, 'unixepoch') AS created, code_id AS code,
    iif(bans.public_key IS NULL, 'active', 'disabled') AS status
  FROM accounts FULL JOIN bans USING (public_key)`;

export function keyStartingWith(database: Database, given: string): string {
  const start = given.trim().toLowerCase();
  if (!/^[0-9a-f]{8,64}$/.test(start)) {
    throw new OperatorError(
      `"${given}" is not an account's key. Give at least its first 8 characters, from \`sotto accounts list\``,
    );
  }
  // Its owner may have deleted the account to escape a ban.
  if (start.length === 64) return start;
  const [key, other] = database
    .prepare<[string], string>(`SELECT key FROM (${LISTED}) WHERE key LIKE ? LIMIT 2`)
    .pluck()
    .all(`${start}%`);
  if (!key) throw new OperatorError(`no account's key starts with ${start}`);
  if (other) throw new OperatorError(`several accounts' keys start with ${start}. Give more of it`);
  return key;
}

export function addAccountsCommand(program: Command): void {
  const accounts = withExamples(
    program.command('accounts'),
    'sotto accounts list',
    'sotto accounts disable 3fa85f64',
  ).description('List, disable and enable accounts.');

  withSettings(
    withExamples(
      accounts.command('list'),
      'sotto accounts list',
      'sotto accounts list --json --data /var/lib/sotto',
    ),
    ['data'],
  )
    .description('List the accounts, oldest first.')
    .option('--json', 'print JSON')
    .action(({ json }: { readonly json?: true }, command: Command) => {
      const listed = reading(dataDirOf(command), (database) =>
        database.prepare<[], Listed>(`${LISTED} ORDER BY accounts.id NULLS LAST`).all(),
      );
      const rows = listed.map(({ key, created, code, status }) => [
        key,
        created ?? 'deleted',
        code ?? '-',
        status,
      ]);
      if (json) console.log(JSON.stringify(listed));
      else
        console.log(
          rows.length > 0
            ? table([['KEY', 'CREATED', 'CODE', 'STATUS'], ...rows])
            : 'There are no accounts yet.',
        );
    });

  for (const [type, description, done] of [
    ['disable', 'Cut an account off at once, and keep it out.', 'Disabled'],
    ['enable', 'Let a disabled account in again.', 'Enabled'],
  ] as const) {
    withSettings(
      withExamples(accounts.command(type), `sotto accounts ${type} 3fa85f64 --data /var/lib/sotto`),
      ['data'],
    )
      .description(description)
      .argument('<key>', 'its key, or the first 8 or more characters')
      .action(async (given: string, _flags: unknown, command: Command) => {
        const dataDir = dataDirOf(command);
        const key = reading(dataDir, (database) => keyStartingWith(database, given));
        await order(dataDir, { type, key });
        console.log(`${done} ${key}.`);
      });
  }
}
