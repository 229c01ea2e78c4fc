/** Turns a file's bytes into text. Exports rarely say their encoding, and spreadsheets still use Windows's old ones. */
import { analyse } from 'chardet';
import type { Region } from './phone.ts';
import { roleOf } from './vocabulary.ts';

declare const TextDecoder: new (
  label: string,
) => { decode(bytes?: Uint8Array, options?: { stream: boolean }): string };

/** The encodings that Windows uses in each region, with any that is also common there. */
const LEGACY: Readonly<Record<string, string>> = {
  'windows-1252': '',
  'windows-1250': 'AL BA CZ HR HU ME PL RO RS SI SK',
  'windows-1251': 'BG BY KG KZ MD MK MN RS RU TJ UA UZ',
  'windows-1253': 'CY GR',
  'windows-1254': 'AZ TR',
  'windows-1255': 'IL',
  'windows-1256': 'AE AF BH DZ EG IQ IR JO KW LB LY MA OM PK PS QA SA SD SY TN YE',
  'windows-1257': 'EE LT LV',
  'windows-1258': 'VN',
  'windows-874': 'TH',
  shift_jis: 'JP',
  'euc-jp': 'JP',
  gb18030: 'CN SG',
  big5: 'HK MO TW',
  'euc-kr': 'KR',
  'iso-8859-2': '',
  'koi8-r': '',
  macintosh: '',
};

const SAMPLE_BYTES = 16_384;

/** What text looks like in the wrong encoding: broken or private characters, and words that no language has. */
const ODDITY =
  /[\ufffd\x80-\x9f\p{Co}\uff61-\uff9f]|(?![\0-\x7f])[\p{S}\p{No}§¶†‡‰¿¡](?=\p{L})|(?<=\p{L})(?![\0-\x7f])[\p{S}\p{No}]|[À-ɏ]{3}|\p{Ll}(?![A-Z])\p{Lu}|[a-z](?![\p{sc=Latin}\p{sc=Common}])\p{L}|(?![\p{sc=Latin}\p{sc=Common}])\p{L}[a-z]/gu;

/** Gives nothing for an encoding that has no such name. */
export function decode(bytes: Uint8Array, encoding: string): string | undefined {
  try {
    const decoder = new TextDecoder(encoding);
    // Unless it streams, Node 20 reads Windows-1252 as Latin-1.
    return decoder.decode(bytes, { stream: true }) + decoder.decode();
  } catch {
    return undefined;
  }
}

const utf8 = new TextDecoder('utf-8');

/** A few broken characters are let through: a file may have been cut short, or joined to another. */
export function asUtf8(bytes: Uint8Array): string | undefined {
  const text = utf8.decode(bytes);
  if (!text.includes('\ufffd')) return text;
  let balance = 0;
  for (let at = 0; at < text.length; at++) {
    const unit = text.charCodeAt(at);
    if (unit > 0x7f) balance += unit === 0xfffd ? -4 : 1;
  }
  return balance > 0 ? text : undefined;
}

/** Without a byte order mark, UTF-16 shows by the zero half of each digit and separator. */
export function wideEncoding(bytes: Uint8Array): string | undefined {
  if (bytes[0] === 0xff && bytes[1] === 0xfe) return 'utf-16le';
  if (bytes[0] === 0xfe && bytes[1] === 0xff) return 'utf-16be';
  const head = bytes.subarray(0, SAMPLE_BYTES);
  const lean = head.reduce((sum, byte, at) => (byte === 0 ? sum + (at % 2 ? 1 : -1) : sum), 0);
  if (Math.abs(lean) * 8 <= head.length) return undefined;
  return lean > 0 ? 'utf-16le' : 'utf-16be';
}

/** The fields that hold more than ASCII, one to a line. The others would only drown them out. */
function sampleOf(bytes: Uint8Array): Uint8Array {
  const sample: number[] = [];
  let [start, wanted] = [0, false];
  for (let at = 0; at <= bytes.length && sample.length < SAMPLE_BYTES; at++) {
    const byte = bytes[at] ?? 0;
    wanted ||= byte > 0x7f;
    // No East Asian encoding has these within a character.
    if (byte >= 0x20 && byte !== 0x22 && byte !== 0x2c && byte !== 0x3a && byte !== 0x3b) continue;
    if (wanted) sample.push(...bytes.subarray(start, Math.min(at, start + 256)), 0x0a);
    [start, wanted] = [at + 1, false];
  }
  return Uint8Array.from(sample);
}

/**
 * An address book has too few words for statistics alone. So this takes the encoding that gives the most known headings
 * and the fewest oddities. Among equals the region's own comes first, then the Western one, then the detector's choice.
 */
export function legacyEncoding(bytes: Uint8Array, region: Region | undefined): string {
  const sample = sampleOf(bytes);
  const usual = Object.keys(LEGACY);
  const candidates = new Set([
    ...usual.filter((name) => region && LEGACY[name]?.includes(region)),
    'windows-1252',
    ...analyse(sample)
      .map(({ name }) => name.toLowerCase())
      .filter((name) => usual.includes(name)),
    ...usual,
  ]);
  let best = { name: 'windows-1252', faults: Number.POSITIVE_INFINITY };
  for (const name of candidates) {
    const text = decode(sample, name);
    if (text === undefined) continue;
    const headings = text
      .split('\n', 20)
      .filter((field) => roleOf(field.replace(/\b[ -~]{3,}\b/g, ''))).length;
    const faults = (text.match(ODDITY)?.length ?? 0) - headings;
    if (faults < best.faults) best = { name, faults };
  }
  return best.name;
}

export function textOf(bytes: Uint8Array, region: Region | undefined): string {
  const text = asUtf8(bytes) ?? decode(bytes, legacyEncoding(bytes, region)) ?? '';
  return (text.includes('\x1b$B') && decode(bytes, 'iso-2022-jp')) || text;
}
