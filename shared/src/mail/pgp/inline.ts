/** Inline OpenPGP: a mail whose text begins with an encrypted or a clear-signed block (RFC 9580, 6.2 and 7). */

import { byteText, textBytes } from '../../text.ts';
import { likelyCharset } from '../mime/charsets.ts';
import { contentTypeOf, partsOf, withHeader } from '../mime/entity.ts';
import { MAX_MIME_DEPTH } from '../mime/limits.ts';
import { bodyBytesOf, type ParsedMail, parseMail } from '../mime/parse.ts';
import { detachedClaim, type Unpacked, unpack } from './packets.ts';

const OPENING = /^\s*-----BEGIN PGP (SIGNED )?MESSAGE-----[ \t]*\r?\n/;

export interface InlineBlock extends Unpacked {
  /** What is in the block, and nothing else. */
  readonly text: string;
  /** What follows it, such as a mailing list's footer. */
  readonly after: string;
}

/** A block further down is left as it is: it is somebody's quotation, or bait to have it decrypted. */
export async function openInline(
  entity: Uint8Array,
  parsed: ParsedMail,
  privateKeys: readonly string[],
): Promise<InlineBlock | undefined> {
  if (!OPENING.test(parsed.text)) return undefined;
  const part = firstLeaf(entity);
  const { type, charset } = contentTypeOf(part);
  const body = byteText(await bodyBytesOf(part));
  const opening = type === 'text/plain' ? OPENING.exec(body) : null;
  if (!opening) return undefined;
  const closing = `\n-----END PGP ${opening[1] ? 'SIGNATURE' : 'MESSAGE'}-----`;
  const end = body.indexOf(closing);
  if (end < 0) return undefined;
  const block = `${body.slice(0, end + closing.length).trimStart()}\n`;
  const opened = opening[1] ? await clearSigned(block) : await unpack(textBytes(block), privateKeys);
  if (!opened) return undefined;
  const label = (!opening[1] && /^Charset: ([\w.:-]+)/m.exec(block)?.[1]) || charset;
  const rest = parsed.text.indexOf(closing);
  return {
    ...opened,
    text: await decoded(opened.content, label),
    after: rest < 0 ? '' : parsed.text.slice(rest + closing.length).trim(),
  };
}

function firstLeaf(entity: Uint8Array): Uint8Array {
  let part = entity;
  for (let depth = 0; depth < MAX_MIME_DEPTH; depth++) {
    const [first] = partsOf(part);
    if (!first) break;
    part = first;
  }
  return part;
}

/** The library would check the text as UTF-8, but what was signed is the bytes of whatever character set it had. */
async function clearSigned(block: string): Promise<Unpacked | undefined> {
  const lines = block.split(/\r?\n/);
  const start = lines.findIndex((line) => !line.trim());
  const end = lines.findIndex((line) => line.trimEnd() === '-----BEGIN PGP SIGNATURE-----');
  if (end <= start) return undefined;
  const signed = lines.slice(start + 1, end).map((line) => withoutTrailingBlanks(line.replace(/^- /, '')));
  const content = textBytes(signed.join('\r\n'));
  const claim = await detachedClaim([content], textBytes(lines.slice(end).join('\n')));
  return { content, encrypted: false, claim };
}

/** `trimEnd` would also take 0xA0, which is the last byte of many a character. */
function withoutTrailingBlanks(line: string): string {
  let end = line.length;
  while (line[end - 1] === ' ' || line[end - 1] === '\t') end--;
  return line.slice(0, end);
}

async function decoded(bytes: Uint8Array, label: string | undefined): Promise<string> {
  const head = `Content-Type: text/plain; charset=${likelyCharset(bytes, label)}\r\n`;
  return (await parseMail(withHeader(head, bytes))).text;
}
