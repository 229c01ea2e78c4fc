/** Keys and ids as text, for maps and for the journal's JSON. */

export const toHex = (bytes: Uint8Array): string => Buffer.from(bytes).toString('hex');
