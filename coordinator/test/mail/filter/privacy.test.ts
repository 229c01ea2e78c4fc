/**
 * What a cheating party can learn. Each attack is also shown to work against a variant without the defence.
 * The attacks on the ciphertexts themselves are in workers/test/mail/.
 */
import { randomFillSync } from 'node:crypto';
import { FilterClient } from '@sotto/shared/mail/filter/client';
import { FILTER_VERSION, filterReplies, filterRequests } from '@sotto/shared/mail/filter/frames';
import { SUM_BYTES, spanOf } from '@sotto/shared/mail/filter/layout';
import { candidatesFor, NO_FEATURES } from '@sotto/shared/mail/filter/model';
import { describe, expect, test } from 'vitest';
import { localLine, memoryStorage } from '../../../src/mail/filter/local.ts';
import { crypto, mailOf, range, rig, scattered, spamModel, topicModel } from './support.ts';

const MAILS = [mailOf([0]), mailOf([1]), NO_FEATURES, mailOf(range(5000), 3)];

/** It asks again to be sure of spam. */
class DoubtingClient extends FilterClient {
  async spam(features) {
    return (await super.spam(features)) === 'spam' ? super.spam(features) : 'ham';
  }
}

describe("the client's traffic", () => {
  const spoiling = (spoiled, spoil) => (request, reply) => {
    if (request.type === spoiled) spoil(reply.bytes);
  };

  async function tracesUnder(tamper, Client) {
    const traces = new Set();
    for (const mail of MAILS) {
      const state = Object.assign(rig({ Client }), { tamper });
      await state.serve(spamModel());
      await state.serve(topicModel(21, 8, scattered(1)));
      await state.client.spam(mail);
      await state.client.topic(mail);
      traces.add(state.trace.join());
    }
    return traces.size;
  }

  test.each([
    ['an honest provider', () => undefined],
    ['a garbling of random bytes', spoiling('spam', randomFillSync)],
    ['a model of zeros', spoiling('piece', (bytes) => bytes.fill(0))],
    ['a model past the modulus', spoiling('piece', (bytes) => bytes.fill(255))],
  ])('is the same for every mail, with %s', async (_, tamper) => {
    expect(await tracesUnder(tamper, FilterClient)).toBe(1);
  });

  test('would give away a client that acts on its verdict', async () => {
    expect(await tracesUnder(() => undefined, DoubtingClient)).toBe(2);
  });

  test('shares no ciphertext bytes between two runs on one mail, even under a key of zeros', async () => {
    const state = rig();
    const sums = [];
    state.tamper = (request, reply) => {
      if (request.type === 'piece') reply.bytes.fill(0);
      if (request.type === 'spam') sums.push(request.sum);
    };
    await state.serve(spamModel());
    await state.client.spam(MAILS[1]);
    await state.client.spam(MAILS[1]);
    // By chance, one byte in 256 agrees.
    expect(sums[0].filter((byte, at) => byte === sums[1][at]).length).toBeLessThan(SUM_BYTES / 100);
  });
});

describe('replaying a mail', () => {
  const WORDS = range(8);
  const SECRETS = [
    [0, 2, 3, 7],
    [0, 1, 4],
  ];
  /** Both the private and the public model answer "topic 1" if the mail has the word. */
  const asking = (asked) => topicModel(2, 8, (word, topic) => Number(word === asked && topic === 1));

  /** The words that the provider concludes that the mail has. Each replay meets a page that was loaded anew. */
  async function interrogate(words, storage) {
    const state = rig({ storage });
    for (const asked of WORDS) {
      await state.serve(asking(asked));
      await state.newClient().topic(mailOf(words));
    }
    return WORDS.filter((asked) => state.learned[asked] === 'topic 1');
  }

  test('under ever new models discloses nothing past the first answer', async () => {
    // Both mails have word 0, so each replay just says "topic 1" again.
    for (const words of SECRETS) expect(await interrogate(words, memoryStorage())).toEqual(WORDS);
  });

  test('would read it word by word from a client that forgets', async () => {
    const forgetful = { ...memoryStorage(), get: async () => undefined };
    for (const words of SECRETS) expect(await interrogate(words, forgetful)).toEqual(words);
  });

  test("would do so too if a repeat gave the latest public model's guess", () => {
    const guess = (asked) => candidatesFor(asking(asked).publicModel, mailOf(SECRETS[0]))[0];
    expect(WORDS.filter(guess)).toEqual(SECRETS[0]);
  });

  test("makes a run of the same size, whose output is the public model's guess", async () => {
    const { client, serve, trace, learned } = rig();
    const favouring = (favourite) => (_, topic) => Number(topic === favourite);
    await serve(topicModel(30, 8, favouring(4), favouring(9)));
    await client.topic(mailOf([5]));
    const run = async () => {
      trace.length = 0;
      return { ...(await client.topic(mailOf([1]))), trace: trace.join(), learned: learned.at(-1) };
    };
    const first = await run();
    expect(first).toMatchObject({ repeated: false, learned: 'topic 4' });
    expect(await run()).toEqual({
      repeated: true,
      learned: 'topic 9',
      candidates: ['topic 9'],
      trace: first.trace,
    });
  });
});

describe('a cheating client', () => {
  async function granted(kind) {
    const state = rig();
    await state.serve(spamModel());
    await state.serve(topicModel(1, 8, scattered(1)));
    const line = localLine(state.provider);
    const ask = async (request) => filterReplies.decode(await line.exchange(filterRequests.encode(request)));
    await ask({ type: 'hello', version: FILTER_VERSION, ticket: '' });
    await ask({ type: 'begin', kind });
    const party = crypto.party();
    party.connect(kind, (await ask({ type: 'pair', hello: party.hello(kind) })).bytes);
    const { bytes: model } = await ask({ type: 'piece', index: 0 });
    const sum = () => party.sum(model, spanOf({ features: 8, columns: 1 }, 0), new Uint8Array(9));
    return { ...state, ask, party, sum };
  }

  test('gets one verdict for each run that it paid for', async () => {
    const { ask, party, sum } = await granted('spam');
    await ask({ type: 'spam', sum: sum(), request: party.ask() });
    await expect(ask({ type: 'spam', sum: sum(), request: party.ask() })).rejects.toThrow('out of turn');
  });

  test("gets no verdict under the topics' key, which everyone shares", async () => {
    const { ask, sum } = await granted('topics');
    await expect(ask({ type: 'spam', sum: sum(), request: new Uint8Array() })).rejects.toThrow('out of turn');
  });

  test.each([
    [0, ['topic 0']],
    [4095, []],
  ])("can't tell from the reply that its circuit gave topic %i", async (topic, counted) => {
    const { ask, party, sum, learned } = await granted('topics');
    const { bytes: request } = await ask({ type: 'sums', sums: sum() });
    expect(await ask({ type: 'garbled', circuit: party.garble([topic], request) })).toEqual({ type: 'done' });
    expect(learned).toEqual(counted);
  });
});
