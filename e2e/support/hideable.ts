/**
 * A user whose tab can really be hidden. A browser that Playwright launches has background throttling off, and
 * its pages always count as visible and focused. So this one is started by hand, and joined without those settings.
 */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { chromium, expect } from '@playwright/test';
import { speech, type Voice } from '../audio/speech.ts';
import { type Cast, SPEECH_SECONDS } from './cast.ts';
import { fitEars } from './ears.ts';
import { User } from './user.ts';

const FLAGS = [
  '--headless',
  '--no-sandbox',
  '--no-first-run',
  '--mute-audio',
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-dev-shm-usage',
  '--password-store=basic',
  '--use-mock-keychain',
  '--window-size=1280,900',
  '--remote-debugging-port=0',
  '--use-fake-device-for-media-stream',
  '--use-fake-ui-for-media-stream',
  '--allow-loopback-in-peer-connection',
];

export class Hideable extends User {
  /** A blank page, with a voice and ears. */
  static async launch(cast: Cast, voice: Voice): Promise<Hideable> {
    const { path } = await speech(voice, SPEECH_SECONDS);
    const profile = await mkdtemp(join(tmpdir(), 'sotto-profile-'));
    cast.defer(() => rm(profile, { recursive: true, force: true, maxRetries: 5 }));
    const child = spawn(
      process.env.SOTTO_CHROMIUM ?? 'chromium',
      [...FLAGS, `--user-data-dir=${profile}`, `--use-file-for-fake-audio-capture=${path}`, 'about:blank'],
      { stdio: ['ignore', 'ignore', 'pipe'] },
    );
    cast.defer(async () => child.kill() && once(child, 'exit'));
    const endpoint = await new Promise<string>((resolve, reject) => {
      createInterface(child.stderr).on('line', (line) => {
        if (line.startsWith('DevTools listening')) resolve(line.slice(line.indexOf('ws://')));
      });
      child.once('error', reject).once('exit', (code) => reject(new Error(`Chromium ended with ${code}`)));
    });
    const [context] = (await chromium.connectOverCDP(endpoint, { noDefaults: true })).contexts();
    if (!context) throw new Error('Chromium has no profile open');
    cast.watch(context);
    const page = await context.newPage();
    const session = await context.newCDPSession(page);
    await session.send('Page.enable');
    await session.send('Page.setBypassCSP', { enabled: true });
    await fitEars(page);
    return new Hideable(page);
  }

  /** Opens another tab in front. */
  async hide(): Promise<void> {
    await (await this.page.context().newPage()).bringToFront();
    await expect.poll(() => this.page.evaluate('document.visibilityState')).toBe('hidden');
  }

  async reveal(): Promise<void> {
    await this.page.bringToFront();
    await expect.poll(() => this.page.evaluate('document.visibilityState')).toBe('visible');
  }
}
