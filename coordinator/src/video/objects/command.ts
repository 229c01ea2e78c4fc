/** `sotto video serve`: runs an object server until a signal. */
import { once } from 'node:events';
import type { AddressInfo } from 'node:net';
import { type Command, Option } from 'commander';
import { orUsage, wholeFlag, withSettings } from '../../commands/options.ts';
import { gather } from '../../commands/sources.ts';
import { type Config, readConfig } from '../../config.ts';
import { OperatorError } from '../../errors.ts';
import { explainListening } from '../../http.ts';
import type { SettingName } from '../../settings.ts';
import { type ObjectServer, type ObjectServerOptions, startObjectServer } from './server.ts';

const SETTINGS: readonly SettingName[] = [
  'library',
  'port',
  'host',
  'tlsCert',
  'tlsKey',
  'trustedProxies',
  'maxPerAddress',
  'threads',
  'logLevel',
  'metricsPort',
  'metricsHost',
];

interface Flags {
  readonly replyMemoryMib?: number;
  /** A coordinator started it, and waits on the IPC channel for its port. */
  readonly supervised?: true;
}

export function addVideoServeCommand(video: Command): void {
  withSettings(video.command('serve'), SETTINGS)
    .description('Run an object server. Two parties that do not collude must each run one.')
    .option(
      '--reply-memory-mib <number>',
      "memory for replies that are not yet sent (default: a quarter of the machine's)",
      wholeFlag([4, 2 ** 24]),
    )
    .addOption(new Option('--supervised').hideHelp())
    .addHelpText(
      'after',
      `
It needs only the library's objects folder, which holds no keys. New generations are served as they appear.

Examples:
  sotto video serve --library films --port 8081
  sotto video serve --library /srv/objects --host :: --port 443 --tls-cert chain.pem --tls-key key.pem`,
    )
    .action(({ replyMemoryMib, supervised }: Flags, command: Command) => {
      const { config, library } = orUsage(command, () => settingsOf(command));
      return (supervised ? serveForParent : serve)(config, { library, replyMemoryMib });
    });
}

/** A file or an environment may be shared with a coordinator, whose other settings mean nothing here. */
function settingsOf(command: Command): { config: Config; library: string } {
  const { settings, labels } = gather(command.opts(), process.env);
  const own = Object.entries(settings).filter(([name]) => SETTINGS.includes(name as SettingName));
  const config = readConfig(Object.fromEntries(own), labels);
  if (!config.video) throw new OperatorError('name the library with --library');
  return { config, library: config.video.library };
}

async function start(config: Config, options: ObjectServerOptions): Promise<ObjectServer> {
  return startObjectServer(config, options).catch((error: unknown) => {
    throw new OperatorError(explainListening(error, config), { cause: error });
  });
}

async function serve(config: Config, options: ObjectServerOptions): Promise<void> {
  const { app, url, generation } = await start(config, options);
  const stopped = Promise.race([once(process, 'SIGINT'), once(process, 'SIGTERM')]);
  console.log(`The object server is ready at ${url}`);
  if (!generation) console.log(`Nothing is published in ${options.library} yet.`);
  await stopped;
  await app.close();
}

async function serveForParent(config: Config, options: ObjectServerOptions): Promise<void> {
  // Ctrl-C reaches the whole process group. The coordinator decides when this process ends.
  process.on('SIGINT', () => undefined).on('disconnect', () => process.exit());
  process.channel?.unref();
  const { app } = await start(config, options).catch((error: Error) => {
    if ((error.cause as NodeJS.ErrnoException).code !== 'EADDRINUSE') throw error;
    return start({ ...config, port: 0 }, options);
  });
  if (!process.connected) return app.close();
  process.send?.((app.server.address() as AddressInfo).port);
}
