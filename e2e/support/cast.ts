/** The servers and people of one test or benchmark, and their clean-up. */
import type { Browser, BrowserContext, BrowserContextOptions } from '@playwright/test';
import { type Speech, speech, type Voice } from '../audio/speech.ts';
import { type BrowserOptions, launchBrowser } from './browser.ts';
import { fitEars } from './ears.ts';
import { Server } from './server.ts';
import { User } from './user.ts';

export const SPEECH_SECONDS = 90;

/** A user with a browser process and a voice of their own, whose microphone and speaker are recorded. */
export class Speaker extends User {
  readonly speech: Speech;

  constructor(user: User, spoken: Speech) {
    super(user.page);
    this.speech = spoken;
  }
}

export class Cast {
  /** Uncaught errors and breaches of the content security policy, from every page. */
  readonly errors: string[] = [];
  readonly #cleanups: (() => Promise<unknown>)[] = [];
  #shared: Promise<Browser> | undefined;

  /** Has `cleanup` run by `close`, before all that were added earlier. */
  defer(cleanup: () => Promise<unknown>): void {
    this.#cleanups.unshift(cleanup);
  }

  async server(...flags: string[]): Promise<Server> {
    const server = await Server.start(flags);
    this.defer(() => server.stop());
    return server;
  }

  async browser(options?: BrowserOptions): Promise<Browser> {
    const browser = await launchBrowser(options);
    this.defer(() => browser.close());
    return browser;
  }

  /** A blank page with a profile of its own. Without `browser`, users share one process. */
  async user(options: BrowserContextOptions = {}, browser?: Browser): Promise<User> {
    if (!browser) this.#shared ??= this.browser();
    // With no graphics card, a ring's animation would take the processor from the call.
    const context = await ((browser ?? (await this.#shared)) as Browser).newContext({
      reducedMotion: 'reduce',
      ...options,
    });
    this.watch(context);
    return new User(await context.newPage());
  }

  /** Adds its pages' errors to `errors`. */
  watch(context: BrowserContext): void {
    context.on('weberror', (error) => this.errors.push(String(error.error().stack)));
    context.on('console', (message) => {
      if (message.text().includes('Content Security Policy')) this.errors.push(message.text());
    });
  }

  async speaker(voice: Voice, url: string, name: string): Promise<Speaker> {
    const spoken = await speech(voice, SPEECH_SECONDS);
    // Unlike `microphone`, this repeats, so that a slow test never runs out of speech.
    const browser = await this.browser({ args: [`--use-file-for-fake-audio-capture=${spoken.path}`] });
    const speaker = new Speaker(await this.user({ bypassCSP: true }, browser), spoken);
    await fitEars(speaker.page);
    await speaker.arrive(url, name);
    return speaker;
  }

  async close(): Promise<void> {
    for (const cleanup of this.#cleanups.splice(0)) await cleanup();
  }
}
