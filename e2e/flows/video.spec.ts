/** Films, from the catalogue to the last frame, and what the servers see of it. */
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { ensureSampleLibrary, SAMPLES } from '@sotto/coordinator/video/library/samples';
import { SLOT_MS } from '@sotto/shared/video/pyramid';
import { Schedule } from '@sotto/shared/video/schedule';
import { type Cinema, openCinema } from '../support/cinema.ts';
import { expect, test } from '../support/fixtures.ts';
import { CLI } from '../support/server.ts';
import type { Viewer } from '../support/viewer.ts';

/** The samples last 4, 6, 8 and 12 seconds, in 14 columns. */
const SECONDS = 12;
const COLUMNS = 14;

let folder: string;
let samples: string;

test.beforeAll(async () => {
  folder = mkdtempSync(join(tmpdir(), 'sotto-'));
  samples = join(folder, 'samples');
  await ensureSampleLibrary(samples, { seconds: SECONDS });
});
test.afterAll(() => rmSync(folder, { recursive: true, force: true }));

/** The picture must be that sample's, with its sun where the player's clock says that it is. */
async function expectPicture(viewer: Viewer, name: string): Promise<void> {
  const { sky = [], length = 0 } = SAMPLES.find((sample) => sample.name === name) ?? {};
  await expect(async () => {
    const [look, { time }] = [await viewer.look(), await viewer.state()];
    expect(Math.hypot(...sky.map((value, n) => value - (look.sky[n] ?? 0)))).toBeLessThan(20);
    const sunTime = ((look.sunAt * 640 - 36) / (640 - 72)) * length * SECONDS;
    expect(Math.abs(sunTime - time)).toBeLessThan(0.25);
  }).toPass({ timeout: 15_000 });
}

const cuesShown = (viewer: Viewer): Promise<string[]> =>
  viewer.video.evaluate((video: HTMLVideoElement) =>
    [...video.textTracks]
      .filter((track) => track.mode === 'showing')
      .flatMap((track) => [...(track.activeCues ?? [])].map((cue) => (cue as VTTCue).text)),
  );

const storedFiles = (viewer: Viewer): Promise<number> =>
  viewer.page.evaluate(async () => {
    let files = 0;
    for await (const entry of (await navigator.storage.getDirectory()).values()) {
      if (entry.kind === 'directory') for await (const _ of entry.keys()) files++;
    }
    return files;
  });

test('a film is found, plays, seeks and ends, and then resumes with no request', async ({ cast }) => {
  const { taps, viewer } = await openCinema(cast, samples);
  const ada = await viewer('Ada');
  const { page } = ada;
  await expect(ada.titles()).toHaveCount(4);
  await expect(ada.titles().first().locator('img')).toHaveJSProperty('naturalWidth', 400);
  await expect(ada.alert('One operator runs both')).toBeVisible();
  await expect(page.getByRole('list', { name: 'Film servers' }).getByRole('listitem')).toHaveText(
    taps.map((tap) => tap.origin),
  );
  await page.getByLabel('Search films').fill('MÖON night');
  await expect(ada.titles()).toHaveText([/Violet Night/]);
  await ada.pick('Violet Night');
  await page.getByLabel('Quality').selectOption({ index: 0 });

  await test.step('without room, nothing is asked for', async () => {
    const devTools = await page.context().newCDPSession(page);
    const { origin } = new URL(page.url());
    await devTools.send('Storage.overrideQuotaForOrigin', { origin, quotaSize: 100_000 });
    const asked = [...ada.asked];
    await ada.button('Watch').click();
    await expect(ada.alert('There isn’t room on this device')).toBeVisible();
    expect(ada.asked).toEqual(asked);
    await devTools.send('Storage.overrideQuotaForOrigin', { origin });
  });

  await ada.watch();
  await ada.expectPast(1);
  await ada.pause();
  await expectPicture(ada, 'Violet Night');
  expect((await ada.state()).height).toBe(240);
  await page.getByLabel('Subtitles').selectOption('French');
  await expect.poll(() => cuesShown(ada)).toEqual(['Personne ne sait que vous avez choisi ce film.']);

  await ada.seek(9);
  await expectPicture(ada, 'Violet Night');
  await expect.poll(() => cuesShown(ada)).toEqual(['Pas même les serveurs qui l’ont envoyé.']);
  await ada.button('Full screen').click();
  await expect(page.locator('video:fullscreen')).toBeVisible();
  await page.evaluate(() => document.exitFullscreen());
  await ada.play(2);
  await ada.expectEnded();
  expect((await ada.state()).time).toBeCloseTo(SECONDS, 0);

  await expect(ada.download).toBeHidden();
  await ada.seek(5);
  await expectPicture(ada, 'Violet Night');
  await ada.reload();
  await ada.show('Films');
  await expect(ada.titles()).toHaveCount(4);
  const asked = [...ada.asked];
  await ada.pick('Violet Night', 'On this device');
  await ada.button('Resume at 0:05').click();
  await ada.expectPast(5.2);
  await ada.pause();
  await expectPicture(ada, 'Violet Night');
  expect(ada.asked).toEqual(asked);
  expect(taps.map((tap) => tap.seen(ada).length)).toEqual([COLUMNS, COLUMNS]);

  await test.step('another title, whose download ends with the identity', async () => {
    await ada.button('All films').click();
    await ada.pick('Amber Evening');
    await ada.watch();
    await ada.expectPast(0.5);
    await ada.pause();
    await expectPicture(ada, 'Amber Evening');
    expect((await ada.state()).height).toBe(360);
    expect(await storedFiles(ada)).toBe(2);
    await ada.erase();
    expect(await storedFiles(ada)).toBe(0);
  });
});

