/** `sotto video entitle`, `revoke` and `viewers`. */
import { dayOf } from '@sotto/shared/contacts/chain';
import type { Command } from 'commander';
import { keyStartingWith } from '../../commands/accounts.ts';
import { order, reading } from '../../commands/data.ts';
import { dataDirOf, withSettings } from '../../commands/options.ts';
import { table } from '../../commands/output.ts';

interface Listed {
  readonly key: string;
  /** `default` follows `--viewers`. */
  readonly access: 'entitled' | 'revoked' | 'default';
  readonly readsToday: number;
}

const LISTED = `
  SELECT lower(hex(account_key)) AS key,
    CASE entitled WHEN 1 THEN 'entitled' WHEN 0 THEN 'revoked' ELSE 'default' END AS access,
    coalesce(reads, 0) AS readsToday
  FROM video_viewers FULL JOIN (SELECT account_key, reads FROM video_key_reads WHERE day = ?) USING (account_key)
  ORDER BY key`;

export function addViewerCommands(video: Command): void {
  for (const [name, description, done] of [
    ['entitle', 'Let an account watch films, even with --viewers entitled.', 'Entitled'],
    ['revoke', 'Give an account no more keys. It keeps those that it has read.', 'Revoked'],
  ] as const) {
    withSettings(video.command(name), ['data'])
      .description(description)
      .argument('<key>', 'its key, or the first 8 or more characters, from `sotto accounts list`')
      .addHelpText('after', `\nExample:\n  sotto video ${name} 3fa85f64 --data /var/lib/sotto`)
      .action(async (given: string, _flags: unknown, command: Command) => {
        const dataDir = dataDirOf(command);
        const key = reading(dataDir, (database) => keyStartingWith(database, given));
        await order(dataDir, { type: 'decide viewer', key, entitled: name === 'entitle' });
        console.log(`${done} ${key}.`);
      });
  }

  withSettings(video.command('viewers'), ['data'])
    .description('List the accounts that are entitled or revoked, or have read keys today.')
    .option('--json', 'print JSON')
    .addHelpText('after', '\nExample:\n  sotto video viewers --data /var/lib/sotto')
    .action(({ json }: { readonly json?: true }, command: Command) => {
      const listed = reading(dataDirOf(command), (database) =>
        database.prepare<[number], Listed>(LISTED).all(dayOf(Date.now())),
      );
      const rows = listed.map(({ key, access, readsToday }) => [key, access, `${readsToday}`]);
      if (json) console.log(JSON.stringify(listed));
      else if (rows.length === 0)
        console.log('No account is entitled or revoked by name, or has read a key today.');
      else console.log(table([['KEY', 'ACCESS', 'READS TODAY'], ...rows]));
    });
}
