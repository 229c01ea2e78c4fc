/** What a coordinator or an object server would say to its worker. Between them, the scripts use every request. */
import { joinInputs, PRF_SUITE_NAMES, PRF_SUITES, readStep } from '@sotto/shared/discovery/prf';
import { pieceValues, shapeOf, spanOf } from '@sotto/shared/mail/filter/layout';
import { type PirScheme, pirSizes } from '@sotto/shared/pir';
import { vectorBytes } from '@sotto/shared/video/shares';
import { COUNTS, MODELS, TOPICS } from '../models.ts';
import { mailCrypto, phoneNumbers, prf } from '../parties.ts';
import type { Random } from '../random.ts';
import type { Pipe, Request } from './pipe.ts';

const TYPES = {
  ...{ hello: 1, openTable: 2, closeTable: 3, setRows: 4, setQuery: 5, dropQuery: 6, answer: 7 },
  ...{ openSlice: 8, closeSlice: 9, seat: 10, keyRows: 11, lend: 12, check: 13, settle: 14, answerOnce: 15 },
  ...{
    encrypt: 32,
    pairSpam: 33,
    pairTopics: 34,
    spam: 35,
    beginTopic: 36,
    finishTopic: 37,
    closeFilter: 38,
  },
  ...{ openKey: 64, closeKey: 65, evaluate: 66, begin: 67, step: 68, closeSession: 69 },
} as const;

const KEY_ROWS = 6144;
const NO_SLOT = 2 ** 32 - 1;
/** The file that the video worker is given, in its own folder. */
export const COLUMNS = { name: 'columns', bytes: 2 ** 22 } as const;

type Ask = (name: keyof typeof TYPES, words: number[], tail?: Uint8Array) => Promise<Buffer | undefined>;
export type Script = (pipe: Pipe, random: Random) => Promise<void>;

const upTo = (length: number): number[] => Array.from({ length }, (_, index) => index);

function script(group: string, run: (ask: Ask, random: Random) => Promise<void>): Script {
  return async (pipe, random) => {
    const ask: Ask = (name, words, tail) =>
      pipe.ask({ name: `${group} ${name}`, type: TYPES[name], words, ...(tail && { tail }) });
    await ask('hello', [1, random.size(3), 256]);
    await run(ask, random);
  };
}

/** Queries of zeros have a product of zeros, so a slice's check can pass without its being computed here. */
async function fillTable(ask: Ask, random: Random, scheme: PirScheme, zeros = false) {
  const table = random.below(2 ** 32);
  const [width, rows] = [random.size(scheme === 'matrix' ? 600 : 40), random.size(2500)];
  const { keyBytes, selectorBytes } = pirSizes(scheme, { rows, width });
  const slots = upTo(random.size(scheme === 'matrix' ? 20 : 2));
  const query = (): Buffer => (zeros ? Buffer.alloc : random.bytes.bind(random))(keyBytes + selectorBytes);
  await ask('openTable', [table, scheme === 'matrix' ? 1 : 2, width]);
  await ask('setRows', [table], random.bytes(rows * width));
  for (const slot of slots) await ask('setQuery', [table, slot, rows], query());
  return { table, width, rows, slots, query };
}

const reading = (scheme: PirScheme): Script =>
  script(scheme, async (ask, random) => {
    const { table, width, rows, slots, query } = await fillTable(ask, random, scheme);
    await ask('answer', [table, ...slots]);
    await ask('dropQuery', [table, 0]);
    await ask('setRows', [table], random.bytes(random.size(rows) * width));
    await ask('answer', [table, ...slots.slice(1)]);
    const once = query();
    await ask('answerOnce', [table, rows, once.length], once);
    await ask('closeTable', [table]);
  });

