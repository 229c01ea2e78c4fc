/** A client of a later version is told so on the sockets that have versions of their own. */
import { once } from 'node:events';
import { DISCOVERY_PATH } from '@sotto/shared/discovery/frames';
import { HELPER_PATH } from '@sotto/shared/helpers/frames';
import { CLOSE } from '@sotto/shared/wire/frames';
import { expect, test } from 'vitest';
import { Client, newAccount } from './connections/client.ts';
import { testServer } from './support.ts';

test('the helpers’ and discovery’s sockets name both versions, whatever follows the version', async () => {
  const server = await testServer({ udp: false });
  for (const [path, opening, reason] of [
    [HELPER_PATH, '010002ff', 'expected helper version 1, got 2'],
    [DISCOVERY_PATH, '00000004410002ff', 'this server speaks discovery version 1, not 2'],
  ]) {
    const { socket, closed } = new Client(server, newAccount(), path);
    await once(socket, 'message');
    socket.send(Buffer.from(opening, 'hex'));
    expect(await closed).toEqual({ code: CLOSE.version, reason });
  }
});
