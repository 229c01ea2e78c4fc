/** Reads an address book, in any format that people export. Each number and address is read, or reported as unusable. */
import { getCountryCallingCode } from 'libphonenumber-js/max';
import { tidyName } from '../../contacts/names.ts';
import { Refusal } from '../../errors.ts';
import { decode, textOf, wideEncoding } from './encoding.ts';
import { allRegions, type Problem, type Region, readIdentifier, regionOf } from './identifier.ts';
import { readLdif } from './ldif.ts';
import { checkBookSize, MAX_BOOK_ENTRIES, MAX_SHOWN_LENGTH } from './limits.ts';
import { valuesIn } from './lists.ts';
import type { Person, Visitor } from './people.ts';
import { plain } from './plain.ts';
import { readTable } from './table.ts';
import { readVcards } from './vcard.ts';

declare const TextEncoder: new () => { encode(text: string): Uint8Array };

export interface Entry {
  /** One line of plain text. It is empty if the file gives none. */
  readonly name: string;
  readonly identifier: string;
  readonly line: number;
}

export interface Unusable {
  readonly name: string;
  /** As the file has it, on one line, and cut if it is long. */
  readonly written: string;
  readonly problem: Problem;
  readonly line: number;
}

export interface Book {
  /** In the file's order. The same identifier comes twice only under different names. */
  readonly entries: Entry[];
  readonly unusable: Unusable[];
}

/** Files that people take for address books, by how they start. */
const NOT_READ: readonly (readonly [RegExp, string])[] = [
  [/^PK\p{Cc}\p{Cc}/u, 'a spreadsheet or a zip archive. Save the spreadsheet as CSV, or unpack the archive'],
  [/^ÐÏ\p{Cc}à/u, 'an Excel or Outlook document. Save it as CSV'],
  [/^!BDN/, 'an Outlook data file. Export the contacts from Outlook as CSV'],
  [/^(?:SQLite format|bplist)/, 'a program’s own database. Export the contacts as vCard or CSV'],
  [
    /^(?:ï»¿)?\s*(?:%PDF|\{\\rtf|<\?xml|<!doctype|<html|\{\s*"|\[\s*[[{"])/i,
    'a document, not vCard or CSV. Export the contacts as one of those',
  ],
];

const HEAD_BYTES = 4096;

function shown(text: string): string {
  const line = tidyName(text.slice(0, 4 * MAX_SHOWN_LENGTH).replace(/[\u200b\u200e\u200f\u2060\ufeff]/g, ''));
  return line.length > MAX_SHOWN_LENGTH ? `${[...line].slice(0, MAX_SHOWN_LENGTH - 1).join('')}…` : line;
}

/** The file's text with plain line ends, or for a vCard its bytes. It throws a `Refusal` for any other kind of file. */
export function contentOf(file: Uint8Array, region: Region | undefined): string | Uint8Array {
  checkBookSize(file.length);
  const start = decode(file.subarray(0, 64), 'windows-1252') ?? '';
  const other = NOT_READ.find(([signature]) => signature.test(start));
  if (other) throw new Refusal(`This file is ${other[1]}.`);
  const wide = wideEncoding(file);
  const bytes = wide ? new TextEncoder().encode(decode(file, wide) ?? '') : file;
  const head = decode(bytes.subarray(0, HEAD_BYTES), 'utf-8') ?? '';
  if (/^\s*BEGIN ?: ?VCARD/im.test(head)) return bytes;
  if (head.replace(/\0+$/, '').includes('\0'))
    throw new Refusal('This file is not text. Export the contacts as vCard or CSV.');
  return textOf(bytes, region)
    .replace(/\r{0,2}\n|\r/g, '\n')
    .replaceAll('\ufeff', '');
}

function eachPerson(file: Uint8Array, region: Region | undefined, visit: Visitor): void {
  const content = contentOf(file, region);
  if (typeof content !== 'string') readVcards(content, region, visit);
  else if (/^dn::? /m.test(content.slice(0, HEAD_BYTES))) readLdif(content, visit);
  else readTable(content, visit);
}

let regionsByCode: Map<string, Region> | undefined;

/** Countries that share a calling code share their national forms too, so any of them will do. */
function regionFor({ country }: Person): Region | undefined {
  if (!country) return undefined;
  regionsByCode ??= new Map(allRegions().map((region) => [getCountryCallingCode(region), region]));
  return regionOf(country) ?? regionsByCode.get(country.replace(/^(?:\+|00)/, ''));
}

/** `region` is where numbers without a country code are dialled from. It throws a `Refusal` for a file as a whole. */
export function readBook(file: Uint8Array, region?: Region): Book {
  const book: Book = { entries: [], unusable: [] };
  const seen = new Set<string>();
  let count = 0;
  eachPerson(file, region, (person) => {
    if (person.fields.length === 0) return;
    const name = shown(person.name);
    const home = regionFor(person) ?? region;
    for (const { text, kind, line, doubtful } of person.fields) {
      for (const value of valuesIn(text, home)) {
        if (++count > MAX_BOOK_ENTRIES)
          throw new Refusal(
            `This file has more than ${MAX_BOOK_ENTRIES.toLocaleString('en-US')} numbers and addresses. Split it up.`,
          );
        const { identifier, problem } = readIdentifier(value, home, kind);
        if (problem) {
          if (!doubtful && plain(value)) book.unusable.push({ name, written: shown(value), problem, line });
        } else if (!seen.has(`${name}\t${identifier}`)) {
          seen.add(`${name}\t${identifier}`);
          book.entries.push({ name, identifier, line });
        }
      }
    }
  });
  if (book.entries.length + book.unusable.length === 0)
    throw new Refusal(
      'This file holds no phone numbers or mail addresses. Export the contacts as vCard or CSV.',
    );
  return book;
}
