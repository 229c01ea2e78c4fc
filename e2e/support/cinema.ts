/** A coordinator with two object servers, behind taps that record what each browser asks of them and can spoil it. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { buffer } from 'node:stream/consumers';
import { decodeChunkRequest } from '@sotto/shared/video/chunk-request';
import { OBJECTS_FOLDER } from '@sotto/shared/video/layout';
import type { Cast } from './cast.ts';
import { CLI } from './server.ts';
import { Viewer } from './viewer.ts';

/** All of a request but its share's bits. */
export interface Seen {
  readonly path: string | undefined;
  readonly headers: readonly string[];
  readonly bytes: number;
  readonly generation: string;
  readonly quality: number;
  readonly column: number;
  readonly slot: number;
}

/** Browsers are told apart by their user agents, which are their viewers' names. */
export class Tap {
  origin = '';
  /** The viewers for whom this server is dead. */
  readonly deadTo = new Set<string>();
  /** The column whose reply gets a bit flipped, for each viewer that has one. */
  readonly corrupts = new Map<string, number>();
  readonly #seen = new Map<string, Seen[]>();

  seen({ name }: Viewer): readonly Seen[] {
    return this.#seen.get(name) ?? [];
  }

  async start(cast: Cast, library: string): Promise<this> {
    const objects = ['--library', join(library, OBJECTS_FOLDER), '--port', '0', '--threads', '1'];
    const child = spawn(process.execPath, [CLI, 'video', 'serve', ...objects], {
      stdio: ['ignore', 'pipe', 'inherit'],
    });
    cast.defer(async () => child.kill() && once(child, 'exit'));
    const [banner] = (await once(createInterface(child.stdout), 'line')) as [string];
    const upstream = banner.slice(banner.indexOf('http'));

    const server = createServer(async (request, response) => {
      try {
        const viewer = request.headers['user-agent'] ?? '';
        const body = await buffer(request);
        const { share: _, ...asked } = decodeChunkRequest(body);
        const seen = {
          path: request.url,
          headers: Object.keys(request.headers).sort(),
          bytes: body.length,
          ...asked,
        };
        this.#seen.set(viewer, [...(this.#seen.get(viewer) ?? []), seen]);
        if (this.deadTo.has(viewer)) return void response.destroy();
        const answer = await fetch(new URL(request.url ?? '', upstream), { method: 'POST', body });
        const reply = Buffer.from(await answer.arrayBuffer());
        if (this.corrupts.get(viewer) === asked.column) reply.writeUInt8(reply.readUInt8(1000) ^ 1, 1000);
        response.writeHead(answer.status, Object.fromEntries(answer.headers)).end(reply);
      } catch {
        response.destroy();
      }
    });
    await once(server.listen(0, '127.0.0.1'), 'listening');
    cast.defer(async () => server.close().closeAllConnections());
    this.origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
    return this;
  }
}

export interface Cinema {
  readonly taps: readonly [Tap, Tap];
  /** Someone new, at the Films screen. */
  viewer(name: string): Promise<Viewer>;
}

export async function openCinema(cast: Cast, library: string): Promise<Cinema> {
  const taps = await Promise.all([new Tap().start(cast, library), new Tap().start(cast, library)]);
  const origins = taps.map((tap) => tap.origin).join();
  const server = await cast.server('--no-echo', '--library', library, '--object-servers', origins);
  return {
    taps,
    async viewer(name) {
      const viewer = new Viewer((await cast.user({ userAgent: name })).page);
      await viewer.arrive(server.url, name);
      await viewer.show('Films');
      return viewer;
    },
  };
}
