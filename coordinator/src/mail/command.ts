/** The `sotto mail` commands. */
import type { Command } from 'commander';
import { classifyCommand, topicsCommand } from './filter/commands.ts';
import { evaluateCommand, trainCommand } from './models/commands.ts';

export function addMailCommand(program: Command): void {
  const mail = program.command('mail').description('Train and try the models that filter encrypted mail.');
  // Otherwise they would not exit with 2 when they are called wrongly.
  for (const make of [trainCommand, evaluateCommand, classifyCommand, topicsCommand])
    mail.addCommand(make().copyInheritedSettings(mail));
}
