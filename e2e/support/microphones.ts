/**
 * Microphones that can be plugged and unplugged, which Chromium's fake ones can't. Each gives a real stream at
 * its own sample rate, which starts the same speech afresh whenever it is opened.
 */
import type { Page } from '@playwright/test';
import { encodeWav, type Sound } from '../audio/wav.ts';

const LOOP_SECONDS = 20;

interface Sockets {
  plug(label: string, sampleRate: number): void;
  unplug(label: string): void;
  inUse(): string[];
}
declare const sockets: Sockets;

/** Runs in the page. */
function install(wav: string): void {
  const rates = new Map<string, number>();
  const opened: { label: string; track: MediaStreamTrack }[] = [];
  const live = (): typeof opened => opened.filter(({ track }) => track.readyState === 'live');
  const { mediaDevices } = navigator;

  mediaDevices.enumerateDevices = async (): Promise<MediaDeviceInfo[]> =>
    [...rates.keys()].map((label) => ({ kind: 'audioinput', deviceId: label, label }) as MediaDeviceInfo);

  mediaDevices.getUserMedia = async (constraints): Promise<MediaStream> => {
    const wanted = (constraints?.audio as { deviceId?: { exact: string } } | undefined)?.deviceId?.exact;
    const label = wanted ?? [...rates.keys()][0] ?? '';
    const sampleRate = rates.get(label);
    if (!sampleRate) throw new DOMException('', wanted ? 'OverconstrainedError' : 'NotFoundError');
    const context = new AudioContext({ sampleRate, latencyHint: 'playback' });
    const bytes = await (await fetch(`data:audio/wav;base64,${wav}`)).arrayBuffer();
    const source = new AudioBufferSourceNode(context, {
      buffer: await context.decodeAudioData(bytes),
      loop: true,
    });
    const { stream } = source.connect(
      context.createMediaStreamDestination(),
    ) as MediaStreamAudioDestinationNode;
    source.start();
    opened.push(...stream.getTracks().map((track) => ({ label, track })));
    return stream;
  };

  const controls: Sockets = {
    plug(label, sampleRate) {
      rates.set(label, sampleRate);
      mediaDevices.dispatchEvent(new Event('devicechange'));
    },
    unplug(label) {
      rates.delete(label);
      for (const { track } of live().filter((each) => each.label === label)) {
        track.stop();
        track.dispatchEvent(new Event('ended'));
      }
      mediaDevices.dispatchEvent(new Event('devicechange'));
    },
    inUse: () => live().map(({ label }) => label),
  };
  Object.assign(globalThis, { sockets: controls });
}

export class Microphones {
  readonly #page: Page;

  private constructor(page: Page) {
    this.#page = page;
  }

  /** Call it before the page loads, in a context that bypasses its content security policy. None is plugged in. */
  static async fit(page: Page, { samples, sampleRate }: Sound): Promise<Microphones> {
    const wav = encodeWav({ samples: samples.subarray(0, LOOP_SECONDS * sampleRate), sampleRate });
    await page.addInitScript(install, Buffer.from(wav).toString('base64'));
    return new Microphones(page);
  }

  /** The one that has been plugged in longest is the system's default. */
  plug(label: string, sampleRate: number): Promise<void> {
    return this.#page.evaluate((it) => sockets.plug(it.label, it.sampleRate), { label, sampleRate });
  }

  unplug(label: string): Promise<void> {
    return this.#page.evaluate((it) => sockets.unplug(it), label);
  }

  inUse(): Promise<string[]> {
    return this.#page.evaluate(() => sockets.inUse());
  }
}
