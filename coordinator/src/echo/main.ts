/** The echo contact's process. It has one of its own so that its queries stay off the coordinator's event loop. */
import { Refusal } from '@sotto/shared/errors';
import { MESSAGES_PATH } from '@sotto/shared/messages/frames';
import { newVault } from '@sotto/shared/vault';
import { loadPir } from '@sotto/wasm';
import { FileStore } from '../client/file-store.ts';
import { nodeHost } from '../client/node-host.ts';
import { messageOf } from '../errors.ts';
import { Echo } from './echo.ts';
import type { EchoRequest, EchoResponse, EchoSettings } from './messages.ts';

async function start(settings: EchoSettings): Promise<Echo> {
  const store = new FileStore(settings.dir);
  const { vault = newVault(Date.now()), reservedUntilMs } = await store.load();
  // The certificate is for the server's public name, not this address. The server proves its key instead.
  const tls = { rejectUnauthorized: false };
  return new Echo({
    host: nodeHost(settings.serverUrl, tls),
    messageHost: nodeHost(settings.serverUrl, tls, MESSAGES_PATH),
    records: await store.records(),
    vault: { ...vault, name: 'Echo', serverKey: Buffer.from(settings.serverKey, 'base64') },
    reservedUntilMs,
    pir: await loadPir(),
    store,
    failed: (error) => console.error(`The echo contact could not save: ${messageOf(error)}`),
  });
}

async function respond({ id, invite }: EchoRequest): Promise<EchoResponse> {
  try {
    return { id, reply: await (await echo).accept(invite) };
  } catch (error) {
    return { id, refusal: error instanceof Refusal ? error.message : 'Echo could not save the contact.' };
  }
}

const echo = start(JSON.parse(process.argv[2] ?? '{}') as EchoSettings);
process.on(
  'message',
  (request: EchoRequest) => void respond(request).then((response) => process.send?.(response)),
);
process.on('disconnect', () => process.exit());
// Ctrl-C reaches the whole process group. The coordinator decides when this process ends.
process.on('SIGINT', () => undefined);
await echo;
