/** The files that people really have go in, and come out of the columns upright, in step and decryptable. */
import { once } from 'node:events';
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import {
  keyIdOf,
  MAX_DESCRIPTION_LENGTH,
  MAX_NAME_LENGTH,
  MAX_POSTER_BYTES,
} from '@sotto/shared/video/catalogue';
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { addTitles } from '../../src/video/library/add.ts';
import { sizeAt } from '../../src/video/library/encode.ts';
import { MAX_POSTER_FILE_BYTES } from '../../src/video/library/poster.ts';
import { MAX_PICTURE_SIDE, MAX_SOUND_CHANNELS } from '../../src/video/library/probe.ts';
import { publish } from '../../src/video/library/publish.ts';
import { RUNGS } from '../../src/video/library/qualities.ts';
import { SILENT } from '../../src/video/library/reporter.ts';
import { MAX_SUBTITLE_TRACKS } from '../../src/video/library/subtitles.ts';
import { fetchRow, ffmpeg, flag, frameOf, QUICK, snapshot } from './films.ts';

const folder = mkdtempSync(join(tmpdir(), 'sotto-'));
const library = join(folder, 'my films, 100%');
const at = (name: string) => join(folder, name);
afterAll(() => rmSync(folder, { recursive: true, force: true }));

/** Sets the matrix in the first track's header, as a phone held upright does. */
function turnClockwise(path: string) {
  const file = readFileSync(path);
  const matrix = file.indexOf('tkhd') + 44;
  for (const [n, value] of [0, 1, 0, -1, 0].entries()) file.writeInt32BE(value << 16, matrix + 4 * n);
  writeFileSync(path, file);
}

beforeAll(async () => {
  const uneven = "select='lt(mod(n,10),3)+gt(n,80)'";
  const hdr = '-pix_fmt yuv420p10le -color_trc arib-std-b67 -color_primaries bt2020 -colorspace bt2020nc';
  ffmpeg(
    `-f lavfi -i ${flag(64, 36, '30')},${uneven} -f lavfi -i sine=d=3 -t 3 -fps_mode vfr ${hdr} -metadata location=+48.85+002.29/`,
    [at('Été à Nîmes.mov')],
  );
  turnClockwise(at('Été à Nîmes.mov'));

  writeFileSync(at('inner.srt'), '1\n00:00:01,000 --> 00:00:03,000\nGuten Tag\n');
  const centreOnly = 'sine=d=5,pan=5.1|FC=c0';
  const streams = '-map 0 -map 1 -map 2 -c:v ffv1 -c:a ac3 -metadata:s:s language=ger';
  ffmpeg(`-f lavfi -i ${flag(63, 35, '24000/1001')},setsar=2,trim=end=3 -f lavfi -i ${centreOnly} -i`, [
    at('inner.srt'),
    ...streams.split(' '),
    at('-concat:a%d.mkv'),
  ]);

  // As a browser records it: no stated length.
  writeFileSync(
    at('silent.webm'),
    ffmpeg(`-f lavfi -i ${flag(64, 36, '60')} -t 2.01 -c:v libvpx -f webm pipe:1`),
  );
  ffmpeg(
    '-f lavfi -i color=gray:size=426x240:rate=30,noise=alls=100:allf=t -t 3 -c:v mpeg4 -q:v 8 -movflags faststart',
    [at('noise.mp4')],
  );
  ffmpeg('-f lavfi -i color=gray:size=600x900,noise=alls=100 -frames:v 1 -update 1', [at('poster%d.png')]);

  const submissions = [
    { path: at('Été à Nîmes.mov') },
    { path: at('-concat:a%d.mkv') },
    { path: at('silent.webm') },
  ];
  await addTitles(library, [...submissions, { path: at('noise.mp4'), poster: at('poster%d.png') }], QUICK);
  await publish(library, { partMs: 4000 });
});

