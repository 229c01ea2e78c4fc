/** Reads an address book, in any format that people export. Each number and address is read, or reported as unusable. */
import { getCountryCallingCode } from 'libphonenumber-js/max';
import { tidyName } from '../../contacts/names.ts';
import { Refusal } from '../../errors.ts';
import { TextEncoder } from '../../text.ts';
import { decode, textOf, wideEncoding } from './encoding.ts';
import {
  allRegions,
  type Problem,
  type Reading,
  type Region,
  readIdentifier,
  regionOf,
} from './identifier.ts';
import { readLdif } from './ldif.ts';
import { checkBookSize, MAX_BOOK_ENTRIES, MAX_SHOWN_LENGTH } from './limits.ts';
import { valuesIn } from './lists.ts';
import type { Field, Person, Visitor } from './people.ts';
import { plain } from './plain.ts';
import { readTable } from './table.ts';
import { readVcards } from './vcard.ts';

export interface Entry {
  /** One line of plain text. It is empty if the file gives none. */
  readonly name: string;
  readonly identifier: string;
  /** The number's own E.164, where that is not its identifier. */
  readonly dialled?: string;
  readonly line: number;
  /** From a column for it in an organisation's list: the start of an account's key, or an @handle. */
  readonly account?: string;
}

export interface Unusable {
  readonly name: string;
  /** As the file has it, on one line, and cut if it is long. */
  readonly written: string;
  readonly problem: Problem;
  readonly line: number;
}

export interface Book {
  /** In the file's order. The same identifier comes twice only under different names or accounts. */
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
/** More zero bytes than this in a file's head show that it is not text. */
const MAX_STRAY_ZEROS = 2;

function shown(text: string): string {
  const line = tidyName(text.slice(0, 4 * MAX_SHOWN_LENGTH).replace(/[\u200b\u200e\u200f\u2060\ufeff]/g, ''));
  return line.length > MAX_SHOWN_LENGTH ? `${[...line].slice(0, MAX_SHOWN_LENGTH - 1).join('')}…` : line;
}

/** The file's text with plain line ends, or for a vCard its bytes. It throws a `Refusal` for any other kind of file. */
function contentOf(file: Uint8Array, region: Region | undefined): string | Uint8Array {
  checkBookSize(file.length);
  const start = decode(file.subarray(0, 64), 'windows-1252') ?? '';
  const other = NOT_READ.find(([signature]) => signature.test(start));
  if (other) throw new Refusal(`This file is ${other[1]}.`);
  const wide = wideEncoding(file);
  const bytes = wide ? new TextEncoder().encode(decode(file, wide) ?? '') : file;
  const head = decode(bytes.subarray(0, HEAD_BYTES), 'utf-8') ?? '';
  if (/^\s*BEGIN ?: ?VCARD/im.test(head)) return bytes;
  if (head.replace(/\0+$/, '').split('\0').length > MAX_STRAY_ZEROS + 1)
    throw new Refusal('This file is not text. Export the contacts as vCard or CSV.');
  return textOf(bytes, region)
    .replace(/\r(?:\r?\n)?/g, '\n')
    .replaceAll('\ufeff', '');
}

function eachPerson(file: Uint8Array, region: Region | undefined, visit: Visitor): void {
  const content = contentOf(file, region);
  if (typeof content !== 'string') readVcards(content, region, visit);
  else if (/^dn::? /m.test(content.slice(0, HEAD_BYTES))) readLdif(content, visit);
  else readTable(content, region, visit);
}

let regionsByCode: Map<string, Region> | undefined;

/** Countries that share a calling code share their national forms too, so any of them will do. */
function regionFor({ country }: Person): Region | undefined {
  if (!country) return undefined;
  regionsByCode ??= new Map(allRegions().map((region) => [getCountryCallingCode(region), region]));
  return regionOf(country) ?? regionsByCode.get(country.replace(/^(?:\+|00)/, ''));
}

/** One number or address, as it is written. */
interface Value extends Field {
  readonly owner: {
    readonly name: string;
    readonly account: string;
    readonly area: string | undefined;
    readonly region: Region | undefined;
  };
}

/** This is the quick part of reading, so a file with too many is refused before the slow one. */
function valuesOf(file: Uint8Array, region: Region | undefined, most: number): Value[] {
  const values: Value[] = [];
  eachPerson(file, region, (person) => {
    if (person.fields.length === 0) return;
    const owner = {
      name: shown(person.name),
      account: shown(person.account ?? ''),
      area: person.area,
      region: regionFor(person) ?? region,
    };
    for (const { text: all, kind, line, doubtful, unheaded } of person.fields) {
      for (const text of valuesIn(all, owner.region)) {
        if (values.push({ text, kind, line, doubtful, unheaded, owner }) > most)
          throw new Refusal(
            `This file has more than ${most.toLocaleString('en-US')} numbers and addresses. Split it up.`,
          );
      }
    }
  });
  return values;
}

function readValue({ text, kind, unheaded, owner: { area, region } }: Value): Reading {
  const alone = readIdentifier(text, region, kind);
  if (unheaded) return alone.problem ? alone : { problem: 'unheaded' };
  const joined =
    alone.problem && area && kind === 'phone' ? readIdentifier(`${area} ${text}`, region) : alone;
  return joined.problem ? alone : joined;
}

/** `region` is where numbers without a country code are dialled from. It throws a `Refusal` for a file as a whole. */
export function readBook(file: Uint8Array, region?: Region, mostEntries: number = MAX_BOOK_ENTRIES): Book {
  const book: Book = { entries: [], unusable: [] };
  const seen = new Set<string>();
  for (const value of valuesOf(file, region, mostEntries)) {
    const { text, line, doubtful, owner } = value;
    const { name, account } = owner;
    const { identifier, dialled, problem } = readValue(value);
    const key = `${name}\t${account}\t${identifier}`;
    if (problem) {
      if ((!doubtful || problem === 'unheaded') && plain(text))
        book.unusable.push({ name, written: shown(text), problem, line });
    } else if (!seen.has(key)) {
      seen.add(key);
      book.entries.push({ name, identifier, line, ...(dialled && { dialled }), ...(account && { account }) });
    }
  }
  if (book.entries.length + book.unusable.length === 0)
    throw new Refusal(
      'This file holds no phone numbers or mail addresses. Export the contacts as vCard or CSV.',
    );
  return book;
}
