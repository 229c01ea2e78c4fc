/** `sotto serve`: listens, tells the operator where, and stops cleanly on a signal. */
import { EventEmitter, once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { speechFormat } from '@sotto/shared/calls/mailbox';
import encodeQr from 'qr';
import { isLoopback, lanUrls, localUrl } from './addresses.ts';
import { buildCoordinator, type Coordinator } from './app.ts';
import { Outdated } from './cluster/index.ts';
import type { Config } from './config.ts';
import { releaseWebRtc } from './datagrams/gateway.ts';
import { OperatorError } from './errors.ts';
import { tuneHeap } from './heap.ts';
import { explainListening } from './http.ts';
import { prepareSamples, videoBanner } from './video/demo.ts';

const STOP_TIMEOUT_MS = 20_000;

export interface RunningServer extends Coordinator {
  readonly url: string;
}

/** Resolves once the workers answer. */
export async function startServer(config: Config): Promise<RunningServer> {
  const coordinator = await buildCoordinator(config);
  const { app, pool } = coordinator;
  try {
    await app.listen({ host: config.host, port: config.port });
    await pool.whenReady();
  } catch (error) {
    await app.close();
    throw new OperatorError(explainListening(error, config));
  }
  return { ...coordinator, url: localUrl(config, app.server) };
}

/** `announce` is called once the server is ready, and gives the lines to print. */
export async function serve(
  config: Config,
  announce = (server: RunningServer): string[] => banner(config, server),
): Promise<void> {
  tuneHeap();
  try {
    await prepareSamples(config);
    // While it starts, a signal ends the process at once, since there is nobody to tell.
    let server = await startServer(config);
    const running = run(server, config);
    console.log(announce(server).join('\n'));
    for (let outcome = await running; outcome === 'outdated'; outcome = await run(server, config)) {
      server = await startServer(config);
    }
  } finally {
    releaseWebRtc();
  }
}

/** Resolves once the server has closed. One signal drains and then stops it, and another cuts the draining short. */
async function run(server: RunningServer, { drainMs }: Config): Promise<'stopped' | 'outdated'> {
  const signals = new EventEmitter();
  const nextSignal = (): Promise<undefined> => once(signals, 'stop').then(() => undefined);
  let signalled = false;
  const relay = (): void => {
    signalled = true;
    signals.emit('stop');
  };
  process.on('SIGINT', relay).on('SIGTERM', relay);

  const failure = await Promise.race([nextSignal(), server.cluster.failed]);
  if (!failure) await drain(server, drainMs, nextSignal());
  await stop(server);
  if (signalled) return 'stopped';
  if (!(failure instanceof Outdated)) throw failure;
  server.app.log.warn(failure.message);
  process.off('SIGINT', relay).off('SIGTERM', relay);
  return 'outdated';
}

async function drain(server: RunningServer, drainMs: number, cutShort: Promise<unknown>): Promise<void> {
  server.drain();
  server.app.log.info({ drainMs }, 'stopping');
  await Promise.race([cutShort, sleep(drainMs, undefined, { ref: false })]);
}

async function stop({ app }: RunningServer): Promise<void> {
  const deadline = setTimeout(() => {
    app.log.error(`could not stop within ${STOP_TIMEOUT_MS / 1000} s`);
    process.exit(1);
  }, STOP_TIMEOUT_MS);
  await app.close().finally(() => clearTimeout(deadline));
}

function banner(config: Config, { app, url, metricsPort, smtpPort }: RunningServer): string[] {
  const lines = [`Sotto is ready at ${url}`];
  if (config.lan) {
    const urls = lanUrls(config, app.server);
    if (urls[0]) lines.push(`On this network: ${urls.join('  ')}`, encodeQr(urls[0], 'term'));
    else lines.push('This machine has no address on a network, so no other device can join.');
  }
  if (config.metrics) lines.push(`Metrics are at /metrics on port ${metricsPort} of ${config.metrics.host}.`);
  if (config.mail.smtp) {
    lines.push(`Mail for ${config.mail.domain} is received on port ${smtpPort} of ${config.mail.smtp.host}.`);
    if (config.relay && config.registration === 'open')
      lines.push('Anyone can make an account, and so send mail through your relay. See --registration.');
  }
  if (config.registration === 'code')
    lines.push('New people need a code. Make one with `sotto codes create`.');
  lines.push(...videoBanner(config));
  if (config.tls.kind === 'self-signed') {
    lines.push('The certificate is self-signed, so each browser warns once. Choose to go on.');
  }
  if (config.tls.kind === 'none' && !isLoopback(config.host) && config.trustedProxies.length === 0) {
    lines.push('Other devices need HTTPS: use --lan, --tls-cert and --tls-key, or a proxy in front.');
  }
  if (!speechFormat(config.profile)) {
    lines.push('These mailboxes are too small for speech, so browsers will refuse this plan.');
  }
  return lines;
}