describe('what is taken', () => {
  it('a phone’s HDR film, turned and with a varying frame rate', async () => {
    const row = await fetchRow(library, 'Été à Nîmes');
    expect(frameOf(row, 1)).toBe('36x64 rrb');
    expect(row.title.parts[0].durationMs / 1000).toBeCloseTo(3, 1);
    expect(row.decode(0, 0, '-s 2x2 -pix_fmt gray -fps_mode passthrough -f rawvideo').length / 4).toBeOneOf([
      48, 50, 60,
    ]);
    expect(Buffer.from(row.header.tracks[0].init).includes('48.85')).toBe(false);
  });

  it('odd sizes and wide pixels, surround sound that outlasts the picture, and inner subtitles, in two parts', async () => {
    const [first, second] = [
      await fetchRow(library, '-concat:a%d', 0),
      await fetchRow(library, '-concat:a%d', 1, 1),
    ];
    expect([first.header.startMs, first.header.durationMs, second.header.startMs]).toEqual([0, 2000, 2000]);
    expect(frameOf(second, 1)).toBe('126x36 rbr');
    const sound = second.decode(1, 0, '-f s16le');
    expect(sound.length / 4 / 48_000).toBeCloseTo(2, 1);
    const samples = new Int16Array(Uint8Array.from(sound).buffer);
    for (const side of [0, 1]) expect(samples.some((value, n) => n % 2 === side && value > 500)).toBe(true);
    expect(first.header.subtitles).toEqual([{ label: 'German', language: 'de' }]);
    // The cue spans the cut, so both parts have it.
    for (const { segments } of [first, second])
      expect(segments[0].cues).toMatchObject([{ text: 'Guten Tag' }]);
  });

  it('a recording with no sound and no stated length', async () => {
    const row = await fetchRow(library, 'silent');
    expect(row.header.tracks.map(({ type }) => type)).toEqual([
      expect.stringMatching(/^video\/mp4; codecs="avc1\.[0-9a-f]{6}"$/),
    ]);
    expect(frameOf(row)).toBe('64x36 rbr');
  });

  it('a recording whose shape and channels change part of the way through', async () => {
    const halves = [`${flag(64, 36)} -f lavfi -i sine -ac 2`, `${flag(36, 64)} -f lavfi -i sine -ac 6`];
    for (const [n, half] of halves.entries())
      ffmpeg(`-f lavfi -i ${half} -t 2.5 -c:v libvpx -c:a ac3`, [at(`half${n}.mkv`)]);
    writeFileSync(at('halves.txt'), 'file half0.mkv\nfile half1.mkv\n');
    ffmpeg('-f concat -i', [at('halves.txt'), '-c', 'copy', at('changing.mkv')]);
    await addTitles(at('changing'), [{ path: at('changing.mkv') }], QUICK);
    await publish(at('changing'));
    const row = await fetchRow(at('changing'), 'changing');
    // More sound than time would put all the rest out of step.
    expect(row.decode(1, 1, '-f s16le').length / 4 / 48_000).toBeCloseTo(2, 0);
    const frame = row.decode(0, 2, '-frames:v 1 -pix_fmt rgb24 -f rawvideo');
    const redAt = (x: number) => frame[3 * (18 * 64 + x)];
    expect(redAt(4)).toBeLessThan(40);
    expect(redAt(26)).toBeGreaterThan(200);
  });

  it.each([10, 11])(
    '%i channels of sound that name no speakers, of which only the last is heard',
    async (count) => {
      const [name, warnings] = [`channels${count}`, []];
      const sound = `aevalsrc=${'0|'.repeat(count - 1)}sin(3000*t)`;
      ffmpeg(`-f lavfi -i ${flag()} -f lavfi -i ${sound} -t 0.5 -c:v ffv1 -c:a pcm_s16le`, [
        at(`${name}.mkv`),
      ]);
      const reporter = { ...SILENT, warn: (warning) => warnings.push(warning) };
      await addTitles(at(name), [{ path: at(`${name}.mkv`) }], { ...QUICK, reporter });
      await publish(at(name));
      const samples = new Int16Array(
        Uint8Array.from((await fetchRow(at(name), name)).decode(1, 0, '-f s16le')).buffer,
      );
      for (const side of [0, 1])
        expect(samples.some((value, n) => n % 2 === side && value > 2000)).toBe(true);
      expect(warnings).toEqual([expect.stringContaining(`${count} channels of sound name no speakers`)]);
    },
  );

  it('noise, which is held to the bit rate, with a poster that is hard to shrink', async () => {
    const { title, segments } = await fetchRow(library, 'noise');
    expect(segments[0].fragments[0].length).toBeGreaterThan(RUNGS['240p'].chunkBytes);
    expect(title.poster.length).toBeLessThanOrEqual(MAX_POSTER_BYTES);
    expect([...title.poster.subarray(0, 2)]).toEqual([0xff, 0xd8]);
  });

  it('shrinks a picture to fit, whichever way up it is', () => {
    expect(sizeAt({ width: 3840, height: 1600 }, RUNGS['720p'])).toEqual([1280, 534]);
    expect(sizeAt({ width: 1080, height: 1920 }, RUNGS['720p'])).toEqual([720, 1280]);
  });
});

