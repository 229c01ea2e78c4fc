/** The `sotto` command. It exits with 0 on success, 1 on a failure, and 2 when it is called wrongly. */
import { Command, CommanderError } from 'commander';
import manifest from '../package.json' with { type: 'json' };
import { type Config, DEFAULTS, LOG_LEVELS, readConfig, type Settings } from './config.ts';
import { messageOf, OperatorError } from './errors.ts';
import { addHelpCommand } from './helpers/command.ts';
import { serve } from './serve.ts';

const program = new Command('sotto')
  .description("Calls in a browser tab, through a server that can't learn who talks to whom.")
  .version(manifest.version)
  .showHelpAfterError('(add --help for usage)')
  .exitOverride();

program
  .command('serve')
  .description('Run a server and serve the web client.')
  .option('--port <number>', `port to listen on, or 0 for any free one (default: ${DEFAULTS.port})`)
  .option('--host <address>', 'address to listen on (default: 127.0.0.1, or 0.0.0.0 with --lan)')
  .option('--data <folder>', `where the server's key and accounts are kept (default: ${DEFAULTS.data})`)
  .option('--lan', 'serve the local network, with a self-signed certificate and a QR code')
  .option('--tls-cert <file>', 'certificate chain, in PEM')
  .option('--tls-key <file>', "the certificate's private key, in PEM")
  .option('--udp-port <number>', 'UDP port for voice (default: the same as --port)')
  .option('--public-address <ip>', 'where clients reach that port, behind NAT or a proxy')
  .option('--turn <url>', 'your own TURN server, for clients whose UDP is blocked')
  .option('--turn-secret-file <file>', 'the secret that it shares with Sotto')
  .option('--no-udp', 'carry voice by the WebSocket alone')
  .option('--echo', 'run the echo contact (default: only on loopback)')
  .option('--no-echo', "don't run the echo contact")
  .option('--pir <scheme>', 'matrix, or fastpir: peer-reviewed, but for few users (default: matrix)')
  .option('--profile <name>', 'talk or crowd, for matrix PIR (default: talk)')
  .option('--tick-ms <number>', "override the profile's tick")
  .option('--round-ticks <number>', "override the profile's round")
  .option('--mailbox-bytes <number>', "override the profile's mailbox size")
  .option('--channels <number>', "override the profile's standing queries per client")
  .option(
    '--max-users <number>',
    `most people online at once (default: ${DEFAULTS.maxUsers.matrix}, or ${DEFAULTS.maxUsers.fastpir} with fastpir)`,
  )
  .option(
    '--min-rows <number>',
    `smallest table, and the step by which it grows (default: ${DEFAULTS.minRows})`,
  )
  .option(
    '--max-per-address <number>',
    `most connections from one address, except loopback (default: ${DEFAULTS.maxPerAddress})`,
  )
  .option('--no-helpers', 'lend no work to volunteers')
  .option(
    '--helper-reserve <percent>',
    `share of lent work that there is time to redo (default: ${DEFAULTS.helperReserve})`,
  )
  .option('--message-round-ms <number>', `length of a message round (default: ${DEFAULTS.messageRoundMs})`)
  .option('--workers <number>', 'native worker processes (default: 1)')
  .option('--threads <number>', 'threads in each worker (default: the cores, shared among the workers)')
  .option(
    '--worker-memory-mib <number>',
    "each worker's memory limit (default: half the machine's or container's, shared among the workers)",
  )
  .option('--log-level <level>', `${LOG_LEVELS.join(', ')} (default: warn)`)
  .addHelpText(
    'after',
    `
Examples:
  sotto serve                  try it on this machine
  sotto serve --lan --echo     let a phone on the same network join
  sotto serve --host :: --port 443 --tls-cert chain.pem --tls-key key.pem --data /var/lib/sotto`,
  )
  .action((settings: Settings, command: Command) => serve(configOrUsage(settings, command)));

addHelpCommand(program);

function configOrUsage(settings: Settings, command: Command): Config {
  try {
    return readConfig(settings);
  } catch (error) {
    return command.error(`error: ${messageOf(error)}`);
  }
}

try {
  await program.parseAsync();
} catch (error) {
  if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? 0 : 2;
  else {
    console.error(error instanceof OperatorError ? `error: ${error.message}` : error);
    process.exitCode = 1;
  }
}
