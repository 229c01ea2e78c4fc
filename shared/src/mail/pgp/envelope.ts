/** The two MIME wrappers of RFC 3156: writing them, and recognising the encrypted one. */
import { header, multipart } from '../mime/compose.ts';
import type { ParsedMail } from '../mime/parse.ts';

export const MIME_VERSION: string = header('MIME-Version', '1.0');
/** Stands outside for a subject that is inside (RFC 9788). */
export const HIDDEN_SUBJECT: string = header('Subject', '...');

/** Says that the plaintext is a whole mail, which the provider encrypted. Its value is this format's version. */
export const ARRIVAL_HEADER = 'Sotto-Encrypted-On-Arrival';
export const ARRIVAL_VERSION = '1';

function armoredPart(type: string, fileName: string, armored: string): string {
  const head =
    header('Content-Type', `${type}; name="${fileName}"`) +
    header('Content-Disposition', `inline; filename="${fileName}"`);
  return `${head}\r\n${armored.replace(/\r?\n/g, '\r\n')}`;
}

export function encryptedEntity(armored: string): string {
  return multipart('encrypted; protocol="application/pgp-encrypted"', [
    `${header('Content-Type', 'application/pgp-encrypted')}\r\nVersion: 1\r\n`,
    armoredPart('application/octet-stream', 'encrypted.asc', armored),
  ]);
}

export function signedEntity(content: string, armored: string, hashName: string): string {
  return multipart(`signed; micalg=pgp-${hashName}; protocol="application/pgp-signature"`, [
    content,
    armoredPart('application/pgp-signature', 'signature.asc', armored),
  ]);
}

/**
 * The OpenPGP message of a mail that holds nothing else. A ciphertext beside other content is never opened, since
 * that content could wrap it and carry it off (EFAIL). The outer type isn't asked for: Exchange rewrites it.
 */
export function ciphertextOf({ text, html, attachments }: ParsedMail): Uint8Array | undefined {
  const [control, data, ...others] = attachments;
  const alone = others.length === 0 && !text.trim() && !html;
  return alone && control?.type === 'application/pgp-encrypted' ? data?.content : undefined;
}
