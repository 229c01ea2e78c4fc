/** `sotto serve`: listens, tells the operator where, and stops cleanly on a signal. */
import { speechFormat } from '@sotto/shared/calls/mailbox';
import encodeQr from 'qr';
import { lanUrls, localUrl } from './addresses.ts';
import { buildCoordinator, type Coordinator } from './app.ts';
import { type Config, isLoopback } from './config.ts';
import { releaseWebRtc } from './datagrams/gateway.ts';
import { messageOf, OperatorError } from './errors.ts';

export interface RunningServer extends Coordinator {
  readonly url: string;
}

/** Resolves once the workers answer. */
export async function startServer(config: Config): Promise<RunningServer> {
  const { app, pool } = await buildCoordinator(config);
  try {
    await app.listen({ host: config.host, port: config.port });
    await pool.whenReady();
  } catch (error) {
    await app.close();
    throw new OperatorError(explain(error, config));
  }
  return { app, pool, url: localUrl(config, app.server) };
}

function explain(error: unknown, { host, port }: Config): string {
  switch ((error as NodeJS.ErrnoException).code) {
    case 'EADDRINUSE':
      return `port ${port} is in use. Stop what uses it, or choose another with --port`;
    case 'EACCES':
      return `this user may not listen on port ${port}. Choose one above 1023 with --port`;
    case 'EADDRNOTAVAIL':
    case 'ENOTFOUND':
    case 'EAI_AGAIN':
      return `--host ${host} is not an address of this machine`;
    default:
      return messageOf(error);
  }
}

export async function serve(config: Config): Promise<void> {
  const server = await startServer(config);
  const stopped = new Promise((resolve) => process.on('SIGINT', resolve).on('SIGTERM', resolve));
  console.log(banner(config, server).join('\n'));
  await stopped;
  await server.app.close();
  releaseWebRtc();
}

function banner(config: Config, { app, url }: RunningServer): string[] {
  const lines = [`Sotto is ready at ${url}`];
  if (config.lan) {
    const urls = lanUrls(config, app.server);
    if (urls[0]) lines.push(`On this network: ${urls.join('  ')}`, encodeQr(urls[0], 'term'));
    else lines.push('This machine has no address on a network, so no other device can join.');
  }
  if (config.tls.kind === 'self-signed') {
    lines.push('The certificate is self-signed, so each browser warns once. Choose to go on.');
  }
  if (config.tls.kind === 'none' && !isLoopback(config.host)) {
    lines.push('Other devices need HTTPS: use --lan, --tls-cert and --tls-key, or a proxy in front.');
  }
  if (!speechFormat(config.profile)) {
    lines.push('These mailboxes are too small for speech, so browsers will refuse this plan.');
  }
  return lines;
}
