/** A proxy in front of a real server that writes down all that it sees of a client: requests, and frames. */
import { once } from 'node:events';
import { createServer, type IncomingMessage, request, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { clientFrames } from '@sotto/shared/wire/codec';
import type { ClientFrame } from '@sotto/shared/wire/frames';
import { WebSocket, WebSocketServer } from 'ws';

export type Observation = { readonly atMs: number } & (
  | { readonly kind: 'request'; readonly path: string }
  | { readonly kind: 'open' | 'close' }
  | { readonly kind: 'frame'; readonly frame: ClientFrame; readonly bytes: number }
);

/** Changes a script on its way to the browser, to make a client that misbehaves. */
export type Patch = (path: string, script: string) => string;

export class Wiretap {
  readonly seen: Observation[] = [];
  readonly #target: string;
  readonly #patch: Patch | undefined;
  readonly #server = createServer((incoming, response) => this.#forward(incoming, response));
  readonly #sockets = new WebSocketServer({ server: this.#server });

  private constructor(target: string, patch: Patch | undefined) {
    this.#target = target;
    this.#patch = patch;
    this.#sockets.on('connection', (client, { url = '/' }) => this.#relay(client, url));
  }

  static async start(target: string, patch?: Patch): Promise<Wiretap> {
    const tap = new Wiretap(target, patch);
    await once(tap.#server.listen(0, '127.0.0.1'), 'listening');
    return tap;
  }

  get url(): string {
    return `http://127.0.0.1:${(this.#server.address() as AddressInfo).port}`;
  }

  async stop(): Promise<void> {
    for (const client of this.#sockets.clients) client.terminate();
    this.#server.close().closeAllConnections();
    await once(this.#server, 'close');
  }

  #forward(incoming: IncomingMessage, response: ServerResponse): void {
    const { url: path = '/', method, headers } = incoming;
    this.seen.push({ atMs: Date.now(), kind: 'request', path });
    const outgoing = request(this.#target, { path, method, headers }, async (answer) => {
      if (this.#patch && path.endsWith('.js') && answer.statusCode === 200) {
        const { 'content-length': _, ...kept } = answer.headers;
        response.writeHead(200, kept).end(this.#patch(path, await text(answer)));
      } else answer.pipe(response.writeHead(answer.statusCode ?? 502, answer.headers));
    });
    incoming.pipe(outgoing.on('error', () => response.destroy()));
  }

  #relay(client: WebSocket, path: string): void {
    this.seen.push({ atMs: Date.now(), kind: 'open' });
    // The server speaks first, so the client has nothing to say until this is open.
    const server = new WebSocket(this.#target.replace(/^http/, 'ws') + path);
    server.on('message', (data) => client.send(data as Buffer));
    client.on('message', (data) => {
      const bytes = data as Buffer;
      this.seen.push({
        atMs: Date.now(),
        kind: 'frame',
        frame: clientFrames.decode(bytes),
        bytes: bytes.length,
      });
      server.send(bytes);
    });
    client.on('close', () => {
      this.seen.push({ atMs: Date.now(), kind: 'close' });
      server.terminate();
    });
    server.on('close', () => client.close());
    for (const socket of [client, server]) socket.on('error', () => socket.terminate());
  }
}
