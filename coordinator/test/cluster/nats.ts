/** Runs the real NATS server on loopback, with JetStream in a scratch folder and otherwise its own defaults. */
import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';

const DEBIAN_PROGRAM = '/usr/sbin/nats-server';
const PROGRAM =
  process.env.SOTTO_NATS_SERVER ?? (existsSync(DEBIAN_PROGRAM) ? DEBIAN_PROGRAM : 'nats-server');

export class Nats {
  readonly dir: string = mkdtempSync(join(tmpdir(), 'sotto-nats-'));
  readonly storeDir: string = join(this.dir, 'store');
  readonly log: string[] = [];
  port = -1;
  #process: ChildProcess | undefined;

  /** `settings` are lines of its configuration file. */
  static async start(settings = '', { jetstream = true } = {}): Promise<Nats> {
    const nats = new Nats();
    const store = jetstream ? `jetstream { store_dir: "${nats.storeDir}", max_file_store: 4GB }` : '';
    writeFileSync(join(nats.dir, 'nats.conf'), `${store}\n${settings}\n`);
    await nats.resume();
    return nats;
  }

  get url(): string {
    return `nats://127.0.0.1:${this.port}`;
  }

  /** Starts it again, on the same port and with the same data. */
  async resume(): Promise<void> {
    const args = ['--config', join(this.dir, 'nats.conf'), '--addr', '127.0.0.1', '--port', `${this.port}`];
    const child = spawn(PROGRAM, args, { stdio: ['ignore', 'ignore', 'pipe'] });
    this.#process = child;
    await new Promise<void>((resolve, reject) => {
      createInterface(child.stderr).on('line', (line) => {
        this.log.push(line);
        this.port = Number(/client connections on .*:(\d+)$/.exec(line)?.[1] ?? this.port);
        if (line.endsWith('Server is ready')) resolve();
      });
      child.once('error', reject);
      child.once('close', () => reject(new Error(`nats-server ended:\n${this.log.join('\n')}`)));
    });
  }

  async halt(signal: NodeJS.Signals = 'SIGTERM'): Promise<void> {
    if (this.#process?.kill(signal)) await once(this.#process, 'exit');
    this.#process = undefined;
  }

  async stop(): Promise<void> {
    await this.halt('SIGKILL');
    rmSync(this.dir, { recursive: true, force: true });
  }
}
