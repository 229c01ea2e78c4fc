/** Runs the built `sotto serve` as a process of its own, on loopback, with a scratch data folder. */
import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { descendantsOf } from './processes.ts';
import { waitFor } from './wait.ts';

export const CLI: string = fileURLToPath(new URL('../../coordinator/dist/cli.js', import.meta.url));

export class Server {
  readonly dataDir: string = mkdtempSync(join(tmpdir(), 'sotto-'));
  /** What it has written to standard error, a line each. */
  readonly log: string[] = [];
  /** The same for standard output. */
  readonly output: string[] = [];
  url = '';
  #process: ChildProcess | undefined;

  constructor(private readonly nodeFlags: readonly string[] = []) {}

  static async start(flags: readonly string[] = []): Promise<Server> {
    const server = new Server();
    await server.resume(flags);
    return server;
  }

  get pid(): number {
    if (!this.#process?.pid) throw new Error('the server is not running');
    return this.#process.pid;
  }

  /** The native workers that it has started. */
  get workerPids(): number[] {
    return descendantsOf(this.pid)
      .filter(({ parent, name }) => parent === this.pid && name.endsWith('sotto-worker'))
      .map(({ pid }) => pid);
  }

  /** Waits for it to say that something is "`words` on port N". */
  async portOf(words: string): Promise<number> {
    const port = (): number =>
      Number(new RegExp(`${words} on port (\\d+)`).exec(this.output.join())?.[1] ?? 0);
    await waitFor(`the port of "${words}"`, () => port() > 0, 15_000);
    return port();
  }

  /** Starts it again, on the same port and with the same data. */
  async resume(flags: readonly string[] = []): Promise<void> {
    const port = this.url ? new URL(this.url).port : '0';
    const command = [CLI, 'serve', '--port', port, '--data', this.dataDir, ...flags];
    const child = spawn(process.execPath, [...this.nodeFlags, ...command]);
    this.#process = child;
    createInterface(child.stderr).on('line', (line) => this.log.push(line));
    this.url = await new Promise((resolve, reject) => {
      createInterface(child.stdout)
        .on('line', (line) => this.output.push(line))
        .once('line', (line) => resolve(line.slice(line.indexOf('http'))));
      child.once('close', (code) =>
        reject(new Error(`sotto serve ended with ${code}:\n${this.log.join('\n')}`)),
      );
    });
  }

  async halt(signal: NodeJS.Signals = 'SIGTERM'): Promise<void> {
    if (this.#process?.kill(signal)) await once(this.#process, 'exit');
    this.#process = undefined;
  }

  async stop(): Promise<void> {
    await this.halt();
    rmSync(this.dataDir, { recursive: true, force: true, maxRetries: 5 });
  }
}
