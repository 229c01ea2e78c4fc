/** Every feature, lap after lap, while others come and go. Memory is read at the same point of each lap. */
import { Idlers } from '../bench/messages-idlers.ts';
import type { Benchmark, Figure } from '../bench/report.ts';
import { Crowd } from '../load/crowd.ts';
import { newIdentity } from '../load/identity.ts';
import { Cast } from '../support/cast.ts';
import { Viewer } from '../support/viewer.ts';
import { call, chat, discover, mail, removeFilm, startFilm, visit } from './errands.ts';
import { growthOf } from './growth.ts';
import { type BrowserMemory, browserMemory, type ServerMemory, serverMemory } from './memory.ts';
import { type Stage, setStage } from './stage.ts';

const MINUTES = Number(process.env.SOTTO_SOAK_MINUTES ?? 30);
/**
 * They come back in every lap, since each new account rightly takes a little memory for good. The callers are enough
 * to make the voice table grow, and it shrinks when they go.
 */
const CALLERS = Array.from({ length: 72 }, newIdentity);
const WRITERS = Array.from({ length: 24 }, newIdentity);
const MOST_GROWTH = 0.05;

type Reading = ServerMemory & BrowserMemory & { readonly helperBrowserMib: number };

const MEANINGS: Readonly<Record<keyof Reading, string>> = {
  coordinatorMib: "The coordinator's own pages",
  coordinatorLiveMib: 'Its objects and buffers, after a collection',
  workersMib: "The native workers' own pages",
  servicesMib: 'Those of the Node processes of Echo and the two object servers',
  browserMib: "Those of all processes of a resident's browser",
  pageLiveMib: "Her page's objects, after a collection",
  pageNodes: "Her page's DOM nodes, attached or not",
  helperBrowserMib: 'The own pages of the browser that also helps the server',
};

async function amidPassersBy(url: string, work: () => Promise<void>): Promise<void> {
  const writers = new Idlers(url);
  const crowd = await Crowd.start({
    url,
    clients: CALLERS.length,
    identities: CALLERS,
    sample: 2,
    joinsPerSecond: 20,
  });
  try {
    for (const identity of WRITERS) writers.add(identity);
    await work();
    await crowd.settled();
    const { seated } = crowd;
    const { wrongFrames } = await crowd.measure(1);
    if (wrongFrames > 0 || seated === 0 || writers.counts.liveAnswered === 0) {
      const answered = writers.counts.liveAnswered;
      throw new Error(`Passers-by had ${seated} seats, ${wrongFrames} wrong frames and ${answered} reads`);
    }
  } finally {
    crowd.stop();
    writers.close();
  }
}

async function lap(cast: Cast, stage: Stage, viewer: Viewer, number: number): Promise<void> {
  const { server, ana, ben } = stage;
  const [first, second] = number % 2 === 0 ? [ana.user, ben.user] : [ben.user, ana.user];
  await startFilm(viewer);
  await amidPassersBy(server.url, async () => {
    await call(first, second);
    await chat(first, second, number);
  });
  await mail(stage, first, second);
  await discover(ana.user, number);
  await visit(cast, server.url, ana.user, number);
  await removeFilm(viewer);
  await Promise.all(
    [ana, ben].map(async ({ user }) => {
      await user.setOnline(false);
      await user.setOnline(true);
      await user.show('What the server sees');
    }),
  );
}

async function read({ server, ana, ben }: Stage): Promise<Reading> {
  return {
    ...(await serverMemory(server)),
    ...(await browserMemory(ana.browser, ana.user.page)),
    helperBrowserMib: (await browserMemory(ben.browser, ben.user.page)).browserMib,
  };
}

function figuresOf(readings: readonly Reading[], name: keyof Reading): Figure[] {
  const { last, share } = growthOf(readings.map((reading) => reading[name]));
  return [
    { name, value: last, meaning: MEANINGS[name] },
    {
      name: `${name.replace(/Mib$/, '')}Growth`,
      value: share,
      atMost: MOST_GROWTH,
      meaning: 'From the middle third of the laps to the last, as a share',
    },
  ];
}

export const run: Benchmark = async (progress) => {
  if (!(MINUTES > 0)) throw new Error('SOTTO_SOAK_MINUTES must be a number above 0');
  const cast = new Cast();
  try {
    const stage = await setStage(cast);
    const viewer = new Viewer(stage.ana.user.page);
    const readings: Reading[] = [];
    const startMs = performance.now();
    const minutes = (): number => (performance.now() - startMs) / 60_000;
    while (minutes() < MINUTES || readings.length < 3) {
      await lap(cast, stage, viewer, readings.length + 1);
      if (cast.errors.length > 0) throw new Error(`A page failed: ${cast.errors[0]}`);
      const reading = await read(stage);
      const shown = Object.entries(reading).map(([name, value]) => `${name} ${Number(value.toFixed(1))}`);
      progress(`Lap ${readings.push(reading)}, at ${minutes().toFixed(1)} min: ${shown.join(', ')}`);
    }
    return [
      { name: 'minutes', value: minutes(), atLeast: 30, meaning: 'With no restart and no reload' },
      { name: 'laps', value: readings.length, meaning: 'Each uses every feature' },
      {
        name: 'helperResults',
        value: await stage.metric(/^sotto_helper_results_total.*"accepted"/),
        atLeast: 1,
        meaning: "The lent browser's results that the server checked and used",
      },
      ...(Object.keys(MEANINGS) as (keyof Reading)[]).flatMap((name) => figuresOf(readings, name)),
    ];
  } finally {
    await cast.close();
  }
};
