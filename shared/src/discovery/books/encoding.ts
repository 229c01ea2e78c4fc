/** Turns a file's bytes into text. Exports rarely say their encoding, and spreadsheets still use Windows's old ones. */
import { analyse } from 'chardet';
import { parsePhoneNumberFromString } from 'libphonenumber-js/max';
import { TextDecoder } from '../../text.ts';
import type { Region } from './phone.ts';
import { roleOf } from './vocabulary.ts';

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
  ibm866: '',
  ibm850: '',
  macintosh: '',
};

/** The upper half of the Western DOS code page, which Excel and Outlook still offer and browsers don't know. */
const IBM850 =
  'ÇüéâäàåçêëèïîìÄÅÉæÆôöòûùÿÖÜø£Ø×ƒáíóúñÑªº¿®¬½¼¡«»░▒▓│┤ÁÂÀ©╣║╗╝¢¥┐└┴┬├─┼ãÃ╚╔╩╦╠═╬¤ðÐÊËÈıÍÎÏ┘┌█▄¦Ì▀ÓßÔÒõÕµþÞÚÛÙýÝ¯´\xad±‗¾¶§÷¸°¨·¹³²■\xa0';

const SAMPLE_BYTES = 16_384;

/** Signs of the wrong encoding: broken characters, symbols within words, odd runs of letters, and mixed scripts. */
const ODDITY = new RegExp(
  [
    /[\ufffd\x80-\x9f\p{Co}\uff61-\uff64ˆˇ]/u,
    /[\uff66-\uff9f]\p{sc=Han}|\p{sc=Han}[\uff66-\uff9f]/u,
    /(?=\P{ASCII})[\p{S}\p{No}§¶†‡‰¿¡](?=\p{L})|(?<=\p{L})(?=\P{ASCII})[\p{S}\p{No}‘]/u,
    /[À-ɏ]{3}|\p{Ll}(?![A-Z])\p{Lu}/u,
    /[a-z](?![\p{sc=Latin}\p{sc=Common}])\p{L}|(?![\p{sc=Latin}\p{sc=Common}])\p{L}[a-z]/u,
  ]
    .map(({ source }) => source)
    .join('|'),
  'gu',
);

function fromIbm850(bytes: Uint8Array): string {
  const units = Uint16Array.from(bytes);
  for (let at = 0; at < units.length; at++)
    units[at] = IBM850.charCodeAt((bytes[at] ?? 0) - 0x80) || (bytes[at] ?? 0);
  return new TextDecoder('utf-16le').decode(new Uint8Array(units.buffer));
}

/** Japanese address books spell out names in these. Elsewhere they are another sign. */
const HALF_WIDTH_KANA = /[\uff65-\uff9f]/g;

/** Gives nothing for an encoding that has no such name. */
export function decode(bytes: Uint8Array, encoding: string): string | undefined {
  if (encoding === 'ibm850') return fromIbm850(bytes);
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

/** The country that most of the file's first numbers name, if there is one. */
function countryIn(head: string): Region | undefined {
  const numbers = head.match(/\+?\d[\d ().-]{7,20}/g)?.slice(0, 20) ?? [];
  const countries = numbers.map((number) => parsePhoneNumberFromString(number)?.country);
  return countries.find((one) => countries.filter((other) => other === one).length * 2 > countries.length);
}

/**
 * An address book has too few words for statistics alone. So this takes the encoding that gives the most known headings
 * and the fewest oddities. Among equals the region's own comes first, then that of the country whose numbers fill the
 * file, then the Western one, then the detector's choice.
 */
export function legacyEncoding(bytes: Uint8Array, region: Region | undefined): string {
  const sample = sampleOf(bytes);
  const usual = Object.keys(LEGACY);
  const head = decode(bytes.subarray(0, SAMPLE_BYTES), 'windows-1252') ?? '';
  const homes = [region, countryIn(head)];
  const candidates = new Set([
    ...homes.flatMap((home) => usual.filter((name) => home && LEGACY[name]?.includes(home))),
    // Only old Macs end their lines so.
    ...(head.includes('\r') && !head.includes('\n') ? ['macintosh'] : []),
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
    const headings = text.split('\n', 20).filter((field) => roleOf(field)).length;
    const kana = homes.includes('JP') ? 0 : (text.match(HALF_WIDTH_KANA)?.length ?? 0);
    const faults = (text.match(ODDITY)?.length ?? 0) + kana - headings;
    if (faults < best.faults) best = { name, faults };
  }
  return best.name;
}

export function textOf(bytes: Uint8Array, region: Region | undefined): string {
  const text = asUtf8(bytes) ?? decode(bytes, legacyEncoding(bytes, region)) ?? '';
  return (text.includes('\x1b$B') && decode(bytes, 'iso-2022-jp')) || text;
}
