/** What each side signs on connecting, to prove its key. Both proofs cover the whole exchange. */
import { u16 } from '../bytes.ts';
import { labelled } from '../keys.ts';
import { serverFrames } from './codec.ts';
import type { FrameOf } from './frames.ts';

export function proofMessage(
  side: 'client' | 'server',
  hello: FrameOf<'hello'>,
  auth: Omit<FrameOf<'auth'>, 'signature'>,
): Uint8Array {
  return labelled(`${side} proof`, [
    serverFrames.encode(hello),
    u16(auth.version),
    auth.accountKey,
    auth.nonce,
  ]);
}
