/** What a real data channel puts on the wire once its acknowledgements stop. */
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { split } from '@sotto/shared/datagrams/pieces';
import { CHANNEL_ID, descriptionOf, endpointOf } from '@sotto/shared/datagrams/signals';
import rtc from 'node-datachannel';
import { expect, onTestFinished, test } from 'vitest';
import { Gateway } from '../src/datagrams/gateway.ts';

const HOST = '127.0.0.1';
/** The least MTU of IPv6, less its header and UDP's. */
const MAX_PAYLOAD_BYTES = 1232;

test('answers leave at once in small packets, until a fixed window is full', async () => {
  const gateway = await Gateway.open({ port: 0 }, HOST);
  const proxy = createSocket('udp4');
  await once(proxy.bind(0, HOST), 'listening');
  const sizes = [];
  let clientPort = 0;
  let cut = false;
  proxy.on('message', (bytes, { port }) => {
    if (port !== gateway.port) clientPort = port;
    else if (cut) sizes.push(bytes.length);
    if (!cut) proxy.send(bytes, port === gateway.port ? clientPort : gateway.port, HOST);
  });

  const client = new rtc.PeerConnection('server', { iceServers: [], bindAddress: HOST });
  const options = { negotiated: true, id: CHANNEL_ID, unordered: true, maxRetransmits: 0 };
  const clientChannel = client.createDataChannel('voice', options);
  const channel = gateway.answer(endpointOf(client.localDescription().sdp), HOST, () => undefined);
  onTestFinished(() => {
    for (const end of [clientChannel, client, channel, gateway, proxy]) end.close();
  });
  client.setRemoteDescription(descriptionOf({ ...channel.accept, port: proxy.address().port }), 'answer');
  await expect.poll(() => channel.open && clientChannel.isOpen(), { timeout: 4000 }).toBe(true);

  cut = true;
  for (let frame = 0; frame < 10 && channel.queuedBytes === 0; frame++) {
    for (const datagram of split(frame, new Uint8Array(5666))) channel.send(datagram);
    await sleep(1);
  }
  expect(channel.queuedBytes).toBeGreaterThan(0);
  await expect.poll(() => sizes.filter((size) => size > 1000).length).toBeGreaterThanOrEqual(6 * 7);
  expect(Math.max(...sizes)).toBeLessThanOrEqual(MAX_PAYLOAD_BYTES);
});
