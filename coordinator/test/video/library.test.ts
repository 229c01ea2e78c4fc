/** The library's commands, its generations, and what an interruption leaves behind. */

import { type SpawnSyncReturns, spawnSync } from 'node:child_process';
import {
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  truncateSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { MAX_ROWS } from '@sotto/shared/video/catalogue';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { addTitles } from '../../src/video/library/add.ts';
import { cutsOf, DEFAULT_MAX_PART_MS, defaultPartMs } from '../../src/video/library/padding.ts';
import { currentGeneration, GENERATION_GRACE_MS, publish } from '../../src/video/library/publish.ts';
import { SILENT } from '../../src/video/library/reporter.ts';
import { openLibrary, removeTitles, saveRecord } from '../../src/video/library/store.ts';
import { CLI, run } from '../command.ts';
import { scratch } from '../support.ts';
import { fetchRow, ffmpeg, flag, frameOf, QUICK, snapshot } from './films.ts';

const folder = mkdtempSync(join(tmpdir(), 'sotto-'));
const [original, short, long] = ['library', 'short.mkv', 'long.mkv'].map((name) => join(folder, name));
let added: SpawnSyncReturns<string>;

beforeAll(() => {
  ffmpeg(`-f lavfi -i ${flag()} -t 2 -c:v ffv1`, [short, ...'-t 9 -c:v ffv1'.split(' '), long]);
  const flags = ['--library', original, '--qualities', '360p,240p', '--preset', 'ultrafast'];
  added = spawnSync(process.execPath, [CLI, 'video', 'add', short, long, ...flags], { encoding: 'utf8' });
});
afterAll(() => rmSync(folder, { recursive: true, force: true }));

function copy(from: string | URL = original): string {
  const dir = join(scratch(), 'library');
  cpSync(from, dir, { recursive: true });
  return dir;
}

const generations = (dir: string) => readdirSync(join(dir, 'objects')).filter((name) => name !== 'current');

it('adds, lists, publishes and removes, and reports the cost of padding', async () => {
  expect(added).toMatchObject({ status: 0, stderr: expect.stringMatching(/100% {2}Encoding long/) });
  expect(added.stdout).toContain('2 titles in 2 parts, each padded to 0:12. 54% of that time is padding.');
  const dir = copy();
  const video = (...args: string[]) => run('video', ...args, '--library', dir).ended;
  const published = JSON.parse((await video('publish', '--length', '4s', '--json')).stdout);
  expect(published).toMatchObject({
    rows: 4,
    changed: true,
    titles: [{ name: 'long', parts: 3, published: true }, { parts: 1 }],
  });
  const file = join(dir, 'objects', published.generation, '240p.columns');
  expect(published.qualities[0].paddedBytes).toBe(readFileSync(file).length);

  expect((await video('remove', 'SHORT')).code).toBe(0);
  const { stdout } = await video('list');
  expect(stdout).toMatch(/0:09 +3 +50% +yes +long\n"short" is removed, but viewers see it until you publish/);
  expect(await video('publish', '--length', '4h')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('from 2s to 3h'),
  });
});

it('keeps a replaced generation untouched for a day, and then deletes it with its keys', async () => {
  const dir = copy();
  const nowMs = Date.now() + 5 * GENERATION_GRACE_MS;
  const first = await publish(dir);
  const files = snapshot(join(dir, 'objects', first.generation));
  expect(await publish(dir)).toMatchObject({ changed: false, generation: first.generation });

  await removeTitles(dir, ['long']);
  const prepared = await publish(dir, { prepare: true, nowMs });
  expect((await currentGeneration(dir)).name).toBe(first.generation);
  expect(await publish(dir, { nowMs })).toMatchObject({ changed: true, generation: prepared.generation });
  expect((await currentGeneration(dir)).catalogue).toMatchObject({
    sequence: 2,
    columns: 4,
    titles: [{ name: 'short' }],
  });

  await publish(dir, { nowMs: nowMs + GENERATION_GRACE_MS - 1000 });
  expect(snapshot(join(dir, 'objects', first.generation))).toEqual(files);
  expect(await publish(dir, { nowMs: nowMs + GENERATION_GRACE_MS + 1000 })).toMatchObject({ pruned: 1 });
  expect(generations(dir)).toEqual([prepared.generation]);
  expect(readdirSync(join(dir, 'keys'))).toEqual([`${prepared.generation}.keys`]);
});

