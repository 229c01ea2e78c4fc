/**
 * The Merkle tree over one row's chunks. A chunk is its own path, leaf's sibling first, and then its payload, so
 * checking it takes no request that could depend on the title.
 *
 * Leaves and nodes are hashed apart, as in RFC 6962. The leaves are filled up to a power of two with zeros, which
 * gives every path the same length.
 */
import { equalBytes } from '@noble/curves/utils.js';
import { sha256 } from '@noble/hashes/sha2.js';

export const HASH_BYTES = 32;

/** SHA-256 of the pieces, one after another. A caller that has a faster one than JavaScript's may pass it. */
export type Sha256 = (...pieces: Uint8Array[]) => Uint8Array;

const portableSha256: Sha256 = (...pieces) =>
  pieces.reduce((hash, piece) => hash.update(piece), sha256.create()).digest();

const LEAF = Uint8Array.of(0);
const NODE = Uint8Array.of(1);

const depthOf = (columns: number): number => 32 - Math.clz32(columns - 1);

export const pathBytes = (columns: number): number => depthOf(columns) * HASH_BYTES;

export const leafOf = (payload: Uint8Array, hash: Sha256 = portableSha256): Uint8Array => hash(LEAF, payload);

export interface MerkleTree {
  readonly root: Uint8Array;
  /** The first `pathBytes` of the chunk in this column. */
  path(column: number): Uint8Array;
}

export function merkleTree(leaves: readonly Uint8Array[], hash: Sha256 = portableSha256): MerkleTree {
  const depth = depthOf(leaves.length);
  const empty = new Uint8Array(HASH_BYTES);
  // A binary heap: node n has the children 2n and 2n + 1.
  const nodes = new Uint8Array(2 ** (depth + 1) * HASH_BYTES);
  const node = (n: number) => nodes.subarray(n * HASH_BYTES, (n + 1) * HASH_BYTES);
  for (let column = 0; column < 2 ** depth; column++) node(2 ** depth + column).set(leaves[column] ?? empty);
  for (let n = 2 ** depth - 1; n >= 1; n--) node(n).set(hash(NODE, node(2 * n), node(2 * n + 1)));
  return {
    root: node(1).slice(),
    path(column) {
      const path = new Uint8Array(depth * HASH_BYTES);
      for (let level = 0; level < depth; level++) {
        path.set(node(((2 ** depth + column) >> level) ^ 1), level * HASH_BYTES);
      }
      return path;
    },
  };
}

/** Where a chunk claims to belong. */
export interface ChunkPlace {
  readonly root: Uint8Array;
  readonly column: number;
  readonly columns: number;
}

/** The chunk's payload (a view), or nothing if it isn't that row's chunk in that column. Both take the same work. */
export function openChunk(
  chunk: Uint8Array,
  { root, column, columns }: ChunkPlace,
  hash: Sha256 = portableSha256,
): Uint8Array | undefined {
  const payload = chunk.subarray(pathBytes(columns));
  let digest = leafOf(payload, hash);
  for (let level = 0; level < depthOf(columns); level++) {
    const sibling = chunk.subarray(level * HASH_BYTES, (level + 1) * HASH_BYTES);
    digest = (column >> level) & 1 ? hash(NODE, sibling, digest) : hash(NODE, digest, sibling);
  }
  return equalBytes(digest, root) && column >= 0 && column < columns ? payload : undefined;
}
