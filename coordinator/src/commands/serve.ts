/** `sotto serve`. The server itself is loaded only once its settings have passed. */
import type { Command } from 'commander';
import { configOf, withSettings } from './options.ts';

export function addServeCommand(program: Command): void {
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
    .action(async (_flags: unknown, command: Command) => {
      const config = configOf(command);
      await (await import('../serve.ts')).serve(config);
    });
}
