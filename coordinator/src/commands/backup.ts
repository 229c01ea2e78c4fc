/** `sotto backup` and `sotto restore`. */
import type { Command } from 'commander';
import { backUp, restore } from '../operations/backup.ts';
import { withExamples } from './examples.ts';
import { dataDirOf, withSettings } from './options.ts';
import { formatBytes, plural } from './output.ts';

export function addBackupCommands(program: Command): void {
  withSettings(withExamples(program.command('backup'), 'sotto backup sotto.backup --data /var/lib/sotto'), [
    'data',
  ])
    .description("Copy the server's data into one file. The server may be running.")
    .argument('<file>', 'a new file')
    .action(async (file: string, _flags: unknown, command: Command) => {
      const { accounts, bytes } = await backUp(dataDirOf(command), file);
      console.log(
        `Wrote ${file}: ${plural(accounts, 'account')}, ${formatBytes(bytes)}. It holds the server's private key, so keep it secret.`,
      );
    });

  withSettings(withExamples(program.command('restore'), 'sotto restore sotto.backup --data /var/lib/sotto'), [
    'data',
  ])
    .description('Check a backup, and make a data folder from it. It replaces nothing.')
    .argument('<file>', 'made by `sotto backup`')
    .action(async (file: string, _flags: unknown, command: Command) => {
      const dataDir = dataDirOf(command);
      const { accounts } = await restore(file, dataDir);
      console.log(`Restored ${plural(accounts, 'account')} into ${dataDir}.`);
    });
}
