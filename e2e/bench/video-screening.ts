/** Times one film in Chromium, on the built servers, while a crowd downloads others from the same two object servers. */
import { Agent, request } from 'node:http';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Request } from '@playwright/test';
import { currentGeneration } from '@sotto/coordinator/video/library/publish';
import { ensureSampleLibrary, SAMPLES } from '@sotto/coordinator/video/library/samples';
import { CHUNK_MS } from '@sotto/shared/video/catalogue';
import type { DownloadHost, RunningDownload } from '@sotto/shared/video/download';
import { SLOT_MS } from '@sotto/shared/video/pyramid';
import { columnsToPlay } from '@sotto/shared/video/stream';
import { downloadHost } from '../../web-client/src/video/network/download-host.ts';
import { KeyServer } from '../../web-client/src/video/network/key-server.ts';
import { launchBrowser } from '../support/browser.ts';
import { type Choice, watchFilm } from '../support/film-viewer.ts';
import { Server } from '../support/server.ts';
import { Viewer } from '../support/viewer.ts';

export const LIBRARY_TITLES = 64;
export const OTHERS = 100;
const FILM_SECONDS = 40;
/** The others arrive evenly over this time, which spreads them over the tiers. */
const ARRIVALS_MS = 15_000;

export interface Screening {
  readonly startupSeconds: number;
  /** The samples are light, and play on fewer chunks than a film at the full rate would. This is until it has those. */
  readonly firstChunksSeconds: number;
  readonly stalls: number;
  readonly playedSeconds: number;
  readonly bitsPerSecond: number;
  /** The chunks that the others checked while the film played, over those that their pace called for. */
  readonly othersPace: number;
}

/** The others stand for devices elsewhere, so they use Node's cheapest client rather than take the servers' cores. */
function leanHost(agent: Agent): DownloadHost {
  const post: DownloadHost['post'] = (url, body, replyBytes) =>
    new Promise((resolve) => {
      const sent = request(url, { method: 'POST', agent }, (response) => {
        const pieces: Buffer[] = [];
        response.on('data', (piece: Buffer) => pieces.push(piece));
        response.on('close', () => {
          const reply = Buffer.concat(pieces);
          resolve(reply.length === replyBytes ? reply : undefined);
        });
      });
      sent.on('error', () => resolve(undefined)).end(body);
    });
  return { ...downloadHost(0), post };
}

/** Each starts another title as soon as one has arrived, so all are downloading all the time. */
class Crowd {
  sound = 0;
  corrupt = 0;
  readonly #downloads: RunningDownload[] = [];
  readonly #agent = new Agent({ keepAlive: true });
  #leaving = false;

  async arrive(choice: Omit<Choice, 'title'>): Promise<void> {
    for (let seat = 0; seat < OTHERS; seat++) {
      void this.#watch(seat, choice);
      await sleep(ARRIVALS_MS / OTHERS);
    }
  }

  leave(): void {
    this.#leaving = true;
    for (const download of this.#downloads) download.stop();
    this.#agent.destroy();
  }

  async #watch(seat: number, choice: Omit<Choice, 'title'>): Promise<void> {
    for (let title = seat; !this.#leaving; title++) {
      const download = watchFilm(
        { ...choice, title: title % LIBRARY_TITLES },
        (_column, payload) => {
          this[payload ? 'sound' : 'corrupt']++;
        },
        leanHost(this.#agent),
      );
      this.#downloads[seat] = download;
      await download.finished;
    }
  }
}

/** Runs in the page, from before the click until the film's end. A stall is any wait for data once it has begun. */
const STOPWATCH = `new Promise((resolve, reject) => {
  let [clickMs, playingMs, stalls] = [undefined, undefined, 0];
  const on = (type, listener) => addEventListener(type, listener, true);
  on('click', (event) => (clickMs ??= event.timeStamp));
  on('playing', () => (playingMs ??= performance.now()));
  on('waiting', () => playingMs && stalls++);
  on('ended', ({ target }) =>
    resolve({ startupSeconds: (playingMs - clickMs) / 1000, stalls, playedSeconds: target.currentTime }));
  setTimeout(() => reject(new Error('the film did not end')), ${2 * FILM_SECONDS * 1000});
})`;

export async function screen(dir: string, progress: (message: string) => void): Promise<Screening> {
  const library = join(dir, 'library');
  await ensureSampleLibrary(library, { titles: LIBRARY_TITLES, seconds: FILM_SECONDS, qualities: ['360p'] });
  const published = await currentGeneration(library);
  if (!published) throw new Error('the library was not published');
  const { name: generation, catalogue } = published;

  const server = await Server.start(['--no-echo', '--library', library, '--local-object-servers']);
  const crowd = new Crowd();
  const browser = await launchBrowser();
  try {
    const origins = (await new KeyServer(() => '', server.url).objectServers())?.origins;
    if (!origins) throw new Error('the server names no object servers');
    const viewer = new Viewer(await browser.newPage());
    await viewer.arrive(server.url, 'Viewer');
    await viewer.show('Films');
    const longest = `${SAMPLES.find(({ length }) => length === 1)?.name} 16`;
    await viewer.page.getByLabel('Search films').fill(longest);
    await viewer.pick(longest);
    progress(`${OTHERS} others are arriving`);
    await crowd.arrive({ origins, generation, catalogue, quality: 0 });

    progress('Watching');
    const lastNeeded = `?column=${columnsToPlay(0) - 1}`;
    let neededMs = Number.NaN;
    const ended = (request: Request): void => {
      if (request.url().endsWith(lastNeeded)) neededMs = performance.now();
    };
    // Chromium can report a reply that was read whole, as a stream, as aborted. A real failure is repeated later.
    viewer.page.on('requestfinished', ended).on('requestfailed', ended);
    const [soundBefore, startMs] = [crowd.sound, performance.now()];
    const [timed] = await Promise.all([
      viewer.page.evaluate<Omit<Screening, 'firstChunksSeconds' | 'bitsPerSecond' | 'othersPace'>>(STOPWATCH),
      viewer.watch(),
    ]);
    if (timed.playedSeconds < FILM_SECONDS - 1) throw new Error(`the film ended at ${timed.playedSeconds} s`);
    if (crowd.corrupt > 0) throw new Error(`${crowd.corrupt} of the others' chunks failed their check`);
    return {
      ...timed,
      firstChunksSeconds: (neededMs - startMs) / 1000,
      bitsPerSecond: (8000 * (catalogue.qualities[0]?.chunkBytes ?? 0)) / CHUNK_MS,
      othersPace: (crowd.sound - soundBefore) / ((OTHERS * (performance.now() - startMs)) / SLOT_MS),
    };
  } finally {
    crowd.leave();
    await browser.close();
    await server.stop();
  }
}
