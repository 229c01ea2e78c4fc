/** `sotto codes create`, `list` and `revoke`. */
import { DAY_MS } from '@sotto/shared/contacts/chain';
import { newCode, parseCode } from '@sotto/shared/wire/registration';
import type { Command } from 'commander';
import { MAX_CODES_AT_ONCE } from '../operations/orders.ts';
import { hashOf, idOf } from '../storage/codes.ts';
import { order, reading } from './data.ts';
import { withExamples } from './examples.ts';
import { dataDirOf, wholeFlag, withSettings } from './options.ts';
import { formatTime, table } from './output.ts';

interface CreateFlags {
  readonly count: number;
  readonly uses: number;
  readonly days: number;
  readonly json?: true;
}

interface Listed {
  readonly id: string;
  readonly usesLeft: number;
  readonly expiresMs: number;
}

function statusOf({ usesLeft, expiresMs }: Listed): string {
  if (usesLeft === 0) return 'used';
  return expiresMs > Date.now() ? 'live' : 'expired';
}

export function addCodesCommand(program: Command): void {
  const codes = withExamples(program.command('codes'), 'sotto codes create', 'sotto codes list').description(
    'Make and revoke invitation codes, for --registration code.',
  );

  withSettings(
    withExamples(
      codes.command('create'),
      'sotto codes create',
      'sotto codes create --count 20 --days 7 --data /var/lib/sotto',
    ),
    ['data'],
  )
    .description("Make codes. They are shown only now, since the server doesn't keep them.")
    .option('--count <number>', 'how many codes', wholeFlag([1, MAX_CODES_AT_ONCE]), 1)
    .option('--uses <number>', 'how many accounts each can make', wholeFlag([1, 2 ** 20]), 1)
    .option('--days <number>', 'how long they last', wholeFlag([1, 3650]), 14)
    .option('--json', 'print JSON')
    .action(async ({ count, uses, days, json }: CreateFlags, command: Command) => {
      const expiresMs = Date.now() + days * DAY_MS;
      const fresh = Array.from({ length: count }, newCode);
      await order(dataDirOf(command), { type: 'create codes', hashes: fresh.map(hashOf), uses, expiresMs });
      const made = fresh.map((code) => ({
        code,
        id: idOf(hashOf(code)),
        uses,
        expires: formatTime(expiresMs),
      }));
      const rows = made.map((code) => Object.values(code).map(String));
      console.log(json ? JSON.stringify(made) : table([['CODE', 'ID', 'USES', 'EXPIRES'], ...rows]));
    });

  withSettings(withExamples(codes.command('list'), 'sotto codes list --data /var/lib/sotto'), ['data'])
    .description('List the codes by their ids.')
    .option('--json', 'print JSON')
    .action(({ json }: { readonly json?: true }, command: Command) => {
      const sql =
        'SELECT id, uses_left AS usesLeft, expires_ms AS expiresMs FROM codes ORDER BY expires_ms, id';
      const listed = reading(dataDirOf(command), (database) => database.prepare<[], Listed>(sql).all()).map(
        (code) => ({
          id: code.id,
          usesLeft: code.usesLeft,
          expires: formatTime(code.expiresMs),
          status: statusOf(code),
        }),
      );
      const rows = listed.map((code) => Object.values(code).map(String));
      if (json) console.log(JSON.stringify(listed));
      else
        console.log(
          rows.length > 0
            ? table([['ID', 'USES LEFT', 'EXPIRES', 'STATUS'], ...rows])
            : 'There are no codes.',
        );
    });

  withSettings(
    withExamples(codes.command('revoke'), 'sotto codes revoke 9b1deb4d3b7d --data /var/lib/sotto'),
    ['data'],
  )
    .description('Withdraw a code. The accounts that it has made stay.')
    .argument('<code>', 'the code, or its id')
    .action(async (given: string, _flags: unknown, command: Command) => {
      const code = parseCode(given);
      const id = code ? idOf(hashOf(code)) : given.trim().toLowerCase();
      await order(dataDirOf(command), { type: 'revoke code', id });
      console.log(`Revoked ${id}.`);
    });
}
