/** The limits on keys and OpenPGP messages. They stand apart so that knowing them loads no library. */
import { MIB } from '../mime/limits.ts';

/** One armoured public key, once others' certifications and its photos are taken off. */
export const MAX_KEY_BYTES = 64 * 1024;
export const MAX_KEY_FILE_BYTES = 4 * MIB;
export const MAX_KEYS_IN_FILE = 200;
/** Each one is checked over the whole content. */
export const MAX_SIGNATURES = 8;
/** Where recipients are hidden, each costs a trial with every secret key. */
export const MAX_SESSION_KEYS = 256;
/** In one layer of a message: outside, inside its encryption, or inside its compression. */
export const MAX_PACKETS = 1024;
/** All of a layer but its content. Each field of a signature is parsed, and can be two bytes long. */
export const MAX_OVERHEAD_BYTES = 512 * 1024;
/** Enough for the largest mail in pieces of 512 bytes, which is the least that RFC 9580 lets a packet start with. */
export const MAX_PIECES = 65_536;
