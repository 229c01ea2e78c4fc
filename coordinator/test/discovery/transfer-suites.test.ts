/** The two suites that rest on oblivious transfer, with the client in wasm and the server in the native worker. */
import { createECDH, createHash } from 'node:crypto';
import { type Prf, VALUE_BYTES } from '@sotto/shared/discovery/prf';
import { loadPrf } from '@sotto/wasm';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import type { Key } from '../../src/discovery/epochs.ts';
import { PrfWorker } from '../../src/discovery/prf-worker.ts';

const seed = new Uint8Array(32).fill(7);
const NAOR_REINGOLD: Key = { epoch: 1, suite: 'naor-reingold', seed };
const LOWMC: Key = { epoch: 2, suite: 'lowmc', seed };
const P256_ORDER = 0xffffffff00000000ffffffffffffffffbce6faada7179e84f3b9cac2fc632551n;
const IDENTIFIER = '+12025550143';

const worker = new PrfWorker();
let prf: Prf;
beforeAll(async () => {
  prf = await loadPrf();
});
afterAll(() => worker.close());

const hex = (values: readonly Uint8Array[]): string[] =>
  values.map((value) => Buffer.from(value).toString('hex'));

type Message = 'client hello' | 'server hello' | 'request' | 'reply';

/** Gives a function that runs one batch after another, while `meddle` may change each message on its way. */
function connect(
  key: Key,
  meddle: Partial<Record<Message, (message: Buffer) => unknown>> = {},
): (identifiers: readonly string[]) => Promise<string[]> {
  const session = worker.session(key);
  const receiver = prf.receiver(key.suite, new Uint8Array());
  const hellos: Message[] = ['client hello', 'server hello'];
  const pass = (message: Uint8Array, otherwise: Message): Buffer => {
    const copy = Buffer.from(message);
    meddle[hellos.shift() ?? otherwise]?.(copy);
    return copy;
  };
  return async (identifiers) => {
    let message = receiver.begin(identifiers.map((identifier) => Buffer.from(identifier)));
    for (let count = identifiers.length; ; count = 0) {
      const reply = await session.step(count, pass(message, 'request'));
      const next = receiver.step(pass(reply.bytes, 'reply'));
      if ('values' in next) return hex(next.values);
      ({ message } = next);
    }
  };
}

const spoilPoint = (message: Buffer): Buffer => message.fill(0xff, message.length - 32);

describe.each([NAOR_REINGOLD, LOWMC])('$suite', (key) => {
  it('gives the client the values that the server computes in the clear', async () => {
    const batch = connect(key);
    for (const identifiers of [[IDENTIFIER, 'zoë@example.org', ''], ['b@example.org']]) {
      expect(await batch(identifiers)).toEqual(hex(await worker.evaluate(key, identifiers)));
    }
  });

  it('tells a cheating receiver so', async () => {
    const batch = connect(key, { request: (request) => request.fill(0, 0, 16) });
    await expect(batch([IDENTIFIER])).rejects.toMatchObject({
      fault: 'cheating',
      message: 'the request for transfers failed the consistency check',
    });
  });

  it.each(['client hello', 'server hello'])('refuses an invalid point in the %s', async (message) => {
    await expect(connect(key, { [message]: spoilPoint })([IDENTIFIER])).rejects.toMatchObject({
      fault: 'invalid point',
    });
  });
});

it('refuses a reply whose point is not on P-256', async () => {
  await expect(connect(NAOR_REINGOLD, { reply: spoilPoint })([IDENTIFIER])).rejects.toMatchObject({
    fault: 'invalid point',
    message: 'the reply holds a point that is not on P-256',
  });
});

it('computes the Naor-Reingold PRF as it is defined', async () => {
  const digest = (label: string, ...parts: Uint8Array[]): Buffer =>
    createHash('sha512')
      .update(Buffer.concat([Uint8Array.of(label.length), Buffer.from(label), ...parts]))
      .digest();
  const numberIn = (bytes: Buffer): bigint => BigInt(`0x${Buffer.from(bytes).reverse().toString('hex')}`);
  const word = (value: number): Uint8Array => Uint8Array.of(value, 0, 0, 0);
  const keyPart = (index: number): bigint =>
    numberIn(digest('sotto/1 discovery naor-reingold key', word(index), seed).subarray(0, 48));
  const input = Buffer.from(IDENTIFIER);
  const bits = numberIn(digest('sotto/1 discovery input', input));
  let exponent = keyPart(0);
  for (let bit = 0; bit < 128; bit++) if ((bits >> BigInt(bit)) & 1n) exponent *= keyPart(1 + bit);
  const curve = createECDH('prime256v1');
  curve.setPrivateKey((exponent % P256_ORDER).toString(16).padStart(64, '0'), 'hex');
  const value = digest('sotto/1 discovery value', word(2), curve.getPublicKey(), input).subarray(
    0,
    VALUE_BYTES,
  );
  expect(hex(await worker.evaluate(NAOR_REINGOLD, [IDENTIFIER]))).toEqual(hex([value]));
});

it("keeps LowMC's values, which stored filters depend on", async () => {
  expect(hex(await worker.evaluate(LOWMC, [IDENTIFIER]))).toEqual([
    'b67ceeac58e45dad065d0ef06d87ef1fa3b0f5f4ec81ff4e78bd2fe456ad56bc',
  ]);
});
