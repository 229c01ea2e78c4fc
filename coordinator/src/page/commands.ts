/** `sotto client` and `sotto verify`: using a server without trusting it for the page, and checking the page of one. */
import type { AddressInfo } from 'node:net';
import { type Deployment, ORIGIN_PATTERN } from '@sotto/shared/deployment';
import { type Command, InvalidArgumentError } from 'commander';
import { wholeFlag } from '../commands/options.ts';
import { plural } from '../commands/output.ts';
import { OperatorError } from '../errors.ts';
import { explainListening } from '../http.ts';
import { WEB_ROOT } from '../paths.ts';
import { readBundle } from './bundle.ts';
import { buildLocalClient } from './local-client.ts';
import { bindPort, portFor } from './ports.ts';
import { compareWith } from './verify.ts';

const HOST = '127.0.0.1';
const WARNING_INTERVAL_MS = 30_000;

interface ClientFlags {
  readonly server: URL;
  readonly objectServers?: readonly [string, string];
  readonly port?: number;
}

function originFlag(text: string): URL {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (!url || !ORIGIN_PATTERN.test(url.origin) || url.href !== `${url.origin}/`)
    throw new InvalidArgumentError('It must be like https://sotto.example, with no path.');
  return url;
}

/** The page is on loopback, so the browser would not stop a ticket or a mail from going onward in the clear. */
function secureOriginFlag(text: string): URL {
  const url = originFlag(text);
  if (url.protocol === 'http:' && !/^(localhost|127(\.\d+){3}|\[::1\])$/.test(url.hostname))
    throw new InvalidArgumentError('It must start with https://, unless it is this machine.');
  return url;
}

function twoOriginsFlag(text: string): readonly [string, string] {
  const [one, other, ...more] = text.split(',').map((part) => secureOriginFlag(part.trim()).origin);
  if (!one || !other || one === other || more.length > 0)
    throw new InvalidArgumentError('It must be two different origins, with a comma between them.');
  return [one, other];
}

async function runClient({ server, objectServers, port = portFor(server) }: ClientFlags): Promise<void> {
  const { hash } = await readBundle(WEB_ROOT);
  if (port !== 0) bindPort(port, server);
  const deployment: Deployment = objectServers
    ? { objectServers: { origins: objectServers, oneOperator: false } }
    : {};
  let warnedMs = Number.NEGATIVE_INFINITY;
  const app = await buildLocalClient({
    root: WEB_ROOT,
    server,
    deployment,
    unreachable({ message, code }: NodeJS.ErrnoException) {
      if (performance.now() - warnedMs < WARNING_INTERVAL_MS) return;
      warnedMs = performance.now();
      console.error(`Can't reach ${server.origin}: ${message || code}`);
    },
  });
  await app.listen({ host: HOST, port }).catch((error: unknown) => {
    throw new OperatorError(explainListening(error, { host: HOST, port }));
  });
  const films = objectServers
    ? `Films come from ${objectServers.join(' and ')}.`
    : 'Films are off: add --object-servers.';
  console.log(`Your own Sotto is ready at http://localhost:${(app.server.address() as AddressInfo).port}
It uses ${server.origin}, which delivers none of its code. ${films}
Web client: ${hash}`);
  await new Promise((resolve) => process.once('SIGINT', resolve).once('SIGTERM', resolve));
  await app.close();
}

async function verify(server: URL | undefined): Promise<void> {
  const bundle = await readBundle(WEB_ROOT);
  console.log(`Web client: ${bundle.hash}`);
  if (!server) return;
  const differences = await compareWith(server, bundle);
  for (const { path, problem } of differences) console.log(`${path} ${problem}`);
  if (differences.length > 0) {
    throw new OperatorError(
      `${server.origin} does not deliver this build: it runs another version, or has changed the page`,
    );
  }
  console.log(`${server.origin} delivered all ${plural(bundle.files.size, 'file')} unchanged.
It could still give your browser others. \`sotto client\` rules that out.`);
}

export function addPageCommands(program: Command): void {
  program
    .command('client')
    .description("Serve the web client from this machine, for someone else's server.")
    .requiredOption('--server <url>', 'the coordinator', secureOriginFlag)
    .option('--object-servers <origins>', 'the two that you trust not to collude, for films', twoOriginsFlag)
    .option(
      '--port <number>',
      "(default: one that follows from the server's address)",
      wholeFlag([0, 65_535]),
    )
    .addHelpText(
      'after',
      `
Your browser keeps your identity under that port, so go on using the same one.

Examples:
  sotto client --server https://sotto.example
  sotto client --server https://sotto.example --object-servers https://a.example,https://b.example`,
    )
    .action(runClient);
  program
    .command('verify')
    .description('Compare the web client that a server delivers with the one built here.')
    .argument('[url]', 'without it, only the hash of the local build is printed', originFlag)
    .addHelpText(
      'after',
      '\nIt exits with 1 if any file differs.\n\nExample:\n  sotto verify https://sotto.example',
    )
    .action(verify);
}
