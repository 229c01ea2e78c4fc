/** The client's side of the opening exchange, in which it and the server each prove their key. */
import { equalBytes } from '@noble/curves/utils.js';
import { FormatError, randomBytes } from '../bytes.ts';
import { SigningKey, verify } from '../keys.ts';
import { type FrameOf, PROTOCOL_VERSION } from '../wire/frames.ts';
import { proofMessage } from '../wire/proofs.ts';
import { type Credentials, checkClock, HaltError, type Instant } from './messages.ts';

export class Handshake {
  /** The answer to the server's hello. */
  readonly auth: FrameOf<'auth'>;
  readonly #hello: FrameOf<'hello'>;

  constructor(credentials: Credentials, hello: FrameOf<'hello'>, now: Instant) {
    const version = PROTOCOL_VERSION;
    if (version < hello.minVersion || version > hello.maxVersion) {
      const detail = `the server speaks versions ${hello.minVersion} to ${hello.maxVersion}, and this client ${version}`;
      throw new HaltError({ reason: 'version', detail });
    }
    if (credentials.serverKey && !equalBytes(credentials.serverKey, hello.serverKey)) {
      throw new HaltError({ reason: 'server-changed' });
    }
    checkClock(hello.timeMs, now);
    const account = new SigningKey(credentials.accountSecret);
    const claim = { type: 'auth', version, accountKey: account.publicKey, nonce: randomBytes(32) } as const;
    this.auth = { ...claim, signature: account.sign(proofMessage('client', hello, claim)) };
    this.#hello = hello;
  }

  /** Takes the welcome's signature, and returns the key that the server has now proved. */
  finish(signature: Uint8Array): Uint8Array {
    const { serverKey } = this.#hello;
    if (!verify(serverKey, proofMessage('server', this.#hello, this.auth), signature)) {
      throw new FormatError('the server did not prove its key');
    }
    return serverKey.slice();
  }
}
