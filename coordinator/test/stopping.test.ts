/** The built server's exit, once the data channels that it has had are freed. */
import { once } from 'node:events';
import { writeOffer } from '@sotto/shared/datagrams/signals';
import { expect, onTestFinished, test, vi } from 'vitest';
import { runServer } from './command.ts';
import { Client } from './connections/client.ts';

const COLLECT = "process.on('SIGUSR2',()=>{gc();setImmediate(()=>console.log('collected'))})";

test('a server that has had data channels exits with 0', async () => {
  vi.stubEnv('NODE_OPTIONS', `--expose-gc --import data:text/javascript,${encodeURIComponent(COLLECT)}`);
  // glibc then spoils what is freed, so that any use of it shows.
  vi.stubEnv('MALLOC_PERTURB_', '165');
  onTestFinished(() => void vi.unstubAllEnvs());
  const { child, ended, url } = await runServer('--threads', '1');
  for (let clients = 0; clients < 12; clients++) {
    const { socket, closed } = await Client.join({ url });
    socket.send(writeOffer({ ufrag: 'user', password: 'p'.repeat(22), fingerprint: new Uint8Array(32) }));
    // The pong follows the reply to the offer.
    socket.ping();
    await once(socket, 'pong');
    socket.close();
    await closed;
  }
  for (let times = 0; times < 3; times++) {
    child.kill('SIGUSR2');
    await once(child.stdout, 'data');
  }
  child.kill('SIGTERM');
  expect(await ended).toMatchObject({ code: 0 });
});
