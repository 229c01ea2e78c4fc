/** Each side's answer to what no honest other would send, and the default suite against noble's. */
import { ristretto255_oprf } from '@noble/curves/ed25519.js';
import { pack, u32 } from '@sotto/shared/bytes';
import { MAX_REPLY_BYTES } from '@sotto/shared/discovery/connection';
import { discoveryRequests, NO_FILTER } from '@sotto/shared/discovery/frames';
import { PIECE_BYTES, piecesOf } from '@sotto/shared/discovery/pieces';
import { MAX_PRF_REQUEST_BYTES } from '@sotto/shared/discovery/prf';
import { chunks } from '@sotto/shared/wire/formats';
import { CLOSE } from '@sotto/shared/wire/frames';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Counter, MAX_CHECKS, PATIENCE_MS } from '../../src/discovery/counter.ts';
import { batchOf, directoryOf, found, numbers, prf, seeker } from './rig.ts';

const TYPE = { evaluate: 0x42, terms: 0xc1, evaluated: 0xc2, changes: 0xc4 };
/** Changes the body of each message of that type. */
const onType = (type, change) => (frame) => void (frame[4] === type && change(frame.subarray(5)));

test("the worker and the wasm client each agree with noble's implementation", async () => {
  const { voprf } = ristretto255_oprf;
  const server = await directoryOf(['ada@example.org']);
  const inputs = numbers(16).map((number) => Buffer.from(number));
  const { terms, ask } = await (await seeker(server)).open();
  const key = server.directory.epochs.current;
  const pair = voprf.deriveKeyPair(key.seed, Buffer.from('sotto/1 discovery'));
  expect(terms.publicKey).toEqual(pair.publicKey);

  const blinds = inputs.map((input) => ({ input, ...voprf.blind(input) }));
  const { message } = await ask({
    type: 'evaluate',
    count: 16,
    message: pack(blinds.map(({ blinded }) => blinded)),
  });
  const items = blinds.map((blind, i) => ({ ...blind, evaluated: message.subarray(32 * i, 32 * i + 32) }));
  const values = voprf
    .finalizeBatch(items, pair.publicKey, message.subarray(-64))
    .map((value) => value.slice(0, 32));
  expect(await server.directory.worker.evaluate(key, numbers(16))).toEqual(values);

  const receiver = prf.receiver('voprf', pair.publicKey);
  const { evaluated, proof } = voprf.blindEvaluateBatch(
    pair.secretKey,
    pair.publicKey,
    chunks(receiver.begin(inputs), 32),
  );
  expect(receiver.step(pack([...evaluated, proof]))).toEqual({ values });
  receiver.dispose();
});

test('a server that cheats is named, and nothing that it said is kept', async () => {
  const server = await directoryOf(numbers(20));
  const client = await seeker(server);
  const refused = async (down, words, book = numbers(2)) => {
    client.tap.down = down;
    await expect(client.check(book)).rejects.toThrow(words);
    client.tap.down = () => undefined;
  };
  await refused(
    onType(TYPE.evaluated, (body) => body.fill(0xff, 480, 512)),
    'not a valid point',
  );
  await refused(
    onType(TYPE.evaluated, (body) => body.copyWithin(480, 0, 32)),
    'proof of its answers is wrong',
  );
  await refused(
    onType(TYPE.evaluated, (body) => body.fill(1, 520, 524)),
    'proof of its answers is wrong',
  );
  await refused(() => pack([u32(MAX_REPLY_BYTES + 1)]), 'made no sense');
  expect(await client.check(numbers(2))).toMatchObject({ spent: 16, matches: [{}, {}] });

  const { publicKey } = ristretto255_oprf.voprf.generateKeyPair();
  await refused(
    onType(TYPE.terms, (body) => body.set(publicKey, 6)),
    'another key than the one it promised',
  );
  await server.directory.withdraw(numbers(1));
  await refused(
    onType(TYPE.changes, (body) => body.subarray(-4).fill(1)),
    'made no sense',
  );
  const mended = await client.check(numbers(2));
  expect([mended.spent, mended.route, found(mended)]).toEqual([0, 'download', numbers(1, 1)]);
});

