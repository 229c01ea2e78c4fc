/** Made-up models and mails, and a provider that a test can bend. */
import { FilterClient } from '@sotto/shared/mail/filter/client';
import { filterReplies, filterRequests } from '@sotto/shared/mail/filter/frames';
import { encodeModel } from '@sotto/shared/mail/filter/model-file';
import { loadMailCrypto } from '@sotto/wasm';
import { onTestFinished } from 'vitest';
import { localLine, memoryStorage } from '../../../src/mail/filter/local.ts';
import { serveModel } from '../../../src/mail/filter/model-files.ts';
import { NativeProvider } from '../../../src/mail/filter/native.ts';

export const crypto = await loadMailCrypto();

/** Word n has the hash 10n, so that a mail can also have words between a model's. */
export const mailOf = (words, count = 1) => ({
  hashes: Uint32Array.from(words, (word) => 10 * word).sort(),
  counts: new Uint8Array(words.length).fill(count),
});

export const range = (length) => Array.from({ length }, (_, index) => index);

export function linear(features, biases, weightOf) {
  return {
    hashes: mailOf(range(features)).hashes,
    biases: Int32Array.from(biases),
    weights: new Int8Array(features * biases.length).map((_, at) =>
      weightOf(at % features, Math.floor(at / features)),
    ),
  };
}

/** A fixed scatter of all 256 weights. */
export const scattered = (salt) => (word, column) =>
  Math.imul(Math.imul(word + 1, 0x9e3779b1) ^ Math.imul(column + salt, 0x85ebca6b), 0xc2b2ae35) >> 24;

/** Word 1 makes spam, and word 0 makes ham. */
export const spamModel = (features = 8, weightOf = (word) => [-5, 5][word] ?? 0, bias = 0) => ({
  kind: 'spam',
  ...linear(features, [bias], weightOf),
});

export function topicModel(topics, features, weightOf, publicWeightOf = weightOf) {
  const biases = new Array(topics).fill(0);
  return {
    kind: 'topics',
    names: range(topics).map((topic) => `topic ${topic}`),
    publicModel: linear(Math.min(features, 100), biases, publicWeightOf),
    ...linear(features, biases, weightOf),
  };
}

/** `tamper(request, reply)` may change a reply in place, or throw to cut the line. `trace` is all that was asked. */
export function rig({ entries = new Map(), storage = memoryStorage(entries), Client = FilterClient } = {}) {
  const native = new NativeProvider();
  const models = {};
  const state = {
    entries,
    learned: [],
    trace: [],
    secret: new Uint8Array(32),
    tamper: (_request, _reply) => undefined,
    async serve(model) {
      models[model.kind] = await serveModel(model, encodeModel(model));
    },
    provider: {
      native,
      admit: () => new Uint8Array(32),
      model: async (kind) => models[kind],
      spend: async () => state.secret,
      mayDownload: () => true,
      learned: (topic) => void state.learned.push(topic),
    },
    newClient: () => new Client({ crypto, storage, connect, ticket: () => '' }),
  };
  async function connect() {
    const line = localLine(state.provider);
    const { exchange, close } = line;
    return Object.assign(line, {
      async exchange(bytes) {
        const request = filterRequests.decode(bytes);
        state.trace.push(`${request.type} ${bytes.length}`);
        const reply = filterReplies.decode(await exchange(bytes));
        await state.tamper(request, reply);
        return filterReplies.encode(reply);
      },
      close() {
        state.trace.push('close');
        close();
      },
    });
  }
  onTestFinished(() => native.close());
  return Object.assign(state, { client: state.newClient() });
}
