/** `sotto video`: the library of films, and the servers that hold it. */
import type { Command } from 'commander';
import { addViewerCommands } from './keys/command.ts';
import { addLibraryCommands } from './library/commands.ts';
import { addVideoServeCommand } from './objects/command.ts';

export function addVideoCommand(program: Command): void {
  const video = program
    .command('video')
    .description('Keep and serve a library of films that are watched without anyone knowing which.')
    .addHelpText(
      'after',
      `
Examples:
  sotto video add film.mkv --library films
  sotto video publish --library films`,
    );
  addLibraryCommands(video);
  addVideoServeCommand(video);
  addViewerCommands(video);
}
