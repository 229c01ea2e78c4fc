/** MurmurHash3's 32-bit finaliser. It is not cryptographic. Wire and stored formats depend on its exact bits. */

export function scatter(value: number): number {
  let hash = Math.imul(value ^ (value >>> 16), 0x85ebca6b);
  hash = Math.imul(hash ^ (hash >>> 13), 0xc2b2ae35);
  return (hash ^ (hash >>> 16)) >>> 0;
}
