/** The `sotto` command. It exits with 0 on success, 1 on a failure, and 2 when it is called wrongly. */
import { CommanderError } from 'commander';
import { OperatorError } from './errors.ts';
import { buildProgram } from './program.ts';

// A reader such as `head` may leave early.
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code !== 'EPIPE') throw error;
});

try {
  await (await buildProgram(process.argv.slice(2))).parseAsync();
} catch (error) {
  if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? 0 : 2;
  else {
    console.error(error instanceof OperatorError ? `error: ${error.message}` : error);
    process.exitCode = 1;
  }
}