test('a client that sends an invalid point, or more than it paid for, is told so', async () => {
  const client = await seeker(await directoryOf(numbers(1)));
  for (const byte of [0, 0xff]) {
    client.tap.up = onType(TYPE.evaluate, (body) => body.subarray(-32).fill(byte));
    await expect(client.check(numbers(1))).rejects.toThrow('a lookup that was not a valid point');
  }
  client.tap.up = () => undefined;

  const { terms } = await client.open();
  const [batch, fetch] = [batchOf(terms, 32), { type: 'fetch' }];
  const wrong = [16, 0, 33, 1040].map((count) => ({ ...batch, count }));
  for (const request of [...wrong, { type: 'read', query: new Uint8Array(9) }])
    await expect((await client.open()).ask(request)).rejects.toThrow('couldn’t read this device’s request');
  await expect(client.open({ version: 2 })).rejects.toThrow('different versions');
  await expect(client.open({ ticket: Buffer.from('x') })).rejects.toThrow('doesn’t accept this identity');

  const [old, fresh] = [await client.open(), await client.open()];
  await expect(old.ask(fetch)).rejects.toThrow('Another check has started');
  await fresh.ask(fetch);
  await expect(fresh.ask(fetch)).rejects.toThrow();
});

test.each(['naor-reingold', 'lowmc'])('under %s a receiver that cheats is caught', async (discoverySuite) => {
  const client = await seeker(await directoryOf(numbers(1), { discoverySuite }));
  // A long message holds the extension's matrix, whose rows then stand for no one choice.
  client.tap.up = onType(TYPE.evaluate, (body) => body.length > 20_000 && body.fill(0, 10_000, 14_000));
  await expect(client.check(numbers(1))).rejects.toThrow('failed its consistency check');
});

test('sockets are bounded in number, in bytes and in time', async () => {
  const { directory, services } = await directoryOf([]);
  vi.spyOn(directory, 'standingOf').mockImplementation((key) => (`${key}` === 'free' ? 'none' : 'invited'));
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  onTestFinished(() => vi.useRealTimers());
  const options = { register: directory, scheme: 'matrix', config: services.config.discovery, now: Date.now };
  const counter = new Counter({ ...options, holderOf: (ticket) => Buffer.from(ticket) });
  /** Resolves once it has its terms, or has been closed. */
  function connect(name) {
    return new Promise((resolve) => {
      const socket = {
        queuedBytes: 0,
        send: (frame) => frame[4] === TYPE.terms && resolve(socket),
        close: (code) => resolve(Object.assign(socket, { code })),
      };
      socket.listener = counter.accept(socket);
      if (name === undefined) return resolve(socket);
      const open = discoveryRequests.encode({
        type: 'open',
        version: 1,
        held: NO_FILTER,
        ticket: Buffer.from(name),
      });
      for (const piece of piecesOf(open)) socket.listener.frame(piece);
    });
  }
  async function announce(socket, length) {
    socket.listener.frame(pack([u32(length), new Uint8Array(Math.min(length, PIECE_BYTES))]));
    await new Promise(setImmediate);
    return socket.code;
  }
  const [silent, wordy, free, sockets] = [await connect(), await connect(), await connect('free'), []];
  expect(await announce(wordy, 513)).toBe(CLOSE.badFrame);
  for (let i = 0; i <= MAX_CHECKS; i++) sockets.push(await connect(`${i}`));
  expect(sockets.map(({ code }) => code)).toEqual([...Array(MAX_CHECKS), CLOSE.full]);

  expect(await announce(sockets[0], MAX_PRF_REQUEST_BYTES + 1)).toBe(CLOSE.badFrame);
  expect(await announce(sockets[1], MAX_PRF_REQUEST_BYTES)).toBeUndefined();
  expect((await connect('in the place of the first')).code).toBeUndefined();

  vi.advanceTimersByTime(PATIENCE_MS.stranger);
  expect([silent.code, free.code, sockets[30].code]).toEqual([CLOSE.tooSlow, CLOSE.tooSlow, undefined]);
  vi.advanceTimersByTime(PATIENCE_MS.known);
  expect(sockets[30].code).toBe(CLOSE.tooSlow);
});
