/**
 * A private PulseAudio server with one speaker and one microphone, neither of them real. Firefox runs no
 * AudioContext without a device, and has no way to take its microphone from a file.
 */
import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect } from '@playwright/test';
import { EAR_RATE, type Recording } from './ears.ts';

export class SoundCard {
  readonly #home = mkdtempSync(join(tmpdir(), 'sotto-pulse-'));
  readonly #socket = join(this.#home, 'socket');
  readonly #children: ChildProcess[] = [];
  /** The whole environment for a program that is to use this card. */
  readonly env: NodeJS.ProcessEnv = {
    ...process.env,
    HOME: this.#home,
    XDG_CONFIG_HOME: this.#home,
    XDG_RUNTIME_DIR: this.#home,
    PULSE_SERVER: `unix:${this.#socket}`,
  };

  /** Both devices run at `rate`. */
  static async start(rate: number): Promise<SoundCard> {
    const card = new SoundCard();
    const modules = [
      // Without `norewinds`, an idle sink works 2 s ahead, and a stream has to wait that long to start.
      `module-null-sink sink_name=speaker rate=${rate} norewinds=1`,
      `module-null-sink sink_name=room rate=${rate} channels=1 norewinds=1`,
      'module-remap-source source_name=microphone master=room.monitor',
      `module-native-protocol-unix socket=${card.#socket} auth-anonymous=1`,
    ];
    const flags = ['-n', '--exit-idle-time=-1', '--use-pid-file=no', '--disable-shm', '--realtime=no'];
    card.#run('pulseaudio', [...flags, ...modules.map((module) => `--load=${module}`)]);
    try {
      await expect.poll(() => existsSync(card.#socket), 'PulseAudio has started').toBe(true);
    } catch (error) {
      await card.stop();
      throw error;
    }
    return card;
  }

  /** Plays a WAV file into the microphone. */
  say(path: string): void {
    this.#run('pacat', ['--playback', '--device=room', '--file-format=wav', '--latency-msec=200', path]);
  }

  /** Starts recording the speaker. The function returned gives all so far. */
  listen(): () => Recording {
    const format = ['--format=float32le', `--rate=${EAR_RATE}`, '--channels=1', '--latency-msec=100'];
    const chunks: Buffer[] = [];
    const startMs = Date.now();
    this.#run('pacat', ['--record', '--device=speaker.monitor', ...format]).stdout?.on('data', (chunk) =>
      chunks.push(chunk),
    );
    return () => {
      const { buffer } = new Uint8Array(Buffer.concat(chunks));
      const speaker = new Float32Array(buffer, 0, buffer.byteLength >> 2);
      return { startMs, speaker, microphone: new Float32Array() };
    };
  }

  async stop(): Promise<void> {
    for (const child of this.#children.toReversed()) if (child.kill()) await once(child, 'exit');
    rmSync(this.#home, { recursive: true, force: true, maxRetries: 5 });
  }

  #run(program: string, args: readonly string[]): ChildProcess {
    const child = spawn(program, args, { env: this.env, stdio: ['ignore', 'pipe', 'ignore'] });
    this.#children.push(child);
    return child;
  }
}
