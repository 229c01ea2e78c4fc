/** The processes of the helpers' benchmark: its servers, and `sotto help` behind a link of a fixed rate. */
import { type ChildProcess, fork, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { type AddressInfo, connect, createServer, type Server, type Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { pack, u8, u32 } from '@sotto/shared/bytes';
import { serverFrames } from '@sotto/shared/wire/codec';
import { build } from 'esbuild';
import { WebSocket } from 'ws';
import { CLI } from '../support/server.ts';
import { cpuSeconds } from './cpu.ts';
import { FEED, READERS_PATH, type ServerReady, type ServerSetup } from './helpers-server.ts';
import { nativeProgram } from './pir-load.ts';

const HOST = '127.0.0.1';

export interface Answers {
  readonly common: Uint8Array;
  /** By reader. */
  readonly owns: readonly Uint8Array[];
  readonly waitMs: number;
}

type Metrics = readonly { name: string; values: { value: number; labels: Record<string, string> }[] }[];

/** Bundled as the product's server is, since a loader of TypeScript would add to its heap and its threads. */
async function bundleServer(): Promise<string> {
  const outfile = fileURLToPath(new URL('../../build/helpers-server.mjs', import.meta.url));
  await build({
    entryPoints: [fileURLToPath(new URL('helpers-server.ts', import.meta.url))],
    outfile,
    bundle: true,
    format: 'esm',
    platform: 'node',
    plugins: [
      {
        name: 'npm-packages-outside',
        setup: (bundler) =>
          bundler.onResolve({ filter: /^[^./#]/ }, ({ path }) =>
            path.startsWith('@sotto/') ? undefined : { external: true },
          ),
      },
    ],
  });
  return outfile;
}

export class BenchServer {
  private constructor(
    private readonly child: ChildProcess,
    private readonly socket: WebSocket,
    private readonly dataDir: string,
    readonly ready: ServerReady,
  ) {}

  static async start(setup: Omit<ServerSetup, 'dataDir' | 'worker'>): Promise<BenchServer> {
    const dataDir = mkdtempSync(join(tmpdir(), 'sotto-'));
    const given = JSON.stringify({ ...setup, dataDir, worker: nativeProgram('sotto-worker') });
    const child = fork(await bundleServer(), [given], { execArgv: [] });
    const [ready] = (await Promise.race([once(child, 'message'), once(child, 'exit')])) as [ServerReady];
    if (child.exitCode !== null) throw new Error("The benchmark's server did not start");
    const socket = new WebSocket(`ws://${HOST}:${ready.port}${READERS_PATH}`, { perMessageDeflate: false });
    await once(socket, 'open');
    return new BenchServer(child, socket, dataDir, ready);
  }

  /** Of the coordinator and its worker, user and system, over all threads. */
  get cpuSeconds(): { readonly coordinator: number; readonly worker: number } {
    const [coordinator = 0, worker = 0] = this.ready.pids.map(cpuSeconds);
    return { coordinator, worker };
  }

  setQuery(reader: number, query: Uint8Array): Promise<unknown> {
    return new Promise((resolve) => this.socket.send(pack([u8(FEED.query), u32(reader), query]), resolve));
  }

  /** Resolves once all readers have their answers. */
  publish(version: number, rows: Uint8Array, readers: number): Promise<Answers> {
    const startMs = performance.now();
    const owns: Uint8Array[] = [];
    let count = 0;
    this.socket.send(pack([u8(FEED.rows), u32(version), rows]));
    return new Promise((resolve, reject) => {
      const timer = setTimeout(() => reject(new Error(`Only ${count} of ${readers} answers came`)), 60_000);
      this.socket.removeAllListeners('message').on('message', (bytes: Buffer) => {
        const frame = serverFrames.decode(bytes);
        if (frame.type !== 'answer') return;
        for (const { tag, own } of frame.channels) owns[tag - 1] = own;
        if (++count < readers) return;
        clearTimeout(timer);
        resolve({ common: frame.common, owns, waitMs: performance.now() - startMs });
      });
    });
  }

  /** A function that gives the sum of a metric, as it is now. */
  async metrics(): Promise<(name: string, label?: string) => number> {
    this.child.send('metrics');
    const [all] = (await once(this.child, 'message')) as [Metrics];
    return (name, label) =>
      (all.find((metric) => metric.name === `sotto_helper_${name}`)?.values ?? [])
        .filter(({ labels }) => !label || Object.values(labels).includes(label))
        .reduce((sum, { value }) => sum + value, 0);
  }

  async stop(): Promise<void> {
    this.socket.terminate();
    if (this.child.connected) {
      this.child.disconnect();
      await once(this.child, 'exit');
    }
    rmSync(this.dataDir, { recursive: true, force: true });
  }
}

/** The built `sotto help`, whose only way to the server is a relay that holds each direction to `mbit`. */
export class BenchHelper {
  readonly bytes = { down: 0, up: 0 };
  /** Set it to have one bit of the next large result flipped on its way. */
  isToCheat = false;
  readonly #relay: Server;
  #child: ChildProcess | undefined;

  constructor(
    serverPort: number,
    private readonly mbit: number,
  ) {
    this.#relay = createServer({ noDelay: true }, (helper) => {
      const server = connect({ port: serverPort, host: HOST, noDelay: true });
      void this.#carry(server, helper, 'down');
      void this.#carry(helper, server, 'up');
    });
  }

  async start(token: string): Promise<void> {
    await once(this.#relay.listen(0, HOST), 'listening');
    const url = `http://${HOST}:${(this.#relay.address() as AddressInfo).port}`;
    const child = spawn(process.execPath, [CLI, 'help', url, '--mbit', `${this.mbit}`], {
      env: { ...process.env, NODE_OPTIONS: '', SOTTO_HELPER_TOKEN: token },
      stdio: ['ignore', 'pipe', 'inherit'],
    });
    this.#child = child;
    const [line] = await Promise.race([once(child.stdout, 'data'), once(child, 'exit')]);
    if (!`${line}`.startsWith('Helping')) throw new Error(`sotto help said: ${line}`);
  }

  /** The most that the whole process has had resident. */
  get peakBytes(): number {
    return (
      1024 * Number(readFileSync(`/proc/${this.#child?.pid}/status`, 'utf8').match(/^VmHWM:\s*(\d+)/m)?.[1])
    );
  }

  stop(): void {
    this.#child?.kill('SIGKILL');
    this.#relay.close();
  }

  /** A chunk is passed on when a wire of this rate would have finished it. */
  async #carry(from: Socket, to: Socket, direction: 'down' | 'up'): Promise<void> {
    let freeAtMs = 0;
    from.on('error', () => to.destroy());
    try {
      for await (const chunk of from as AsyncIterable<Buffer>) {
        // A few milliseconds are made up, so that late timers don't lower the rate.
        freeAtMs = Math.max(freeAtMs, performance.now() - 5) + (8 * chunk.length) / (1000 * this.mbit);
        if (freeAtMs > performance.now()) await sleep(freeAtMs - performance.now());
        if (direction === 'up' && this.isToCheat && chunk.length > 2 ** 15) {
          chunk.writeUInt8(chunk.readUInt8(2 ** 14) ^ 128, 2 ** 14);
          this.isToCheat = false;
        }
        this.bytes[direction] += chunk.length;
        to.write(chunk);
      }
    } catch {
      // A broken socket ends the relay as a closed one does.
    }
    to.end();
  }
}
