/** A library of short films that are drawn on the spot: a sun crosses a sky of one colour, over windy hills. */
import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { type Draft, makeTitle } from './add.ts';
import { type Encoding, encodeFilm } from './encode.ts';
import { posterFromFrame } from './poster.ts';
import { probeFilm } from './probe.ts';
import { QUIETLY, run } from './programs.ts';
import { currentGeneration, publish } from './publish.ts';
import { type QualityName, RUNGS } from './qualities.ts';
import { changing, checkVacant, findLibrary, type StoredTitle, saveSettings, shelve } from './store.ts';

type Colour = readonly [red: number, green: number, blue: number];

export interface Sample {
  readonly name: string;
  readonly description: string;
  /** The sky at the top of the picture, and at the horizon. */
  readonly sky: Colour;
  readonly glow: Colour;
  /** Of the longest sample's length. */
  readonly length: number;
}

export const SAMPLES: readonly Sample[] = [
  {
    name: 'Amber Evening',
    description: 'The last warm hour of the day.',
    sky: [205, 85, 45],
    glow: [250, 185, 100],
    length: 1 / 3,
  },
  {
    name: 'Blue Morning',
    description: 'A clear sky, and nothing to do.',
    sky: [40, 105, 200],
    glow: [150, 205, 240],
    length: 1 / 2,
  },
  {
    name: 'Green Valley',
    description: 'Mist lifts from the far hills.',
    sky: [30, 135, 105],
    glow: [175, 220, 150],
    length: 2 / 3,
  },
  {
    name: 'Violet Night',
    description: 'The moon takes its time.',
    sky: [60, 35, 120],
    glow: [175, 105, 175],
    length: 1,
  },
];

const [WIDTH, HEIGHT, SUN] = [640, 360, 72];
const CAPTIONS = [
  {
    language: 'en',
    label: 'English',
    lines: ['Nobody knows that you chose this film.', 'Not even the servers that sent it.'],
  },
  {
    language: 'fr',
    label: 'French',
    lines: ['Personne ne sait que vous avez choisi ce film.', 'Pas même les serveurs qui l’ont envoyé.'],
  },
];

export interface SampleOptions {
  /** Beyond the samples that there are, they recur, each under a number and a key of its own. */
  readonly titles?: number;
  /** The length of the longest. */
  readonly seconds?: number;
  readonly qualities?: readonly QualityName[];
  /** Is told once, if there is work to do. */
  readonly log?: (message: string) => void;
}

/** The scenery and the sun are each drawn once, so a frame costs only their overlay. */
function drawing({ sky, glow }: Sample, seconds: number): string {
  const [far, near] = ['H*(0.66+0.06*sin(X/70)+0.03*sin(X/31+1))', 'H*(0.82+0.07*sin(X/110+2))'];
  const shade = `(1-0.42*clip(Y-${far},0,1))*(1-0.5*clip(Y-${near},0,1))`;
  const channels = ['r', 'g', 'b'].map(
    (name, n) => `${name}='lerp(${sky[n]},${glow[n]},min(1,pow(Y/H/0.7,2)))*${shade}'`,
  );
  const disc = `r=255:g=250:b=230:a='255*clip(W/2-1-hypot(X-W/2,Y-H/2),0,1)'`;
  const still = (size: string) => `color=size=${size}:rate=24,trim=end_frame=1,format=gbrap`;
  return [
    `${still(`${WIDTH}x${HEIGHT}`)},geq=${channels.join(':')}:a=255,format=yuv420p,loop=-1:1,setpts=N/24/TB[land]`,
    `${still(`${SUN}x${SUN}`)},geq=${disc},format=yuva420p[sun]`,
    `[land][sun]overlay=x='(W-w)*t/${seconds}':y='H*(0.34-0.22*sin(PI*t/${seconds}))'`,
    `anoisesrc=color=brown:amplitude=0.08:seed=1,tremolo=f=0.2:d=0.7,afade=d=1,afade=out:st=${seconds - 1}:d=1`,
  ].join(';');
}

async function encodeSample(
  sample: Sample,
  seconds: number,
  qualities: readonly QualityName[],
  folder: string,
): Promise<{ draft: Draft; encodings: Encoding[] }> {
  await mkdir(folder);
  const path = join(folder, 'drawn.mkv');
  const codecs = ['-c:v', 'libx264', '-preset', 'ultrafast', '-crf', '12', '-c:a', 'pcm_s16le'];
  await run('ffmpeg', [
    ...QUIETLY,
    '-filter_complex',
    drawing(sample, seconds),
    '-t',
    `${seconds}`,
    ...codecs,
    `file:${path}`,
  ]);
  const film = await probeFilm(path);
  const rungs = qualities.map((name) => RUNGS[name]);
  const encodings = await encodeFilm(film, {
    rungs,
    preset: 'ultrafast',
    share: 1,
    folder,
    progress() {},
    warn() {},
  });
  const half = film.durationMs / 2;
  const subtitles = CAPTIONS.map(({ lines, ...track }) => ({
    ...track,
    cues: lines.map((text, n) => ({
      text,
      startMs: Math.round(n * half),
      endMs: Math.round((n + 1) * half),
    })),
  }));
  const poster = await posterFromFrame(path, film.durationMs);
  return {
    draft: { name: sample.name, description: sample.description, film, poster, subtitles },
    encodings,
  };
}

/** Makes and publishes the library in `dir`, unless one is published there already. */
export async function ensureSampleLibrary(dir: string, options: SampleOptions = {}): Promise<void> {
  const { titles: count = SAMPLES.length, seconds = 18, qualities = ['240p', '360p'], log } = options;
  if (await currentGeneration(dir)) return;
  await changing(dir, async (scratch) => {
    if ((await findLibrary(dir))?.titles.length) return;
    if (!(await findLibrary(dir))) await checkVacant(dir);
    log?.('Making the sample films (once)');
    const shelves = SAMPLES.slice(0, count).map(async (sample, n) => {
      const length = Math.max(2, Math.round(seconds * sample.length));
      const { draft, encodings } = await encodeSample(
        sample,
        length,
        qualities,
        join(scratch, `sample-${n}`),
      );
      const titles: StoredTitle[] = [];
      for (let copy = 0; n + copy * SAMPLES.length < count; copy++) {
        const name = copy === 0 ? draft.name : `${draft.name} ${copy + 1}`;
        const title = await makeTitle({ ...draft, name }, encodings, scratch);
        if (!title) throw new Error(`The sample "${name}" overran its bit rate`);
        titles.push(title);
      }
      return titles;
    });
    // None may still be writing when a failure has the scratch folder removed.
    await Promise.allSettled(shelves);
    const titles = (await Promise.all(shelves)).flat();
    await saveSettings(dir, { qualities: [...qualities] });
    for (const title of titles) await shelve(dir, title);
  });
  await publish(dir);
}