const lending = script('lending', async (ask, random) => {
  const { table, width, rows, slots, query } = await fillTable(ask, random, 'matrix', random.chance(0.7));
  const first = 16 * random.below(Math.ceil((KEY_ROWS + rows) / 16));
  await ask('openSlice', [table, 1, first, 16 * random.size(64), slots.length + random.below(3)]);
  await ask('seat', [table, 1, ...slots.flatMap((slot) => [slot, slot])]);
  await ask('keyRows', [table, 16 * random.below(KEY_ROWS / 16), 16]);
  await ask('lend', [table, 1, 1, ...slots]);
  // A loan must outlast what it was made from.
  if (random.chance(0.5)) await ask('setRows', [table], random.bytes(random.size(rows) * width));
  if (random.chance(0.5)) await ask('setQuery', [table, 0, rows], query());
  if (random.chance(0.5)) await ask('dropQuery', [table, 0]);
  const verdict = await ask('check', [table, 1], Buffer.alloc(4 * width * slots.length));
  await ask('settle', [table]);
  if (verdict?.readUInt32LE(4) === 1) await ask('seat', [table, 1, 0, NO_SLOT]);
  await ask('closeSlice', [table, 1]);
  await ask('closeTable', [table]);
});

const mail = script('mail', async (ask, random) => {
  const [session, seed, party] = [random.below(2 ** 32), random.bytes(32), mailCrypto.party()];
  const seeded = (...parts: Uint8Array[]): Buffer => Buffer.concat([seed, ...parts]);
  const kind = random.pick(['spam', 'topics'] as const);
  try {
    const encrypted = await ask('encrypt', [0], seeded(new Uint8Array(pieceValues(MODELS[kind], 0).buffer)));
    const hello = await ask(kind === 'spam' ? 'pairSpam' : 'pairTopics', [session], party.hello(kind));
    if (encrypted && hello) {
      party.connect(kind, hello);
      const sum = (column: number): Uint8Array =>
        party.sum(encrypted, spanOf(shapeOf(MODELS[kind]), column), COUNTS);
      for (let runs = 4; runs > 0; runs--) {
        const reply =
          kind === 'spam'
            ? await ask('spam', [session], seeded(sum(0), party.ask()))
            : await ask('beginTopic', [session], seeded(...TOPICS.map(sum)));
        if (!reply) break;
        if (kind === 'spam') party.isSpam(reply);
        else await ask('finishTopic', [session], party.garble(TOPICS, reply));
      }
    }
    await ask('closeFilter', [session]);
  } finally {
    party.dispose();
  }
});

const discovery = (suite: (typeof PRF_SUITE_NAMES)[number]): Script =>
  script(suite, async (ask, random) => {
    const [key, session] = [random.below(2 ** 32), random.below(2 ** 32)];
    const inputs = phoneNumbers(random.size(16)).map((number) => Buffer.from(number));
    const publicKey = await ask('openKey', [key, PRF_SUITES[suite].code], random.bytes(32));
    if (!publicKey) return;
    await ask('evaluate', [key], joinInputs(inputs));
    const receiver = prf.receiver(suite, publicKey);
    try {
      for (let batches = 2; batches > 0; batches--) {
        await ask('begin', [session, key, inputs.length]);
        // A session keeps its key.
        if (batches === 1) await ask('closeKey', [key]);
        for (
          let step: ReturnType<typeof receiver.step> = { message: receiver.begin(inputs) };
          'message' in step;
        ) {
          const result = await ask('step', [session], step.message);
          if (!result) return;
          step = receiver.step(readStep(result).bytes);
        }
      }
    } finally {
      receiver.dispose();
      await ask('closeSession', [session]);
    }
  });

const video: Script = async (pipe, random) => {
  await pipe.ask({ name: 'video hello', type: 1, words: [1, random.size(3), random.below(8)] });
  for (let passes = 6; passes > 0; passes--) {
    const [rows, chunkBytes, viewers] = [random.size(200), 4096 * random.size(4), random.size(300)];
    const column = random.below(Math.floor(COLUMNS.bytes / (rows * chunkBytes)));
    const pass: Request = {
      name: 'video pass',
      type: 2,
      words: [rows, chunkBytes, column, viewers, COLUMNS.name.length],
      fixed: Buffer.from(COLUMNS.name),
      tail: random.bytes(viewers * vectorBytes(rows)),
    };
    await pipe.ask(pass);
  }
};

export const SCRIPTS: Readonly<Record<string, readonly Script[]>> = {
  'sotto-worker': [reading('matrix'), reading('fastpir'), lending, mail, ...PRF_SUITE_NAMES.map(discovery)],
  'sotto-video-worker': [video],
};
