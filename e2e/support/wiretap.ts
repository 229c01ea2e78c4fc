/**
 * A proxy in front of a real server that writes down all that it sees of a client: requests, WebSocket
 * messages and datagrams. It ends the data channel itself, with the coordinator's own code.
 */
import { once } from 'node:events';
import { createServer, type IncomingMessage, request, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { acceptDual } from '@sotto/coordinator/datagrams/dual-transport';
import { Gateway } from '@sotto/coordinator/datagrams/gateway';
import { Assembler, MAX_PIECED_BYTES } from '@sotto/shared/datagrams/pieces';
import { OFFER_CODE } from '@sotto/shared/datagrams/signals';
import { MESSAGES_PATH } from '@sotto/shared/messages/frames';
import { clientFrames, serverFrames } from '@sotto/shared/wire/codec';
import { type ClientFrame, deliveryOf } from '@sotto/shared/wire/frames';
import { WebSocket, WebSocketServer } from 'ws';
import { MessageTrace } from './message-traces.ts';

const HOST = '127.0.0.1';

type Sight =
  /** Anything but a frame: a request, an offer, a ping, or a connection's start or end. */
  | { readonly kind: 'event'; readonly what: string }
  /** `bytes` is the length of the WebSocket message or of the datagram. */
  | { readonly kind: 'message' | 'datagram'; readonly frame: ClientFrame; readonly bytes: number };

/** `atMs` is the wall clock, with its fraction. */
export type Observation = Sight & { readonly atMs: number };

/** Changes a script on its way to the browser, to make a client that misbehaves. */
export type Patch = (path: string, script: string) => string;

/** The browser would refuse a changed script while the page or the service worker names its hash. */
const withoutHashes = (content: string): string => content.replace(/"sha256-[\w+/]{43}="/g, '""');

export class Wiretap {
  /** All but the message socket. */
  readonly seen: Observation[] = [];
  /** The path of every request and every WebSocket. */
  readonly paths: string[] = [];
  readonly messages: MessageTrace = new MessageTrace();
  readonly #target: string;
  readonly #gateway: Gateway;
  readonly #patch: Patch | undefined;
  readonly #server = createServer((incoming, response) => this.#forward(incoming, response));
  readonly #sockets = new WebSocketServer({ server: this.#server });

  private constructor(target: string, gateway: Gateway, patch: Patch | undefined) {
    this.#target = target;
    this.#gateway = gateway;
    this.#patch = patch;
    this.#sockets.on('connection', (client, { url = '/' }) => {
      this.paths.push(url);
      if (url === MESSAGES_PATH) this.#relayMessages(client);
      else this.#relay(client, url);
    });
  }

  static async start(target: string, patch?: Patch): Promise<Wiretap> {
    const gateway = await Gateway.open({ port: 0, publicAddress: undefined, turn: undefined }, HOST);
    const tap = new Wiretap(target, gateway, patch);
    await once(tap.#server.listen(0, HOST), 'listening');
    return tap;
  }

  get url(): string {
    return `http://${HOST}:${(this.#server.address() as AddressInfo).port}`;
  }

  /** Drops the client's connections. */
  cut(): void {
    for (const client of this.#sockets.clients) client.terminate();
  }

  async stop(): Promise<void> {
    const closed = [...this.#sockets.clients].map((client) => once(client, 'close'));
    this.cut();
    this.#server.close().closeAllConnections();
    await Promise.all([...closed, once(this.#server, 'close')]);
    this.#gateway.close();
  }

  #note(sight: Sight, atMs: number = now()): void {
    this.seen.push({ ...sight, atMs });
  }

  #event(what: string): void {
    this.#note({ kind: 'event', what });
  }

  #forward(incoming: IncomingMessage, response: ServerResponse): void {
    const { url: path = '/', method, headers } = incoming;
    this.paths.push(path);
    this.#event(`request ${path}`);
    const outgoing = request(this.#target, { path, method, headers }, async (answer) => {
      if (this.#patch && (path === '/' || path.endsWith('.js')) && answer.statusCode === 200) {
        const { 'content-length': _, ...kept } = answer.headers;
        const content = withoutHashes(await text(answer));
        response.writeHead(200, kept).end(path === '/' ? content : this.#patch(path, content));
      } else answer.pipe(response.writeHead(answer.statusCode ?? 502, answer.headers));
    });
    incoming.pipe(outgoing.on('error', () => response.destroy()));
  }

  #relay(client: WebSocket, path: string): void {
    this.#event(`open ${path}`);
    // The server speaks first, so the client has nothing to say until this is open.
    const server = new WebSocket(this.#target.replace(/^http/, 'ws') + path);
    const listener = acceptDual({
      socket: { queuedBytes: 0, send: (bytes) => client.send(bytes), close: () => client.close() },
      accept: (dual) => {
        server.on('message', (bytes: Buffer) => dual.send(bytes, deliveryOf(serverFrames.decode(bytes))));
        return {
          frame: (bytes) => server.send(bytes),
          overhead: () => undefined,
          violation: (reason) => this.#event(`violation: ${reason}`),
          closed: () => server.terminate(),
        };
      },
      openChannel: (offer, receive) =>
        this.#gateway.answer(offer, HOST, (datagram) => {
          this.#noteDatagram(datagram);
          receive(datagram);
        }),
      failed: (error) => this.#event(`failure: ${error}`),
    });
    client.on('message', (bytes: Buffer) => {
      const atMs = now();
      if (bytes[0] === OFFER_CODE) this.#event(`offer of ${bytes.length} bytes`);
      else this.#note({ kind: 'message', frame: clientFrames.decode(bytes), bytes: bytes.length }, atMs);
      listener.frame(bytes);
    });
    for (const control of ['ping', 'pong']) client.on(control, () => this.#event(control));
    client.on('close', () => {
      this.#event('close');
      listener.closed();
    });
    server.on('close', () => client.close());
    for (const socket of [client, server]) socket.on('error', () => socket.terminate());
  }

  #relayMessages(client: WebSocket): void {
    this.messages.event('open');
    const server = new WebSocket(this.#target.replace(/^http/, 'ws') + MESSAGES_PATH);
    server.on('message', (bytes: Buffer) => {
      this.messages.fromServer(bytes);
      client.send(bytes);
    });
    client.on('message', (bytes: Buffer) => {
      this.messages.fromClient(bytes);
      server.send(bytes);
    });
    for (const event of ['ping', 'pong', 'close']) client.on(event, () => this.messages.event(event));
    client.on('close', () => server.terminate());
    server.on('close', () => client.close());
    for (const socket of [client, server]) socket.on('error', () => socket.terminate());
  }

  /** An upload of the default plan is one piece, so each of its datagrams holds all of it. */
  #noteDatagram(datagram: Uint8Array): void {
    const atMs = now();
    const whole = new Assembler(MAX_PIECED_BYTES).take(datagram);
    if (whole)
      this.#note({ kind: 'datagram', frame: clientFrames.decode(whole), bytes: datagram.length }, atMs);
    else this.#event(`stray datagram of ${datagram.length} bytes`);
  }
}

function now(): number {
  return performance.timeOrigin + performance.now();
}
