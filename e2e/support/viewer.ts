/** A person at the Films screen. */
import { expect, type Locator, type Page, type Worker } from '@playwright/test';
import { User } from './user.ts';

export interface Look {
  /** The colour at the top left of the picture. */
  readonly sky: number[];
  /** How far across the picture the middle of whatever is white lies, from 0 to 1. */
  readonly sunAt: number;
}

export class Viewer extends User {
  /** What the coordinator was asked about films: each request's method, path and size. */
  readonly asked: string[] = [];

  constructor(page: Page) {
    super(page);
    page.on('request', (request) => {
      const { pathname } = new URL(request.url());
      if (pathname.startsWith('/v1/video/'))
        this.asked.push(`${request.method()} ${pathname} ${request.postDataBuffer()?.length ?? 0}`);
    });
  }

  get video(): Locator {
    return this.page.locator('video');
  }

  get download(): Locator {
    return this.page.getByRole('region', { name: 'Download' });
  }

  titles(list: 'All films' | 'On this device' = 'All films'): Locator {
    return this.page.getByRole('region', { name: list }).getByRole('listitem');
  }

  alert(text: string): Locator {
    return this.page.getByRole('alert').filter({ hasText: text });
  }

  worker(name: 'download' | 'store'): Worker {
    const worker = this.page.workers().find((each) => each.url().includes(`/${name}.worker`));
    if (!worker) throw new Error(`the page has no ${name} Worker`);
    return worker;
  }

  /** Opens a title's dialog. */
  async pick(title: string, list?: 'On this device'): Promise<void> {
    await this.titles(list).filter({ hasText: title }).getByRole('button').click();
  }

  /** Starts the title whose dialog is open. */
  async watch(): Promise<void> {
    await this.button('Watch').click();
    await expect(this.download).toBeVisible();
  }

  state(): Promise<{ time: number; ended: boolean; height: number; buffered: number[] }> {
    return this.video.evaluate(({ currentTime, ended, videoHeight, buffered }: HTMLVideoElement) => ({
      time: currentTime,
      ended,
      height: videoHeight,
      buffered: buffered.length > 0 ? [buffered.start(0), buffered.end(buffered.length - 1)] : [],
    }));
  }

  async expectPast(seconds: number): Promise<void> {
    await expect.poll(async () => (await this.state()).time, { intervals: [100] }).toBeGreaterThan(seconds);
  }

  async expectEnded(): Promise<void> {
    await expect(this.video).toHaveJSProperty('ended', true, { timeout: 30_000 });
  }

  pause(): Promise<void> {
    return this.video.evaluate((video: HTMLVideoElement) => video.pause());
  }

  play(rate = 1): Promise<void> {
    return this.video.evaluate((video: HTMLVideoElement, playbackRate) => {
      video.playbackRate = playbackRate;
      void video.play().catch(() => {});
    }, rate);
  }

  seek(seconds: number): Promise<void> {
    return this.video.evaluate((video: HTMLVideoElement, time) => {
      video.currentTime = time;
    }, seconds);
  }

  /** Reads a screenshot, since a canvas is given only black for a protected picture. */
  async look(): Promise<Look> {
    const png = await this.video.screenshot();
    return this.page.evaluate(async (base64) => {
      const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
      const image = await createImageBitmap(new Blob([bytes]));
      const { width, height } = image;
      const canvas = new OffscreenCanvas(width, height).getContext('2d') as OffscreenCanvasRenderingContext2D;
      canvas.drawImage(image, 0, 0);
      // Below the rounded corners and above the browser's controls.
      const { data } = canvas.getImageData(0, 16, width, height / 2);
      let [white, across] = [0, 0];
      for (let pixel = 0; pixel < data.length / 4; pixel++) {
        if (Math.min(...data.subarray(4 * pixel, 4 * pixel + 3)) < 200) continue;
        white++;
        across += (pixel % width) / width;
      }
      return { sky: [...canvas.getImageData(16, 8, 1, 1).data.subarray(0, 3)], sunAt: across / white };
    }, png.toString('base64'));
  }
}
