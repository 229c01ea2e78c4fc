/**
 * Reads names, numbers and addresses from vCard 2.1, 3 (RFC 2426) and 4 (RFC 6350). It works on bytes, because a line
 * may be folded in the middle of a character, and in 2.1 each line has a character set of its own.
 */
import { base64 } from '@scure/base';
import { byteText, textBytes } from '../../text.ts';
import { asUtf8, decode, legacyEncoding } from './encoding.ts';
import { type Field, joinName, type Visitor } from './people.ts';
import type { Region } from './phone.ts';

const [TAB, LF, CR, SPACE, EQUALS] = [0x09, 0x0a, 0x0d, 0x20, 0x3d];

/** Of a property's name and parameters, and of a value that is read. The rest of a longer one is passed over. */
const MAX_PROPERTY_BYTES = 8192;

const WANTED =
  /^(?:\xef\xbb\xbf)?[ \t]*(?:[\w-]+\.)*(BEGIN|END|FN|N|NICKNAME|ORG|TEL|EMAIL|AGENT) ?(?=[;:])/i;
const HEAD = /^(?:"[^"]*"|[^:"])*:/;
/** What must start a line of its own, even after a quoted-printable line that ends in a stray equals sign. */
const NEVER_CONTINUES = /^(?:END:VCARD|(?:[\w-]+\.)?(?:TEL|EMAIL)[;:])/i;

interface Property {
  readonly name: string;
  /** The name and the parameters. */
  readonly head: string;
  /** A character for each byte. */
  readonly value: string;
  readonly line: number;
}

/** Unfolds the lines, and gives those that are wanted. */
function* propertiesOf(bytes: Uint8Array): Generator<Property> {
  let [text, first, line, soft] = ['', 0, 0, false];
  const finished = (): Property[] => {
    const name = WANTED.exec(text)?.[1]?.toUpperCase();
    const head = name && (HEAD.exec(text)?.[0] ?? text.slice(0, text.indexOf(':') + 1));
    return name && head ? [{ name, head, value: text.slice(head.length), line: first }] : [];
  };
  let [indent, quotedPrintable] = [0, false];
  for (let start = 0, end = 0; start < bytes.length; start = ++end) {
    while (end < bytes.length && bytes[end] !== LF && bytes[end] !== CR) end++;
    const stop = end;
    // Some exports end their lines with CR CR LF.
    if (bytes[end] === CR && bytes[end + 1] === CR && bytes[end + 2] === LF) end++;
    if (bytes[end] === CR && bytes[end + 1] === LF) end++;
    line++;
    const continued: boolean = soft;
    soft = false;
    if (start === stop) continue;
    const folded = bytes[start + indent] === SPACE || bytes[start + indent] === TAB;
    const full = text.length >= MAX_PROPERTY_BYTES;
    if (full && folded && !quotedPrintable) continue;
    const piece = byteText(bytes.subarray(start, Math.min(stop, start + MAX_PROPERTY_BYTES)));
    if (continued && !NEVER_CONTINUES.test(piece)) text += full ? '' : piece;
    else if (folded && text && !/^\s*BEGIN:VCARD\s*$/i.test(piece))
      text += full ? '' : piece.slice(indent + 1);
    else {
      yield* finished();
      [text, first, quotedPrintable] = [piece, line, /^[^:]*QUOTED-PRINTABLE/i.test(piece)];
      // A card that was pasted from a document may be indented as a whole.
      indent = /^([ \t]*)BEGIN:/i.exec(piece)?.[1]?.length ?? indent;
    }
    // Blanks after a soft break are padding (RFC 2045, 6.7).
    let last = stop - 1;
    while (quotedPrintable && last > start && (bytes[last] === SPACE || bytes[last] === TAB)) last--;
    soft = quotedPrintable && bytes[last] === EQUALS;
    if (soft && text.length < MAX_PROPERTY_BYTES) text = text.slice(0, last - stop);
  }
  yield* finished();
}

function unpacked({ head, value }: Property): string {
  if (/QUOTED-PRINTABLE/i.test(head))
    return value.replace(/=([0-9a-f]{2})/gi, (_all, hex: string) =>
      String.fromCharCode(Number.parseInt(hex, 16)),
    );
  try {
    return /;(?:ENCODING=B|(?:ENCODING=)?BASE64)[;:]/i.test(head)
      ? byteText(base64.decode(value.trim()))
      : value;
  } catch {
    return value;
  }
}

const unescaped = (text: string): string =>
  text.replace(/\\(.)/g, (_all, char: string) => (/n/i.test(char) ? '\n' : char));

const componentsOf = (text = ''): string[] => text.split(/(?<!\\);/).map(unescaped);

interface Draft {
  readonly names: Map<string, string>;
  readonly fields: Field[];
}

function nameOf({ names }: Draft): string {
  const [family, given, middle] = componentsOf(names.get('N')?.replace(/(?<!\\),/g, ' '));
  return (
    unescaped(names.get('FN') ?? '').trim() ||
    joinName(given, middle, family) ||
    unescaped(names.get('NICKNAME') ?? '').trim() ||
    (componentsOf(names.get('ORG'))[0] ?? '')
  );
}

export function readVcards(bytes: Uint8Array, region: Region | undefined, visit: Visitor): void {
  let legacy: string | undefined;
  const textOf = (property: Property): string => {
    const value = unpacked(property);
    if (/^[ -~]*$/.test(value)) return value;
    const raw = textBytes(value);
    const charset = /CHARSET="?([\w-]+)/i.exec(property.head)?.[1];
    const declared = charset
      ? decode(raw, charset.replace(/^(?:sjis|cp932|shift-jis)$/i, 'shift_jis'))
      : undefined;
    // An editor that saves the file again changes its raw bytes, and leaves the label.
    const resaved = value === property.value && /[\x80-\xff]/.test(value);
    const text = resaved
      ? (asUtf8(raw) ?? (/^utf/i.test(charset ?? '') ? undefined : declared))
      : (declared ?? asUtf8(raw));
    if (text !== undefined) return text;
    legacy ??= legacyEncoding(resaved ? bytes : raw, region);
    return decode(raw, legacy) ?? '';
  };

  // In 2.1 a card may hold its AGENT's card. Any other card that starts within one means that its end is missing.
  const fresh = (): Draft => ({ names: new Map(), fields: [] });
  let card = fresh();
  let outer: Draft | undefined;
  let afterAgent = false;
  const close = (): void => {
    visit({ name: nameOf(card), fields: card.fields });
    [card, outer] = [outer ?? fresh(), undefined];
  };
  for (const property of propertiesOf(bytes)) {
    const { name, value, line } = property;
    if (name === 'BEGIN' && afterAgent && !outer) [outer, card] = [card, fresh()];
    else if (name === 'BEGIN' || name === 'END') close();
    else if (name === 'TEL' || name === 'EMAIL')
      card.fields.push({ text: unescaped(textOf(property)), kind: name === 'TEL' ? 'phone' : 'mail', line });
    else if (!card.names.get(name)) card.names.set(name, textOf(property));
    afterAgent = name === 'AGENT' && !value.trim();
  }
  close();
  close();
}
