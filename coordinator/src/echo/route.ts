/** The route by which a page swaps an invite for the echo contact's reply. It runs the echo while the server listens. */
import { join } from 'node:path';
import { derive, SigningKey } from '@sotto/shared/keys';
import { newVault } from '@sotto/shared/vault';
import { ECHO_PATH } from '@sotto/shared/wire/frames';
import type { FastifyInstance } from 'fastify';
import { localUrl } from '../addresses.ts';
import { FileStore } from '../client/file-store.ts';
import type { Config } from '../config.ts';
import type { Accounts } from '../storage/accounts.ts';
import { EchoSupervisor } from './supervisor.ts';

const MAX_INVITE_CHARACTERS = 4096;

const text = (name: string): object => ({
  type: 'object',
  required: [name],
  properties: { [name]: { type: 'string', maxLength: MAX_INVITE_CHARACTERS } },
});

export interface EchoRouteOptions {
  readonly config: Config;
  readonly serverKey: Uint8Array;
  readonly accounts: Accounts;
}

/** Makes the echo's identity if it has none, so that the server knows its key before it connects. */
async function accountKeyIn(dir: string): Promise<Uint8Array> {
  const store = new FileStore(dir);
  const { vault: kept } = await store.load();
  const vault = kept ?? newVault(Date.now());
  if (!kept) await store.save(vault);
  return new SigningKey(derive(vault.seed, 'account key')).publicKey;
}

export async function echoRoute(
  app: FastifyInstance,
  { config, serverKey, accounts }: EchoRouteOptions,
): Promise<void> {
  const dir = join(config.dataDir, 'echo');
  await accountKeyIn(dir).then(
    (key) => accounts.vouchFor(key),
    (error: unknown) => app.log.warn({ err: error }, "can't read the echo contact's identity"),
  );
  const echo = new EchoSupervisor(app.log);
  app.addHook('onListen', async () => {
    echo.start({
      serverUrl: localUrl(config, app.server),
      serverKey: Buffer.from(serverKey).toString('base64'),
      dir,
    });
  });
  app.addHook('onClose', () => echo.stop());

  app.post<{ Body: { invite: string } }>(
    ECHO_PATH,
    {
      bodyLimit: 2 * MAX_INVITE_CHARACTERS,
      config: { rateLimit: { max: 10, timeWindow: 60_000 } },
      schema: {
        body: text('invite'),
        response: { 200: text('reply'), 400: text('message'), 503: text('message') },
      },
    },
    async (request, reply) => {
      const response = await echo.accept(request.body.invite);
      if (!response)
        return reply.code(503).send({ message: 'Echo is not available now. Try again in a moment.' });
      return 'reply' in response ? response : reply.code(400).send({ message: response.refusal });
    },
  );
}
