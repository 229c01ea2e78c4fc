/** The tree of `sotto`'s commands. A wrong call throws a `CommanderError`, and never ends the process. */
import { Command } from 'commander';
import manifest from '../package.json' with { type: 'json' };
import { withExamples } from './commands/examples.ts';

type Loader = () => Promise<(program: Command) => void>;

/** Loading them all takes a second and 100 MB, so a call loads only the one that it names. */
const COMMANDS: readonly (readonly [names: readonly string[], load: Loader])[] = [
  [['serve'], async () => (await import('./commands/serve.ts')).addServeCommand],
  [['demo'], async () => (await import('./demo/command.ts')).addDemoCommand],
  [['accounts'], async () => (await import('./commands/accounts.ts')).addAccountsCommand],
  [['codes'], async () => (await import('./commands/codes.ts')).addCodesCommand],
  [['contacts'], async () => (await import('./commands/contacts.ts')).addContactsCommand],
  [['directory'], async () => (await import('./discovery/verification/command.ts')).addDirectoryCommand],
  [['backup', 'restore'], async () => (await import('./commands/backup.ts')).addBackupCommands],
  [['mail'], async () => (await import('./mail/command.ts')).addMailCommand],
  [['plan'], async () => (await import('./commands/plan.ts')).addPlanCommand],
  [['client', 'verify'], async () => (await import('./page/commands.ts')).addPageCommands],
  [['help'], async () => (await import('./helpers/command.ts')).addHelpCommand],
  [['video'], async () => (await import('./video/command.ts')).addVideoCommand],
];

/** With as much of the tree as a call with these words needs, or else all of it. */
export async function buildProgram(words: readonly string[] = []): Promise<Command> {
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

  // `sotto help COMMAND` shows another's usage, and so needs them all.
  const [first = '', second = ''] = words;
  const isAlone = first !== 'help' || second.includes('://');
  const named = COMMANDS.filter(([names]) => isAlone && names.includes(first));
  for (const [, load] of named.length > 0 ? named : COMMANDS) (await load())(program);
  return program;
}
