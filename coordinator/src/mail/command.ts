/** The `sotto mail` commands. */
import type { Command } from 'commander';
import { withExamples } from '../commands/examples.ts';
import { classifyCommand, topicsCommand } from './filter/commands.ts';
import { evaluateCommand, trainCommand } from './models/commands.ts';

export function addMailCommand(program: Command): void {
  const mail = withExamples(
    program.command('mail'),
    'sotto mail train --corpus',
    'sotto mail classify offer.eml',
  ).description('Train and try the models that filter encrypted mail.');
  // Otherwise they would not exit with 2 when they are called wrongly.
  for (const make of [trainCommand, evaluateCommand, classifyCommand, topicsCommand])
    mail.addCommand(make().copyInheritedSettings(mail));
}
