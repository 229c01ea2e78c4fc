/** The data channel between a real client transport and a real coordinator transport, and the operator's settings. */
import { createHmac } from 'node:crypto';
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { withDatagrams } from '@sotto/shared/datagrams/dual-host';
import { Assembler, split } from '@sotto/shared/datagrams/pieces';
import { descriptionOf, endpointOf, writeOffer } from '@sotto/shared/datagrams/signals';
import { UPLOAD_CODE, WELCOME_CODE } from '@sotto/shared/wire/codec';
import rtc from 'node-datachannel';
import { expect, onTestFinished, test, vi } from 'vitest';
import { readConfig } from '../src/config.ts';
import { acceptDual } from '../src/datagrams/dual-transport.ts';
import { Gateway } from '../src/datagrams/gateway.ts';

const END = { ufrag: 'abcd', password: 'p'.repeat(22), fingerprint: new Uint8Array(32).fill(1) };

/** Both ends, joined by a socket and a channel that deliver at once. `udp` says which ways datagrams pass. */
function joined() {
  const link = { udp: { up: true, down: true }, violations: [], uploads: 0, answers: 0, bySocket: 0 };
  let [transport, client, channel] = [];
  const server = acceptDual({
    socket: {
      queuedBytes: 0,
      send(bytes, delivery) {
        if (delivery === 'lossy') link.bySocket++;
        client.frame(bytes);
      },
    },
    accept(dual) {
      transport = dual;
      return {
        frame: () => link.uploads++,
        overhead: () => undefined,
        violation: (why) => link.violations.push(why),
      };
    },
    openChannel(_offer, receive) {
      link.datagram = receive;
      const send = (datagram) => link.udp.down && channel.datagram(datagram);
      return { accept: { ...END, address: '::1', port: 9 }, open: true, queuedBytes: 0, send };
    },
  });
  const host = {
    connect(listener) {
      client = listener;
      const send = (bytes, delivery) => {
        if (delivery === 'lossy') link.bySocket++;
        server.frame(bytes);
      };
      return { send };
    },
  };
  const sender = withDatagrams(host, (listener) => {
    channel = listener;
    return {
      open: true,
      accept: () => undefined,
      send: (datagram) => link.udp.up && link.datagram(datagram),
    };
  }).connect({ frame: (bytes) => bytes.length > 1 && link.answers++ });

  link.server = server;
  link.open = () => {
    transport.send(Uint8Array.of(WELCOME_CODE), 'reliable');
    channel.offer(END);
  };
  /** Ten ticks to settle, and then what ten more bring. */
  link.run = () => {
    for (let tick = 0; tick < 20; tick++) {
      if (tick === 10) Object.assign(link, { uploads: 0, answers: 0, bySocket: 0 });
      sender.send(new Uint8Array(263).fill(UPLOAD_CODE), 'lossy');
      transport.send(new Uint8Array(5666).fill(0x86), 'lossy');
    }
    return link;
  };
  return link;
}

test.each([
  { up: false, down: false },
  { up: true, down: false },
  { up: false, down: true },
])('when UDP turns to %o the WebSocket takes over, and hands back when it returns', (udp) => {
  const link = joined();
  link.open();
  expect(link.run()).toMatchObject({ uploads: 10, answers: 10, bySocket: 0 });
  link.udp = udp;
  expect(link.run()).toMatchObject({ answers: 10, bySocket: 20 });
  link.udp = { up: true, down: true };
  expect(link.run()).toMatchObject({ uploads: 10, answers: 10, bySocket: 0, violations: [] });
});

test('an early or second offer, a bad datagram, and a datagram that is not an upload are each a violation', () => {
  const link = joined();
  link.server.frame(writeOffer(END));
  link.open();
  link.server.frame(writeOffer(END));
  link.datagram(Uint8Array.of(1, 2));
  link.datagram(split(0, Uint8Array.of(3, 0))[0]);
  expect(link.violations).toEqual([
    'expected one offer, after the welcome',
    'expected one offer, after the welcome',
    expect.stringMatching(/expected at least/),
    'only uploads may come as datagrams',
  ]);
});

test("the server's reply has the operator's address, its port, and TURN credentials that expire", async () => {
  const dir = mkdtempSync(join(tmpdir(), 'sotto-'));
  onTestFinished(() => rmSync(dir, { recursive: true }));
  writeFileSync(join(dir, 'secret'), 'shared secret\n');
  const settings = {
    udpPort: 0,
    publicAddress: '127.0.0.2',
    turn: 'turn:localhost:3478',
    turnSecretFile: join(dir, 'secret'),
  };
  const gateway = await Gateway.open(readConfig(settings).udp, '127.0.0.1');
  const channel = gateway.answer(END, '::ffff:127.0.0.1', () => undefined);
  channel.close();
  gateway.close();

  const { address, port, relay } = channel.accept;
  expect([address, port, relay.url]).toEqual(['127.0.0.2', gateway.port, settings.turn]);
  expect(Number(relay.username)).toBeGreaterThan(Date.now() / 1000);
  expect(relay.credential).toBe(createHmac('sha1', 'shared secret').update(relay.username).digest('base64'));
});

test('a UDP port that is taken is named', async () => {
  const taken = createSocket('udp4');
  onTestFinished(() => taken.close());
  await once(taken.bind(0, '127.0.0.1'), 'listening');
  const { port } = taken.address();
  await expect(Gateway.open({ port }, '127.0.0.1')).rejects.toThrow(`can't use UDP port ${port}`);
});

test.each([
  [{ publicAddress: 'example' }, /--public-address must be an IP address/],
  [{ turn: 'stun:localhost' }, /--turn must be like/],
  [{ turn: 'turn:localhost' }, /must be given together/],
  [{ turn: 'turn:localhost', turnSecretFile: '/' }, /can't read --turn-secret-file/],
  [{ udp: false, udpPort: 9 }, /--no-udp can't be given with/],
])('%o is refused', (settings, message) => {
  expect(() => readConfig(settings)).toThrow(message);
});

test("a channel of the client's own making counts as a bad datagram", async () => {
  const gateway = await Gateway.open({ port: 0 }, '127.0.0.1');
  const peer = new rtc.PeerConnection('', { iceServers: [], bindAddress: '127.0.0.1' });
  const extra = peer.createDataChannel('extra');
  const received = [];
  const channel = gateway.answer(endpointOf(peer.localDescription().sdp), '127.0.0.1', (bytes) =>
    received.push(bytes),
  );
  onTestFinished(() => {
    for (const each of [extra, peer, channel, gateway]) each.close();
  });
  peer.setRemoteDescription(descriptionOf(channel.accept), 'answer');
  await vi.waitUntil(() => received.length > 0, { timeout: 30_000 });
  expect(() => new Assembler(100).take(received[0])).toThrow(/expected at least/);
});
