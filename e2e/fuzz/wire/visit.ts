/** One account's visit to the stage, and the ways in which it can speak there. */
import { type IncomingMessage, request } from 'node:http';
import { connect } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { randomBytes } from '@sotto/shared/bytes';
import { Handshake } from '@sotto/shared/connection/handshake';
import { SigningKey } from '@sotto/shared/keys';
import { clientFrames, serverFrames } from '@sotto/shared/wire/codec';
import { type Audience, issueTicket } from '@sotto/shared/wire/ticket';
import { mutateBytes, mutateFrame, mutateJson, mutateText } from '../mutate.ts';
import type { Random } from '../random.ts';
import { Finding, inTime, type Trial } from '../trial.ts';
import { Socket, type SocketOptions } from './socket.ts';
import { HOST, type Stage } from './stage.ts';

export interface Call<Body = never> {
  readonly path: string;
  readonly port?: keyof Stage['ports'];
  readonly audience?: Audience;
  readonly query?: Readonly<Record<string, string>>;
  /** With a body it is a POST, of JSON unless there is an `encode`. */
  readonly body?: Body;
  encode?(body: Body): Uint8Array;
  /** A refusal that an intact request gets from the route's own code. */
  readonly alsoFine?: number;
}

interface Sent {
  method: string;
  path: string;
  readonly headers: Record<string, string>;
  body: Uint8Array | string | undefined;
}

const HEADERS = {
  origin: 'https://example.net',
  host: 'localhost:80',
  range: 'bytes=0-9,20-',
  'if-none-match': '"tag"',
  'accept-encoding': 'br;q=0.5, gzip',
  'content-encoding': 'gzip',
  'x-forwarded-for': '192.0.2.1, ::1',
};

function mutateCall<Body extends object>(random: Random, sent: Sent, call: Call<Body>): void {
  const { body, encode, query } = call;
  if (body && random.chance(0.75)) {
    sent.body = encode ? mutateFrame(random, body, encode) : mutateJson(random, body);
  } else if (random.chance(0.1)) {
    sent.method = random.pick(['GET', 'HEAD', 'POST', 'PUT', 'DELETE', 'OPTIONS']);
  } else if (random.chance(0.4)) {
    const kept = query ? sent.path.indexOf('=') + 1 : 1;
    const rest = mutateText(random, sent.path.slice(kept)).replace(
      /[^!-~]/g,
      (sign) => `%${Buffer.from(sign).toString('hex', 0, 1)}`,
    );
    sent.path = sent.path.slice(0, kept) + rest;
  } else {
    const [name, value] = random.pick(Object.entries({ ...HEADERS, ...sent.headers }));
    sent.headers[name] = (random.chance(0.2) ? value : mutateText(random, value)).replace(
      /[^ -~\x80-\xff]/g,
      '',
    );
  }
}

export class Visit {
  readonly stage: Stage;
  readonly secret: Uint8Array = randomBytes(32);
  readonly account: SigningKey = new SigningKey(this.secret);
  /** It is set aside while the account is being set up. */
  trial: Trial;
  serverKey: Uint8Array = new Uint8Array();
  readonly #tickets = new Map<Audience, string>();
  readonly #sockets: Socket[] = [];

  constructor(stage: Stage, trial: Trial) {
    this.stage = stage;
    this.trial = trial;
  }

  get random(): Random {
    return this.trial.random;
  }

  ticket(audience: Audience): string {
    const ticket =
      this.#tickets.get(audience) ?? issueTicket(this.secret, this.serverKey, audience, Date.now());
    this.#tickets.set(audience, ticket);
    return ticket;
  }

  open(options: SocketOptions): Socket {
    const socket = new Socket(this.stage, this.trial, options);
    this.#sockets.push(socket);
    return socket;
  }

  /** Opens a socket that starts with the proof of the account's key. */
  async signIn(path: string, length: number): Promise<Socket> {
    const socket = this.open({ path, length });
    const hello = await socket.next(serverFrames, 'hello');
    this.serverKey = hello.serverKey;
    const credentials = { accountSecret: this.secret, serverKey: hello.serverKey };
    const now = { wallMs: Date.now(), monotonicMs: performance.now() };
    await socket.send(clientFrames, new Handshake(credentials, hello, now).auth);
    return socket;
  }

  hangUp(): void {
    for (const socket of this.#sockets.splice(0)) socket.close();
  }

  /** Makes a request, perhaps after some mutants of it. Gives the reply's body, if it was accepted. */
  async http<Body extends object>(call: Call<Body>): Promise<Buffer | undefined> {
    while (this.trial.mutates()) await this.#request(call, true);
    return this.#request(call, false);
  }

  /** Writes to a bare connection, and gives all that the server says on it. */
  raw(port: keyof Stage['ports'], bytes: Uint8Array): Promise<string> {
    const socket = connect(this.stage.ports[port], HOST).end(bytes);
    return inTime(
      'a bare connection',
      buffer(socket).then(String, () => ''),
    ).finally(() => socket.destroy());
  }

  /** Sends text as it is, or a mutant, which may be no HTTP at all. */
  async rawHttp(type: string, port: keyof Stage['ports'], text: string): Promise<void> {
    const mutated = this.trial.mutates();
    const mutant = (): Buffer =>
      this.random.chance(0.7)
        ? Buffer.from(mutateText(this.random, text), 'latin1')
        : mutateBytes(this.random, Buffer.from(text, 'latin1'));
    const reply = await this.raw(port, mutated ? mutant() : Buffer.from(text, 'latin1'));
    if (reply.includes('HTTP/1.1 500')) throw new Finding(`${type} got status 500`);
    this.trial.record(type, mutated, /^HTTP\/1.1 [123]/.test(reply) ? undefined : reply.slice(0, 80));
  }

  async #request<Body extends object>(call: Call<Body>, mutated: boolean): Promise<Buffer | undefined> {
    const { path, port = 'web', audience, query, body, encode } = call;
    const sent: Sent = {
      method: body ? 'POST' : 'GET',
      path: query ? `${path}?${new URLSearchParams(query)}` : path,
      headers: {
        ...(audience && { authorization: `Bearer ${this.ticket(audience)}` }),
        ...(body && { 'content-type': encode ? 'application/octet-stream' : 'application/json' }),
      },
      body: body && (encode?.(body) ?? JSON.stringify(body)),
    };
    if (mutated) mutateCall(this.random, sent, call);
    const type = port === 'web' ? path : `${port} ${path}`;
    const target = {
      host: HOST,
      port: this.stage.ports[port],
      agent: false,
      setHost: !('host' in sent.headers),
    };
    const exchange = new Promise<IncomingMessage>((resolve, reject) => {
      const headers = { ...sent.headers, 'content-length': Buffer.byteLength(sent.body ?? '') };
      request({ ...sent, ...target, headers }, resolve)
        .on('error', reject)
        .end(sent.body);
    }).then(async (response) => ({ status: response.statusCode ?? 0, reply: await buffer(response) }));
    // A server may hang up on a request that it refuses before all of it has been written.
    const { status, reply } = await inTime(
      type,
      exchange.catch((error) => ({ status: 499, reply: Buffer.from(`${error}`) })),
    );
    if (status === 500)
      throw new Finding(
        `${sent.method} ${sent.path.slice(0, 200)} got status 500, with the headers ${JSON.stringify(sent.headers).slice(0, 600)}`,
      );
    const accepted = status < 400 || status === call.alsoFine;
    this.trial.record(type, mutated, accepted ? undefined : `${status} ${reply}`);
    if (status === 503) await sleep(200);
    return status < 300 ? reply : undefined;
  }
}