it('is as it was after Ctrl+C, and clears up after a kill', async () => {
  const dir = copy();
  const before = snapshot(dir);
  const adding = run('video', 'add', long, '--title', 'Again', '--library', dir);
  await expect.poll(() => adding.output.stderr, { timeout: 60_000, interval: 5 }).toContain('Checking');
  adding.child.kill('SIGINT');
  expect(await adding.ended).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('The library is as it was'),
  });
  expect(snapshot(dir)).toEqual(before);

  mkdirSync(join(dir, '.sotto-work-killed/0badf00d'), { recursive: true });
  await expect(removeTitles(dir, ['short', 'nothing'])).rejects.toThrow('no title "nothing"');
  expect(snapshot(dir)).toEqual(before);
});

it('adds none of several films, and publishes nothing, if it is stopped part of the way', async () => {
  const dir = copy();
  await publish(dir);
  const before = snapshot(dir);
  const stoppedAt = (wanted: string) => {
    const controller = new AbortController();
    const task = (label, work) => work(() => label === wanted && controller.abort(new Error('stopped')));
    return { signal: controller.signal, reporter: { ...SILENT, task } };
  };
  const films = ['A', 'B'].map((name) => ({ path: short, name }));
  await expect(addTitles(dir, films, { ...QUICK, ...stoppedAt('Encoding B') })).rejects.toThrow('stopped');
  await expect(publish(dir, { partMs: 2000, ...stoppedAt('Writing the generation') })).rejects.toThrow(
    'stopped',
  );
  expect(snapshot(dir)).toEqual(before);
});

it('has commands take turns', async () => {
  const dir = copy();
  const results = await Promise.all([publish(dir), publish(dir)]);
  expect(results.map(({ changed }) => changed).sort()).toEqual([false, true]);
});

it('refuses other qualities, a folder that holds something else, a damaged title and too many parts', async () => {
  const dir = copy();
  await expect(addTitles(dir, [], { qualities: ['240p', '720p'] })).rejects.toThrow(
    'qualities are 240p,360p',
  );
  const other = scratch();
  mkdirSync(join(other, 'keys'));
  await expect(addTitles(other, [])).rejects.toThrow('Choose another folder');
  expect(existsSync(join(other, 'keys'))).toBe(true);

  const [title] = (await openLibrary(dir)).titles;
  truncateSync(join(title.folder, '360p.segments'), 100);
  await expect(publish(dir)).rejects.toThrow('The title "long" is damaged');
  await saveRecord(title.folder, { ...title, durationMs: MAX_ROWS * 2000 });
  await expect(publish(dir, { partMs: 2000 })).rejects.toThrow('16,385 parts, and the limit is 16,384');
  expect(generations(dir)).toEqual([]);
});

it('cuts a long title evenly', () => {
  expect(defaultPartMs([5000, 3 * DEFAULT_MAX_PART_MS])).toBe(DEFAULT_MAX_PART_MS);
  expect(cutsOf(61_500, 60_000).map(({ durationMs }) => durationMs)).toEqual([30_000, 31_500]);
});

it('publishes a library of version 1, and names a version that it does not know', async () => {
  const dir = copy(new URL('library-v1', import.meta.url));
  await publish(dir);
  expect(frameOf(await fetchRow(dir, 'Flag'))).toBe('64x36 rbr');
  writeFileSync(join(dir, 'library.json'), '{"version":2}');
  await expect(openLibrary(dir)).rejects.toThrow('has version 2, and this Sotto reads version 1');
});
