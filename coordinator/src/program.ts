/** The tree of `sotto`'s commands. A wrong call throws a `CommanderError`, and never ends the process. */
import { Command } from 'commander';
import manifest from '../package.json' with { type: 'json' };
import { addAccountsCommand } from './commands/accounts.ts';
import { addBackupCommands } from './commands/backup.ts';
import { addCodesCommand } from './commands/codes.ts';
import { addContactsCommand } from './commands/contacts.ts';
import { withExamples } from './commands/examples.ts';
import { configOf, withSettings } from './commands/options.ts';
import { addPlanCommand } from './commands/plan.ts';
import { addDemoCommand } from './demo/command.ts';
import { addDirectoryCommand } from './discovery/verification/command.ts';
import { addHelpCommand } from './helpers/command.ts';
import { addMailCommand } from './mail/command.ts';
import { addPageCommands } from './page/commands.ts';
import { serve } from './serve.ts';
import { addVideoCommand } from './video/command.ts';

export function buildProgram(): Command {
  const program = new Command('sotto')
    .description(
      'Calls, messages, films and mail in a browser tab, kept private from the server that carries them.',
    )
    .version(manifest.version)
    .showHelpAfterError('(add --help for usage)')
    .exitOverride();
  withExamples(
    program,
    'sotto demo           try everything, alone',
    'sotto serve          run a server on this machine',
    'sotto serve --help   what a command takes, with examples of its own',
  ).addHelpText(
    'after',
    '\nEvery command exits with 0 on success, 1 on a failure, and 2 when it is called wrongly.',
  );

  withSettings(program.command('serve'))
    .description('Run a server and serve the web client.')
    .addHelpText(
      'after',
      `
Each setting is also a variable, such as SOTTO_TLS_CERT, and a key in the file, such as tls-cert.
A flag overrides a variable, which overrides the file. Lists are separated by commas.

Examples:
  sotto serve                  try it on this machine
  sotto serve --lan --echo     let a phone on the same network join
  sotto serve --config /etc/sotto/sotto.toml
  sotto serve --host :: --port 443 --tls-cert chain.pem --tls-key key.pem --data /var/lib/sotto`,
    )
    .action((_flags: unknown, command: Command) => serve(configOf(command)));

  addDemoCommand(program);
  addAccountsCommand(program);
  addCodesCommand(program);
  addContactsCommand(program);
  addDirectoryCommand(program);
  addBackupCommands(program);
  addMailCommand(program);
  addPlanCommand(program);
  addPageCommands(program);
  addHelpCommand(program);
  addVideoCommand(program);
  return program;
}
