/** Reads a user's mail from its request. A home link takes minutes for a large one, so it is held to a pace instead of a time. */
import type { IncomingMessage, Server } from 'node:http';
import type { Duplex } from 'node:stream';
import { MAX_ADDRESS_LENGTH } from '@sotto/shared/mail/address';
import { MAX_RECIPIENTS } from '@sotto/shared/mail/api';
import { MAX_MAIL_BYTES } from '@sotto/shared/mail/mime/limits';
import type { Hold } from './budget.ts';
import { Gathering } from './gathering.ts';
import { PostRefusal } from './refusal.ts';

export const MAX_SUBMISSION_BYTES = MAX_MAIL_BYTES + 2 + MAX_RECIPIENTS * (1 + MAX_ADDRESS_LENGTH);
/** An upload must bring so much in each such time, or end. That is 140 kbit/s. */
export const UPLOAD_PACE = { bytes: 512 * 1024, ms: 30_000 } as const;

export class Uploads {
  readonly #paced = new WeakMap<Duplex, IncomingMessage>();

  /** Node has one time limit for all of a server's requests, which it leaves to these listeners to enforce. */
  constructor(server: Server) {
    const listeners = server.listeners('clientError');
    server.removeAllListeners('clientError');
    server.on('clientError', (error: NodeJS.ErrnoException, socket) => {
      if (error.code === 'ERR_HTTP_REQUEST_TIMEOUT' && this.#paced.get(socket)?.complete === false) return;
      for (const listener of listeners) listener.call(server, error, socket);
    });
  }

  /** Only for a request whose ticket has been checked. Rejects with a `PostRefusal`. */
  async read(request: IncomingMessage, hold: Hold): Promise<Uint8Array> {
    if (Number(request.headers['content-length']) > MAX_SUBMISSION_BYTES) throw new PostRefusal('too-large');
    const gathering = new Gathering(hold);
    this.#pace(request, gathering);
    try {
      for await (const chunk of request.iterator({ destroyOnReturn: false })) {
        if (!gathering.add(chunk) || gathering.bytes > MAX_SUBMISSION_BYTES) break;
      }
    } catch {
      // The sender has gone, which is no fault of this server's.
      gathering.drop();
    }
    // The rest of a refused mail is dropped, so that its sender gets to read the answer.
    request.resume();
    if (gathering.bytes > MAX_SUBMISSION_BYTES) throw new PostRefusal('too-large');
    const body = await gathering.finish();
    if (!body) throw new PostRefusal('unavailable');
    return body;
  }

  #pace(request: IncomingMessage, gathering: Gathering): void {
    const { socket } = request;
    let before = 0;
    const timer = setInterval(() => {
      if (!request.complete && gathering.bytes - before < UPLOAD_PACE.bytes) socket.destroy();
      if (request.complete || socket.destroyed) clearInterval(timer);
      before = gathering.bytes;
    }, UPLOAD_PACE.ms).unref();
    request.once('close', () => clearInterval(timer));
    this.#paced.set(socket, request);
  }
}
