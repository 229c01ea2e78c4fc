/** The examples that end a command's `--help`. */
import type { Command } from 'commander';

export function withExamples(command: Command, ...examples: readonly string[]): Command {
  const heading = examples.length === 1 ? 'Example:' : 'Examples:';
  return command.addHelpText('after', `\n${[heading, ...examples].join('\n  ')}`);
}
