/** Every feature, lap after lap, while others come and go. Memory is read at the same point of each lap. */
import { Idlers } from '../bench/messages-idlers.ts';
import type { Benchmark, Figure } from '../bench/report.ts';
import { Crowd } from '../load/crowd.ts';
import { type Identity, newIdentity } from '../load/identity.ts';
import { Cast } from '../support/cast.ts';
import { Viewer } from '../support/viewer.ts';
import { call, chat, discover, mail, removeFilm, startFilm, visit, writeToEcho } from './errands.ts';
import { growthOf } from './growth.ts';
import { type BrowserMemory, browserMemory, type ServerMemory, serverMemory } from './memory.ts';
import { GROUP, type Stage, setStage } from './stage.ts';

const MINUTES = Number(process.env.SOTTO_SOAK_MINUTES ?? 30);
/**
 * They come back in every lap, since each new account rightly takes a little memory for good. The callers are enough
 * to make the voice table grow, and it shrinks when they go.
 */
const CALLERS = Array.from({ length: 64 }, newIdentity);
const DATAGRAM_CALLERS = Array.from({ length: 8 }, newIdentity);
const WRITERS = Array.from({ length: 24 }, newIdentity);
const MOST_GROWTH = 0.05;

type Reading = ServerMemory & BrowserMemory & { readonly helperBrowserMib: number };

const MEANINGS: Readonly<Record<keyof Reading, string>> = {
  coordinatorMib: "The coordinator's own pages",
  coordinatorLiveMib: 'Its objects and buffers, after a collection',
  workersMib: "The native workers' own pages",
  servicesMib: 'Those of the Node processes of Echo and the two object servers',
  coordinatorFiles: "The coordinator's open files and sockets",
  browserMib: "The own pages of all processes of a resident's browser",
  browserLiveMib: 'The objects and buffers of her page and its Workers, after a collection',
  pageNodes: "Her page's DOM nodes, attached or not",
  helperBrowserMib: 'The own pages of the browser that also helps the server',
};

async function expectServed(crowd: Crowd, size: number): Promise<void> {
  await crowd.settled();
  const { clients, checkedFrames, wrongFrames } = await crowd.measure(1);
  if (clients < size / 2 || checkedFrames === 0 || wrongFrames > 0) {
    throw new Error(
      `${clients} of ${size} callers got in, and ${wrongFrames} of ${checkedFrames} frames were wrong`,
    );
  }
}

async function amidPassersBy(url: string, work: () => Promise<void>): Promise<void> {
  const gather = (identities: readonly Identity[], datagrams: boolean): Promise<Crowd> =>
    Crowd.start({ url, clients: identities.length, identities, datagrams, sample: 2, joinsPerSecond: 20 });
  const writers = new Idlers(url);
  const [many, few] = await Promise.all([gather(CALLERS, false), gather(DATAGRAM_CALLERS, true)]);
  try {
    for (const identity of WRITERS) writers.add(identity);
    await work();
    await Promise.all([expectServed(many, CALLERS.length), expectServed(few, DATAGRAM_CALLERS.length)]);
    if (writers.failures.length > 0 || writers.counts.liveAnswered < WRITERS.length) {
      throw new Error(`The writers had ${writers.counts.liveAnswered} reads answered. ${writers.failures}`);
    }
  } finally {
    many.stop();
    few.stop();
    writers.close();
  }
}

/** Returns how many calls failed to connect. */
async function lap(cast: Cast, stage: Stage, viewer: Viewer, number: number): Promise<number> {
  let failedCalls = 0;
  const { server, ana, ben } = stage;
  const [first, second] = number % 2 === 0 ? [ben.user, ana.user] : [ana.user, ben.user];
  const group = number % 4 === 1 ? GROUP : undefined;
  await startFilm(viewer);
  await amidPassersBy(server.url, async () => {
    failedCalls = await call(first, second, group ?? second.name);
    await chat(first, second, number, group);
  });
  await writeToEcho(ana.user, number);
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
  return failedCalls;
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
    const accepted = [0];
    const logged = stage.server.log.length;
    let failedCalls = 0;
    const startMs = performance.now();
    const minutes = (): number => (performance.now() - startMs) / 60_000;
    while (minutes() < MINUTES || readings.length < 3) {
      failedCalls += await lap(cast, stage, viewer, readings.length + 1);
      if (cast.errors.length > 0) throw new Error(`A page failed: ${cast.errors[0]}`);
      accepted.push(await stage.metric(/^sotto_helper_results_total.*"accepted"/));
      const reading = await read(stage);
      const shown = Object.entries(reading).map(([name, value]) => `${name} ${Number(value.toFixed(1))}`);
      progress(`Lap ${readings.push(reading)}, at ${minutes().toFixed(1)} min: ${shown.join(', ')}`);
    }
    const warnings = stage.server.log.slice(logged);
    for (const warning of warnings) progress(warning);
    return [
      { name: 'minutes', value: minutes(), atLeast: 30, meaning: 'With no restart and no reload' },
      {
        name: 'laps',
        value: readings.length,
        meaning: 'Of calls, messages, films, mail, discovery and helping',
      },
      {
        name: 'failedCalls',
        value: failedCalls,
        atMost: 0,
        meaning: 'They did not connect, and were made again',
      },
      {
        name: 'serverWarnings',
        value: warnings.length,
        atMost: 0,
        meaning: 'Such as of a process that crashed',
      },
      {
        name: 'leastHelperResults',
        value: Math.min(...accepted.slice(1).map((count, at) => count - (accepted[at] ?? 0))),
        atLeast: 1,
        meaning: "The fewest of the lent browser's results that the server used in a lap",
      },
      ...(Object.keys(MEANINGS) as (keyof Reading)[]).flatMap((name) => figuresOf(readings, name)),
    ];
  } finally {
    await cast.close();
  }
};
