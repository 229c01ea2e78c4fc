/**
 * Passes a local page's requests on to its coordinator. What comes back shares the page's origin, so it is let through
 * only as data: it can't be a script, a page, a redirect or a cookie.
 */
import {
  type ClientRequest,
  request as http,
  type IncomingHttpHeaders,
  type IncomingMessage,
  type ServerResponse,
} from 'node:http';
import { request as https } from 'node:https';
import type { Socket } from 'node:net';
import { type Duplex, pipeline } from 'node:stream';

const API = '/v1/';
const ASKING = ['authorization', 'content-type', 'content-length', 'if-none-match'];
const ANSWERING = ['content-length', 'retry-after', 'etag'];
const UPGRADING = ['connection', 'upgrade', 'sec-websocket-key', 'sec-websocket-version'];
const INERT = {
  'content-security-policy': "sandbox; default-src 'none'",
  'cross-origin-resource-policy': 'same-origin',
  'x-content-type-options': 'nosniff',
};

const pick = (headers: IncomingHttpHeaders, names: readonly string[]): IncomingHttpHeaders =>
  Object.fromEntries(Object.entries(headers).filter(([name]) => names.includes(name)));
const ignore = (): void => undefined;

export class Forwarder {
  readonly #server: URL;
  readonly #unreachable: (error: Error) => void;
  readonly #tunnels = new Set<Duplex>();

  constructor(server: URL, unreachable: (error: Error) => void) {
    this.#server = server;
    this.#unreachable = unreachable;
  }

  /** Whether it is the coordinator's to answer. */
  static takes({ method, url = '' }: IncomingMessage): boolean {
    const plain = url.startsWith(API) && new URL(url, 'http://localhost').pathname.startsWith(API);
    return plain && (method === 'GET' || method === 'POST');
  }

  request(asked: IncomingMessage, reply: ServerResponse): void {
    const onward = this.#open(asked, ASKING);
    const fail = (): void => {
      if (reply.headersSent) reply.destroy();
      else reply.writeHead(502, INERT).end();
    };
    onward.on('error', fail).on('response', (answer) => {
      const { statusCode = 0, headers } = answer;
      if (statusCode < 200 || (statusCode >= 300 && statusCode < 400 && statusCode !== 304)) {
        answer.destroy();
        return fail();
      }
      const isJson = /^application\/json\s*(;|$)/.test(headers['content-type'] ?? '');
      const type = isJson ? 'application/json' : 'application/octet-stream';
      reply.writeHead(statusCode, {
        ...pick(headers, ANSWERING),
        ...INERT,
        'content-type': type,
        'cache-control': headers.etag ? 'private, no-cache' : 'no-store',
      });
      pipeline(answer, reply, ignore);
    });
    reply.on('close', () => reply.writableFinished || onward.destroy());
    asked.pipe(onward);
  }

  upgrade(asked: IncomingMessage, socket: Socket, head: Buffer): void {
    const onward = this.#open(asked, UPGRADING);
    const refuse = (): void => void socket.destroy();
    this.#tunnels.add(socket);
    socket.on('error', ignore).on('close', () => {
      this.#tunnels.delete(socket);
      onward.destroy();
    });
    onward.on('error', refuse).on('response', refuse);
    onward.on('upgrade', ({ headers }, far, farHead) => {
      const accept = headers['sec-websocket-accept'];
      const lines = ['HTTP/1.1 101 Switching Protocols', 'Connection: Upgrade', 'Upgrade: websocket'];
      socket.write([...lines, `Sec-WebSocket-Accept: ${accept}`, '', ''].join('\r\n'));
      // Frames have deadlines, and must not wait for others to fill a packet.
      socket.setNoDelay(true).write(farHead);
      far.setNoDelay(true).setTimeout(0).write(head);
      pipeline(socket, far, socket, ignore);
    });
    onward.end();
  }

  close(): void {
    for (const socket of this.#tunnels) socket.destroy();
  }

  #open({ method, url, headers }: IncomingMessage, names: readonly string[]): ClientRequest {
    const send = this.#server.protocol === 'https:' ? https : http;
    return send(this.#server, { method, path: url, headers: pick(headers, names) }).on('error', (error) => {
      if ((error as NodeJS.ErrnoException).code !== 'ECONNRESET') this.#unreachable(error);
    });
  }
}
