/** Calls, as a plugin: the switchboard, its clock and its socket. */
import { tickTimeMs } from '@sotto/shared/plan';
import { SOCKET_PATH } from '@sotto/shared/wire/frames';
import type { FastifyInstance } from 'fastify';
import { startClock } from '../clock.ts';
import { Hub } from '../connections/hub.ts';
import { websocketRoute } from '../connections/websocket.ts';
import { acceptDual } from '../datagrams/dual-transport.ts';
import type { Gateway } from '../datagrams/gateway.ts';
import type { Lending } from '../helpers/index.ts';
import type { Services } from '../services.ts';
import { maxFrameBytes } from './inbox.ts';
import { Switchboard, WAITING } from './switchboard.ts';

export interface CallsOptions {
  readonly services: Services;
  readonly lending: Lending;
  readonly gateway: Gateway | undefined;
}

export async function callsPlugin(
  app: FastifyInstance,
  { services, lending, gateway }: CallsOptions,
): Promise<void> {
  const { profile, minRows, maxRows, maxPerAddress, echo } = services.config;
  const { admission, cluster, now } = services;
  const claimPriority = (accountKey: Uint8Array): boolean => lending.claimPriority(accountKey);
  const switchboard = new Switchboard({
    profile,
    minRows,
    maxRows,
    echo,
    table: lending.table('voice', profile.scheme, profile.mailboxBytes, profile.tickMs),
    rows: cluster.rows,
    now,
    claimPriority,
    measured(cost) {
      admission.measured(cost);
      app.log.debug(cost, 'tick');
    },
  });
  const service = cluster.share('calls', switchboard);
  const hub = new Hub({ ...services, service, line: { claimPriority, notice: WAITING } });
  const close = async (tick: number): Promise<void> => {
    await hub.tick(tick);
    admission.finished(now() - tickTimeMs(profile, tick), switchboard.queryRows);
  };
  const stopClock = startClock(profile.tickMs, (tick) => void close(tick).catch(services.crashed));
  app.addHook('onClose', async () => stopClock());

  await app.register(websocketRoute, {
    path: SOCKET_PATH,
    maxFrameBytes: maxFrameBytes(profile, maxRows),
    maxPerAddress,
    accept: (socket, localAddress) =>
      acceptDual({
        socket,
        accept: (dual) => hub.accept(dual),
        openChannel: gateway && ((offer, receive) => gateway.answer(offer, localAddress, receive)),
        quota: admission.channels,
        failed: (error) => app.log.warn({ err: error }, 'a data channel failed'),
      }),
    shutDown: () => hub.shutDown(),
  });
}
