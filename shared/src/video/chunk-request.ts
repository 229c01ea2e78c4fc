/** The one request that an object server takes. Its reply is a bare chunk: the XOR of those that the share chose. */
import { bytesToHex, hexToBytes } from '@noble/hashes/utils.js';
import { ByteReader, FormatError, pack, u8, u16, u48 } from '../bytes.ts';
import { MAX_ROWS } from './catalogue.ts';
import { readVersionLine, versionLine } from './fields.ts';
import { SEED_BYTES, type Share, vectorBytes } from './shares.ts';

export const CHUNK_PATH = '/v1/chunk';
const CHUNK_REQUEST_VERSION = 1;
export const MAX_CHUNK_REQUEST_BYTES: number = 64 + vectorBytes(MAX_ROWS);

/** The server ignores the query. It lets a proxy send all reads of a column to one of several machines. */
export const chunkUrl = (origin: string, column: number): string => `${origin}${CHUNK_PATH}?column=${column}`;

const KINDS = ['seed', 'vector'] as const;

export interface ChunkRequest {
  readonly generation: string;
  /** A position in the catalogue's qualities. */
  readonly quality: number;
  readonly column: number;
  /** The pass is wanted at the start of this slot, with everyone else's. */
  readonly slot: number;
  readonly share: Share;
}

export function encodeChunkRequest(request: ChunkRequest): Uint8Array<ArrayBuffer> {
  return pack([
    versionLine('chunk', CHUNK_REQUEST_VERSION),
    hexToBytes(request.generation),
    u8(request.quality),
    u16(request.column),
    u48(request.slot),
    u8(KINDS.indexOf(request.share.kind)),
    request.share.bytes,
  ]);
}

/** Throws a `FormatError`. Only the generation can tell whether a vector has the right length. */
export function decodeChunkRequest(bytes: Uint8Array): ChunkRequest {
  const r = new ByteReader(bytes);
  readVersionLine(r, 'chunk', CHUNK_REQUEST_VERSION);
  const head = { generation: bytesToHex(r.bytes(16)), quality: r.u8(), column: r.u16(), slot: r.u48() };
  const kind = KINDS[r.u8()];
  if (!kind) throw new FormatError('the share is of an unknown kind');
  const share = { kind, bytes: kind === 'seed' ? r.bytes(SEED_BYTES) : r.rest() };
  r.end();
  return { ...head, share };
}
