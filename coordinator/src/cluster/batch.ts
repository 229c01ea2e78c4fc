/** One message of the journal: `id[16]`, `count u32`, and for each change its kind and its bytes, after their lengths. */

import { ByteReader, pack, u8, u32 } from '@sotto/shared/bytes';
import { toHex } from '../hex.ts';

export const BATCH_ID_BYTES = 16;
export const MAX_KIND_BYTES = 255;

export interface Change {
  readonly kind: string;
  readonly bytes: Uint8Array;
}

export interface Batch {
  /** In hex. */
  readonly id: string;
  readonly changes: readonly Change[];
}

export const encodedBytes = ({ kind, bytes }: Change): number => 5 + Buffer.byteLength(kind) + bytes.length;

export function encodeBatch({ id, changes }: Batch): Uint8Array {
  const fields = changes.flatMap(({ kind, bytes }) => {
    const name = Buffer.from(kind);
    return [u8(name.length), name, u32(bytes.length), bytes];
  });
  return pack([Buffer.from(id, 'hex'), u32(changes.length), ...fields]);
}

export const batchIdOf = (message: Uint8Array): string => toHex(message.subarray(0, BATCH_ID_BYTES));

export function decodeBatch(message: Uint8Array): Batch {
  const reader = new ByteReader(message);
  reader.bytes(BATCH_ID_BYTES);
  const changes: Change[] = [];
  for (let left = reader.u32(); left > 0; left--) {
    const kind = Buffer.from(reader.bytes(reader.u8())).toString();
    // A copy, since a feature may keep it, and a view would keep the whole message alive.
    changes.push({ kind, bytes: new Uint8Array(reader.bytes(reader.u32())) });
  }
  reader.end();
  return { id: batchIdOf(message), changes };
}