/**
 * What the three servers saw, with time counted from the start. The order of columns follows the clock, so each is
 * held against that of a schedule which began at the same moment and knows of no title.
 */
function traceOf(
  { taps }: Cinema,
  viewer: Viewer,
  columns = COLUMNS,
): { coordinator: string[]; objectServers: object[][] } {
  const objectServers = taps.map((tap) => {
    const seen = tap.seen(viewer).toSorted((a, b) => a.slot - b.slot);
    const blind = new Schedule(columns);
    return seen.map(({ column, slot, path, ...rest }) => ({
      ...rest,
      path: path?.replace(`column=${column}`, ''),
      slot: slot - (seen[0]?.slot ?? 0),
      asPlanned: blind.due((slot - 1) * SLOT_MS)[0]?.column === column,
    }));
  });
  return { coordinator: viewer.asked, objectServers };
}

test('the servers see the same whatever the title, the viewer or the fault, and no key means no picture', async ({
  cast,
}) => {
  const cinema = await openCinema(cast, samples);
  const seated = async (name: string, title: string): Promise<Viewer> => {
    const viewer = await cinema.viewer(name);
    await viewer.pick(title);
    return viewer;
  };
  const viewers = await Promise.all([
    seated('Steady', 'Amber Evening'),
    seated('Restless', 'Violet Night'),
    seated('Cheated', 'Green Valley'),
    seated('Keyless', 'Blue Morning'),
  ]);
  const [steady, restless, cheated, keyless] = viewers;

  cinema.taps[1].corrupts.set(restless.name, 4);
  await cheated.worker('download').evaluate(() => {
    const honest = fetch;
    globalThis.fetch = async (url, init) => {
      const response = await honest(url, init);
      if (init?.method !== 'POST' || !String(url).startsWith('/v1/video/')) return response;
      return new Response(new Uint8Array(await response.arrayBuffer()).fill(0, 0, 32));
    };
  });
  await steady.worker('store').evaluate(`{
    const { createSyncAccessHandle } = FileSystemFileHandle.prototype;
    globalThis.openings = 0;
    FileSystemFileHandle.prototype.createSyncAccessHandle = function () {
      openings++;
      return createSyncAccessHandle.call(this);
    };
  }`);
  // The disk fills after three chunks.
  await cheated.worker('store').evaluate(`{
    const { write } = FileSystemSyncAccessHandle.prototype;
    let chunks = 0;
    FileSystemSyncAccessHandle.prototype.write = function (bytes, options) {
      if (bytes.length > 4096 && ++chunks > 3) throw new DOMException('', 'QuotaExceededError');
      return write.call(this, bytes, options);
    };
  }`);
  await keyless.page.evaluate(() => {
    MediaKeySession.prototype.update = async () => {};
    addEventListener('waitingforkey', () => document.body.setAttribute('data-waiting-for-key', ''), true);
  });

  await Promise.all([
    steady.watch().then(async () => {
      await steady.expectEnded();
      // A request now would give away the film's length.
      await steady.button('All films').click();
      await expect(steady.titles()).toHaveCount(4);
    }),
    restless.watch().then(async () => {
      await restless.expectPast(0.2);
      await restless.pause();
      await expect(restless.alert('Some of this download is damaged')).toBeVisible();
      await restless.seek(4.5);
      await restless.button('Skip the gap').click();
      await expectPicture(restless, 'Violet Night');
      expect((await restless.state()).time).toBeCloseTo(6.2);
      await restless.show('Contacts');
      await restless.show('Films');
    }),
    cheated.watch().then(async () => {
      await expect(cheated.alert('The server sent the wrong key')).toBeVisible();
      await expect(cheated.alert('This device is out of space')).toBeVisible();
    }),
    keyless.watch().then(() => expect(keyless.page.locator('[data-waiting-for-key]')).toBeAttached()),
  ]);
  for (const viewer of viewers) await expect(viewer.download).toBeHidden();

  // The browser has the whole of this film, and can make nothing of it.
  await expect.poll(async () => (await keyless.state()).buffered[1]).toBeGreaterThan(5.9);
  expect((await keyless.state()).time).toBe(0);
  expect(Math.max(...(await keyless.look()).sky)).toBeLessThan(60);
  expect((await cheated.state()).time).toBe(0);

  // Opening the file for each chunk would hold up the start on a busy device.
  expect(await steady.worker('store').evaluate('openings')).toBeLessThan(COLUMNS);

  const planned = Array.from({ length: COLUMNS }, (_, slot) => ({ slot, asPlanned: true }));
  expect(traceOf(cinema, steady).objectServers).toMatchObject([planned, planned]);
  expect(steady.asked.filter((request) => request.startsWith('POST'))).toHaveLength(1);
  for (const viewer of viewers) expect(traceOf(cinema, viewer), viewer.name).toEqual(traceOf(cinema, steady));

  const asked = steady.asked.length;
  await steady.button('Refresh').click();
  await expect.poll(() => steady.asked.slice(asked)).toEqual(['GET /v1/video/terms 0']);
});

