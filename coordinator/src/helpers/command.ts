/** `sotto help URL --token T`. Without a URL it prints usage, as any program's `help` does. */
import { readFileSync } from 'node:fs';
import { type HelperView, isFinal, STATUS_WORDS } from '@sotto/shared/helpers/helper';
import { type Limits, OFFER_LIMITS } from '@sotto/shared/helpers/terms';
import { type ProxyToken, readToken } from '@sotto/shared/helpers/token';
import { type Command, InvalidArgumentError } from 'commander';
import { messageOf, OperatorError } from '../errors.ts';
import { startProxy } from './proxy.ts';

const TOKEN_VARIABLE = 'SOTTO_HELPER_TOKEN';
const PROGRESS_MS = 60_000;

interface Flags {
  readonly token?: string;
  readonly tokenFile?: string;
  readonly cpu: number;
  readonly mbit: number;
}

function numberIn(least: number, most: number): (text: string) => number {
  return (text) => {
    const value = Number(text);
    if (!(value >= least && value <= most))
      throw new InvalidArgumentError(`It must be from ${least} to ${most}.`);
    return value;
  };
}

export function addHelpCommand(program: Command): void {
  const [leastKbit, mostKbit] = OFFER_LIMITS.kbitPerSecond;
  program
    .helpCommand(false)
    .command('help')
    .summary("Lend this machine to a server, or show a command's usage.")
    .description(
      "With a server's URL, compute for it in a user's name. With a command's name, show its usage.",
    )
    .argument('[url-or-command...]')
    .option('--token <token>', `from Settings in the app (default: the variable ${TOKEN_VARIABLE})`)
    .option('--token-file <file>', 'read the token from a file, since others can see a command line')
    .option('--cpu <percent>', 'the most of one core to use', numberIn(...OFFER_LIMITS.cpuPercent), 100)
    .option(
      '--mbit <number>',
      'the most Mbit/s in each direction',
      numberIn(leastKbit / 1000, mostKbit / 1000),
      20,
    )
    .addHelpText('after', '\nExample:\n  sotto help https://sotto.example --token-file token.txt --mbit 50')
    .action(async (words: string[], flags: Flags, command: Command) => {
      const [first = ''] = words;
      if (!/^https?:\/\//.test(first) || words.length > 1 || !URL.canParse(first)) {
        if (flags.token !== undefined || flags.tokenFile !== undefined) {
          command.error("error: give the server's URL, such as https://sotto.example");
        }
        const named = words.reduce<Command | undefined>(
          (parent, word) => parent?.commands.find((child) => child.name() === word),
          program,
        );
        if (!named)
          command.error(`error: "${words.join(' ')}" is neither a command nor an http or https URL`);
        named?.help();
      }
      const limits = { cpuPercent: Math.round(flags.cpu), kbitPerSecond: Math.round(1000 * flags.mbit) };
      await help(new URL(first), tokenFrom(flags, command), limits);
    });
}

function tokenFrom({ token, tokenFile }: Flags, command: Command): ProxyToken {
  try {
    if (token !== undefined && tokenFile !== undefined)
      throw new Error("--token and --token-file can't both be given");
    const text =
      token ?? (tokenFile === undefined ? process.env[TOKEN_VARIABLE] : readFileSync(tokenFile, 'utf8'));
    if (!text) throw new Error(`helping needs a token: give --token, --token-file or ${TOKEN_VARIABLE}`);
    return readToken(text);
  } catch (error) {
    return command.error(`error: ${messageOf(error)}`);
  }
}

function progress({ accepted, late, credit, receivedBytes, sentBytes }: HelperView): string {
  const [down, up] = [receivedBytes, sentBytes].map((bytes) => (bytes / 1e6).toFixed(1));
  return `${accepted} results used, ${late} late, ${down} MB down, ${up} MB up. Credit: ${Math.floor(credit / 1000)}.`;
}

/** Runs until a signal, or until the server will have no more of this helper. */
async function help(serverUrl: URL, token: ProxyToken, limits: Limits): Promise<void> {
  let last: HelperView | undefined;
  let cause = '';
  let end: (failure?: string) => void = () => undefined;
  const ended = new Promise<string | undefined>((resolve) => {
    end = resolve;
  });
  const helper = await startProxy({
    serverUrl,
    token,
    ...limits,
    noted: (text) => {
      cause = text;
    },
    changed(view) {
      const words = STATUS_WORDS[view.status];
      if (isFinal(view.status)) end(words);
      else if (view.status !== last?.status)
        console.log(view.status === 'unreachable' && cause ? `${words} (${cause})` : words);
      else if (view.evictions > last.evictions)
        console.log("Results came too late for one table's deadlines. It will try again in a few minutes.");
      [last, cause] = [view, ''];
    },
  });
  const report = (): void => last && console.log(progress(last));
  const timer = setInterval(report, PROGRESS_MS);
  process.once('SIGINT', () => end()).once('SIGTERM', () => end());
  const failure = await ended;
  clearInterval(timer);
  helper.stop();
  if (failure) throw new OperatorError(failure);
  report();
}
