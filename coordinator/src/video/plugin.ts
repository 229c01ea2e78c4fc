/** Films, as the coordinator sees them: the key server, and the two object servers that the page is told of. */
import { existsSync } from 'node:fs';
import { dayOf } from '@sotto/shared/contacts/chain';
import { ORIGIN_PATTERN } from '@sotto/shared/deployment';
import type { FastifyInstance } from 'fastify';
import { OperatorError } from '../errors.ts';
import type { Services } from '../services.ts';
import type { DeploymentOf } from '../web.ts';
import { keyRoutes } from './keys/routes.ts';
import { LocalObjectServer } from './local-servers.ts';

export interface Video {
  readonly deploymentOf: DeploymentOf;
  routes(app: FastifyInstance): Promise<void>;
}

/** `onStop` takes what must be done when the coordinator closes, or fails to start. */
export async function startVideo(services: Services, onStop: (step: () => unknown) => void): Promise<Video> {
  const { config, accounts, viewers, log } = services;
  accounts.onRemoved((key) => {
    viewers
      .forget(key, dayOf(services.now()))
      .catch((error) => log.warn({ err: error }, "can't forget a viewer"));
  });
  const { video } = config;
  if (!video) return { deploymentOf: () => ({}), routes: async () => {} };
  if (!existsSync(video.library)) {
    throw new OperatorError(`there is no library in ${video.library}. Make one with \`sotto video add\``);
  }

  const routes = (app: FastifyInstance): Promise<void> => keyRoutes(app, { services, video });
  const { objectServers } = video;
  if (objectServers !== 'local') return { deploymentOf: () => ({ objectServers }), routes };

  const local = (index: number): LocalObjectServer =>
    new LocalObjectServer(index, video.library, config, log);
  const [first, second] = [local(0), local(1)];
  onStop(() => Promise.all([first.stop(), second.stop()]));
  await Promise.all([first.start(), second.start()]);
  const scheme = config.tls.kind === 'none' ? 'http' : 'https';
  // Each device reaches them by the name under which it reached the page.
  const deploymentOf: DeploymentOf = (host = '') => {
    const name = `${scheme}://${host.toLowerCase().replace(/:\d+$/, '')}`;
    const origins = [`${name}:${first.port}`, `${name}:${second.port}`] as const;
    return ORIGIN_PATTERN.test(origins[0]) ? { objectServers: { origins, oneOperator: true } } : {};
  };
  return { deploymentOf, routes };
}