test('a long film plays in parts within a bounded buffer, through a dead server and a late start', {
  tag: '@long',
}, async ({ cast }) => {
  const [library, film] = [join(folder, 'long'), join(folder, 'Long.mkv')];
  const source = [
    '-f',
    'lavfi',
    '-i',
    'testsrc2=size=96x54:rate=24000/1001',
    '-f',
    'lavfi',
    '-i',
    'anullsrc',
  ];
  execFileSync(process.env.SOTTO_FFMPEG ?? 'ffmpeg', [
    '-v',
    'error',
    ...source,
    '-t',
    '87',
    '-c:v',
    'mpeg4',
    '-c:a',
    'flac',
    film,
  ]);
  const video = (...args: string[]) =>
    execFileSync(process.execPath, [CLI, 'video', ...args, '--library', library], { stdio: 'pipe' });
  video('add', film, '--qualities', '240p,360p', '--preset', 'ultrafast');
  video('publish', '--length', '44s');

  const cinema = await openCinema(cast, library);
  const [patient, hasty] = await Promise.all([cinema.viewer('Patient'), cinema.viewer('Hasty')]);
  await patient.pick('Long');
  await patient.page.getByLabel('Part', { exact: true }).selectOption({ index: 1 });
  await patient.watch();
  await patient.expectPast(0.2);
  await patient.pause();

  await test.step('a server dies, and returns', async () => {
    cinema.taps[1].deadTo.add(patient.name);
    await expect(patient.alert('A film server isn’t answering')).toContainText(cinema.taps[1].origin);
    cinema.taps[1].deadTo.clear();
    await expect(patient.alert('A film server isn’t answering')).toBeHidden();
  });

  await test.step('leaving early and starting late are warned of, and do show', async () => {
    const columns = () => cinema.taps[0].seen(hasty).map(({ column }) => column);
    await hasty.pick('Long');
    await hasty.watch();
    await hasty.expectPast(0.2);
    await hasty.button('Stop').click();
    await expect(hasty.dialog('Stop the download?')).toContainText('guess that your film was short');
    await hasty.button('Stop it').click();
    await hasty.button('All films').click();
    await hasty.pick('Long', 'On this device');
    await hasty.button('Fetch only the rest').click();
    await expect(hasty.dialog('Fetch only the rest?')).toContainText('at least that long');
    await hasty.button('Fetch the rest').click();
    await expect(hasty.video).toHaveJSProperty('readyState', 4);

    await hasty.seek(41);
    await hasty.button('Download from here').click();
    await expect(hasty.dialog('Download from here?')).toContainText('at least that long');
    await hasty.button('Move the download').click();
    await hasty.expectEnded();
    await expect(hasty.download).toBeHidden();
    expect(columns().filter((column) => column === 1)).toHaveLength(1);
    expect(columns().slice(-7)).toEqual([0, 40, 41, 42, 43, 44, 45]);
    expect(traceOf(cinema, hasty, 46).objectServers[0]).toContainEqual(
      expect.objectContaining({ asPlanned: false }),
    );
    await expect(hasty.button('Next part')).toBeVisible();
  });

  await expect(patient.download).toBeHidden({ timeout: 40_000 });
  await expect.poll(async () => (await patient.state()).buffered[1]).toBeGreaterThan(30);
  expect((await patient.state()).buffered[1]).toBeLessThan(36);
  await patient.seek(29);
  await patient.play(8);
  await patient.expectEnded();
  const { time, buffered } = await patient.state();
  expect(time).toBeCloseTo(43, 0);
  expect(buffered[0]).toBeGreaterThan(18);
  await patient.seek(2);
  await patient.play();
  await patient.expectPast(2.3);
});
