import type { Command } from 'commander';
import { expect, test } from 'vitest';
import { buildProgram } from '../src/program.ts';

const tree = (command: Command): Command[] => [command, ...command.commands.flatMap(tree)];
const wordsOf = (command: Command): string[] =>
  command.parent ? [...wordsOf(command.parent), command.name()] : [];

/** What a call prints, and the code of the error that `cli.ts` turns into 0 or 2. */
async function call(words: string[]) {
  const program = await buildProgram(words);
  const printed = { out: '', err: '' };
  for (const command of tree(program)) {
    command.configureOutput({
      writeOut: (text) => (printed.out += text),
      writeErr: (text) => (printed.err += text),
    });
  }
  const error = await program.parseAsync(words, { from: 'user' }).catch((thrown) => thrown);
  return { ...printed, name: error.name, exitCode: error.exitCode };
}

test.each(
  tree(await buildProgram()).map((command) => [['sotto', ...wordsOf(command)].join(' '), command] as const),
)('%s explains itself with examples, and refuses a wrong call', async (name, command) => {
  const words = wordsOf(command);
  const help = await call([...words, '--help']);
  expect(help).toMatchObject({ name: 'CommanderError', exitCode: 0, err: '' });
  expect(command.description()).not.toBe('');
  const [, examples = ''] = help.out.split(/^Examples?:$/m);
  expect(examples).toContain(`  ${name}`);
  if (command.commands.length === 0) {
    const flags = ['--help', ...command.options.map(({ long }) => long)];
    const own = examples.split('\n').filter((line) => line.includes(name));
    expect(flags).toEqual(expect.arrayContaining(own.join(' ').match(/--[a-z-]+/g) ?? []));
  }

  const wrong = await call([...words, '--no-such-flag']);
  expect(wrong).toMatchObject({ name: 'CommanderError', exitCode: 1, out: '' });
  expect(wrong.err).toMatch(/^error: /);
});
