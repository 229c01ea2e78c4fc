/** The server's own way to cut frames, and its rationing of data channels. */
import { withDatagrams } from '@sotto/shared/datagrams/dual-host';
import { split } from '@sotto/shared/datagrams/pieces';
import { UPLOAD_CODE, WELCOME_CODE } from '@sotto/shared/wire/codec';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { ChannelQuota } from '../../src/capacity/channel-quota.ts';
import { acceptDual } from '../../src/datagrams/dual-transport.ts';
import { Splitter } from '../../src/datagrams/splitter.ts';

const END = { ufrag: 'abcd', password: 'p'.repeat(22), fingerprint: new Uint8Array(32).fill(1) };

test('a splitter that is used again and again gives the datagrams that `split` does', () => {
  const splitter = new Splitter();
  const hex = (datagrams) => datagrams.map((datagram) => Buffer.from(datagram).toString('hex'));
  const frames = fc.uint8Array({ minLength: 1, maxLength: 12_000, size: 'max' });
  fc.assert(
    fc.property(fc.nat(), frames, (id, frame) => {
      for (const each of [frame, frame.toReversed()])
        expect(hex(splitter.split(id, each))).toEqual(hex(split(id, each)));
    }),
  );
});

/** A client and the server's transport for it, joined by a socket and a channel that deliver at once. */
function joined(quota) {
  const link = { open: false, uploads: new Set(), answers: new Set(), datagrams: 0 };
  let [transport, client, clientChannel, toServer] = [];
  const server = acceptDual({
    quota,
    socket: { queuedBytes: 0, send: (bytes) => client.frame(bytes) },
    accept(dual) {
      transport = dual;
      return { frame: (bytes) => link.uploads.add(bytes[1]), overhead() {}, closed() {} };
    },
    openChannel(_offer, receive) {
      [link.open, toServer] = [true, receive];
      const send = (datagram) => ++link.datagrams && clientChannel.datagram(Uint8Array.from(datagram));
      const close = () => Object.assign(link, { open: false });
      return { accept: { ...END, address: '::1', port: 9 }, open: true, queuedBytes: 0, send, close };
    },
  });
  const connect = (listener) => {
    client = listener;
    return { send: (bytes) => server.frame(bytes) };
  };
  const sender = withDatagrams({ connect }, (listener) => {
    clientChannel = listener;
    // The client never learns that the channel has closed.
    return { open: true, accept() {}, send: (datagram) => link.open && toServer(datagram) };
  }).connect({ frame: (bytes) => bytes.length > 1 && link.answers.add(bytes[1]) });
  transport.send(Uint8Array.of(WELCOME_CODE), 'reliable');
  clientChannel.offer(END);

  let tick = 0;
  const run = () => {
    link.datagrams = 0;
    for (const last = tick + 20; tick < last; tick++) {
      sender.send(Uint8Array.of(UPLOAD_CODE, tick), 'lossy');
      transport.lend(Uint8Array.of(0x86, tick));
    }
    expect([link.uploads.size, link.answers.size]).toEqual([tick, tick]);
    return link.datagrams > 0;
  };
  return Object.assign(link, { run, leave: () => server.closed() });
}

test('a busy server takes the newest channels back and gives no more, and no frame is lost', () => {
  let limit = 10;
  const quota = new ChannelQuota(() => limit);
  const links = [joined(quota), joined(quota)];
  expect(links.map(({ run }) => run())).toEqual([true, true]);
  limit = 1;
  quota.enforce();
  links.push(joined(quota));
  expect(links.map(({ run }) => run())).toEqual([true, false, false]);
  expect(links.map(({ open }) => open)).toEqual([true, false, false]);
  links[0].leave();
  expect(joined(quota).run()).toBe(true);
});
