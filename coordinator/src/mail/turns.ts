/** Work on a long mail, a piece at a time, so that the event loop can carry calls in between. */
import { createHash } from 'node:crypto';
import { setImmediate as nextTurn } from 'node:timers/promises';

export const TURN_BYTES = 64 * 1024;

export async function* inTurns(bytes: Uint8Array): AsyncIterable<Uint8Array> {
  for (let start = 0; start < bytes.length; start += TURN_BYTES) {
    if (start > 0) await nextTurn();
    yield bytes.subarray(start, start + TURN_BYTES);
  }
}

/** The result has a buffer of its own, which can be handed to another thread. */
export async function joinInTurns(parts: readonly Uint8Array[]): Promise<Uint8Array<ArrayBuffer>> {
  const whole = new Uint8Array(parts.reduce((sum, { length }) => sum + length, 0));
  let end = 0;
  for (const part of parts) {
    if (end > 0) await nextTurn();
    for await (const piece of inTurns(part)) {
      whole.set(piece, end);
      end += piece.length;
    }
  }
  return whole;
}

export async function digestInTurns(bytes: Uint8Array): Promise<string> {
  const hash = createHash('sha256');
  for await (const piece of inTurns(bytes)) hash.update(piece);
  return hash.digest('base64');
}