describe('keys', () => {
  it('each title has its own, without which it is no picture, and none is among the objects', async () => {
    const [one, other] = [await fetchRow(library, 'silent'), await fetchRow(library, 'noise')];
    expect([...one.header.keyId]).toEqual([...keyIdOf(one.key)]);
    expect(() => one.decode(0, 0, '-xerror -f null', other.key)).toThrow();
    const files = snapshot(join(library, 'objects')).filter((entry) => entry.includes(' '));
    expect(files).toHaveLength(4);
    for (const file of files) {
      expect(readFileSync(join(library, 'objects', file.split(' ')[0])).includes(Buffer.from(one.key))).toBe(
        false,
      );
    }
  });
});

describe('what is refused', () => {
  const written = (name: string, bytes: string | Uint8Array) => {
    writeFileSync(at(name), bytes);
    return at(name);
  };
  const made = (name: string, args: string) => {
    ffmpeg(`-f lavfi -i ${args}`, [at(name)]);
    return at(name);
  };
  const good = { path: at('silent.webm'), name: 'New' };
  const half = (name: string) => readFileSync(at(name)).subarray(0, readFileSync(at(name)).length / 4);

  it.each([
    [/There is no file/, () => ({ path: at('missing.mp4') })],
    [/not an ordinary file/, () => ({ path: folder })],
    [/is empty/, () => ({ path: written('empty.mp4', '') })],
    [/is damaged, or is not an MP4/, () => ({ path: written('text.mp4', 'not a film') })],
    [/cut short: it should last 0:03/, () => ({ path: written('cut.mp4', half('noise.mp4')) })],
    [/holds no picture/, () => ({ path: made('song.m4a', 'sine=d=0.2') })],
    [/lasts under 200 ms/, () => ({ path: made('blink.mkv', 'color=size=16x16 -frames:v 1') })],
    [
      /limit is 8192 a side/,
      () => ({ path: made('wide.mkv', `color=size=${MAX_PICTURE_SIDE + 2}x2:d=1:r=1 -c:v ffv1`) }),
    ],
    [
      /limit is 12:00:00/,
      () => ({ path: made('long.mkv', 'color=size=16x16:rate=1/1000 -frames:v 45 -c:v ffv1') }),
    ],
    [
      /65 channels of sound, and the limit is 64/,
      () => ({
        path: made(
          'choir.mkv',
          `color=size=16x16 -f s16le -ac ${MAX_SOUND_CHANNELS + 1} -i /dev/zero -t 0.1 -c:a copy`,
        ),
      }),
    ],
    [/already a title "NOISE"/, () => ({ ...good, name: 'NOISE' })],
    [/title has 201 characters/, () => ({ ...good, name: 'x'.repeat(MAX_NAME_LENGTH + 1) })],
    [/description has 1001/, () => ({ ...good, description: 'x'.repeat(MAX_DESCRIPTION_LENGTH + 1) })],
    [
      /17 subtitle files/,
      () => ({ ...good, subtitles: Array(MAX_SUBTITLE_TRACKS + 1).fill({ path: at('inner.srt') }) }),
    ],
    [/not a JPEG, PNG or WebP/, () => ({ ...good, poster: at('inner.srt') })],
    [
      /limit is 32 MiB/,
      () => ({ ...good, poster: written('huge.png', new Uint8Array(MAX_POSTER_FILE_BYTES + 1)) }),
    ],
  ])('%s', async (message, submission) => {
    const before = snapshot(library);
    await expect(addTitles(library, [submission()], QUICK)).rejects.toThrow(message);
    expect(snapshot(library)).toEqual(before);
  });

  it('a playlist, which would have ffmpeg open other files or an address', async () => {
    let connections = 0;
    const server = createServer((socket) => socket.destroy(void connections++)).listen(0, '127.0.0.1');
    onTestFinished(() => void server.close());
    await once(server, 'listening');
    const url = `http://127.0.0.1:${server.address().port}/a.ts`;
    const hls = written(
      'list.m3u8',
      `#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n${url}\n#EXT-X-ENDLIST\n`,
    );
    const concat = written('list.mp4', 'ffconcat version 1.0\nfile noise.mp4\n');
    for (const path of [hls, concat])
      await expect(addTitles(at('new'), [{ path }])).rejects.toThrow(/not on whitelist/);
    expect(connections).toBe(0);
    expect(existsSync(at('new'))).toBe(false);
  });
});
