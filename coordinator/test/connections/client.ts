/** A client on a real WebSocket that sends only what a test tells it to. */
import { randomBytes } from '@sotto/shared/bytes';
import { SigningKey } from '@sotto/shared/keys';
import { clientFrames, serverFrames } from '@sotto/shared/wire/codec';
import { SOCKET_PATH } from '@sotto/shared/wire/frames';
import { proofMessage } from '@sotto/shared/wire/proofs';
import { onTestFinished } from 'vitest';
import { WebSocket } from 'ws';

export const newAccount = () => new SigningKey(randomBytes(32));

export function authFor(hello, account, version = 1) {
  const claim = { type: 'auth', version, accountKey: account.publicKey, nonce: randomBytes(32) };
  return { ...claim, signature: account.sign(proofMessage('client', hello, claim)) };
}

export class Client {
  static async open(server, account = newAccount(), path = SOCKET_PATH) {
    const client = new Client(server, account, path);
    client.hello = await client.next('hello');
    client.auth = authFor(client.hello, account);
    return client;
  }

  static async join(server, account = newAccount()) {
    const client = await Client.open(server, account);
    client.send(client.auth);
    client.welcome = await client.next('welcome');
    return client;
  }

  constructor({ url }, account, path = SOCKET_PATH) {
    this.account = account;
    this.socket = new WebSocket(url.replace('http', 'ws') + path);
    // A close follows every error.
    this.socket.on('error', () => undefined);
    this.closed = new Promise((resolve) =>
      this.socket.on('close', (code, reason) => resolve({ code, reason: `${reason}` })),
    );
    onTestFinished(() => this.socket.terminate());
  }

  send(...frames) {
    for (const frame of frames) this.socket.send(clientFrames.encode(frame));
  }

  /** The first frame of this type from now on. Rejects if the connection ends first. */
  next(type) {
    return new Promise((resolve, reject) => {
      const listen = (bytes) => {
        const frame = serverFrames.decode(Uint8Array.from(bytes));
        if (frame.type !== type) return;
        this.socket.off('message', listen);
        resolve(frame);
      };
      this.socket.on('message', listen);
      this.closed.then(({ code, reason }) => reject(new Error(`closed with ${code}: ${reason}`)));
    });
  }
}
