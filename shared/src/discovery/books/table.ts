/** Reads people from a table: finds its separator and its header, and tells by content what no heading explains. */
import type { IdentifierKind } from './identifier.ts';
import { type Field, joinName, type Person, type Visitor } from './people.ts';
import { MIN_PHONE_DIGITS } from './phone.ts';
import { latinDigits, plain } from './plain.ts';
import { eachRow, type Row, SEPARATORS } from './rows.ts';
import { type Role, roleOf } from './vocabulary.ts';

/** The table's shape is judged from its start. */
const SAMPLE_LENGTH = 65_536;
const SAMPLE_ROWS = 200;
const MAX_CELL_LENGTH = 500;

/** Dates, times, amounts, coordinates and IP addresses. */
const OTHER_FIGURES =
  /^(?:(?:19|20)\d\d([-./])\d\d?\1\d\d?|\d\d?([-./])\d\d?\2(?:19|20)\d\d)(?:[ T].*)?$|^-|^\d{1,3}[.,]\d+$|^\d+[.,](?!00)\d\d$|^\d{1,3}(?:\.\d{1,3}){3}$/;
const NUMBER = /^(?:tel:)?[+(\d][\d\p{Pd} ().+/,;:ー−]*(?:(?:x|ext\.?) ?\d+)?$/iu;

/** What a cell looks like, as a whole. */
function shapeOf(cell: string): IdentifierKind | undefined {
  if (cell.length < 5 || cell.length > MAX_CELL_LENGTH) return undefined;
  const text = latinDigits(plain(cell));
  if (/^[^\s@/]+@[^\s@]+(?:[,; :]+[^\s@]+@[^\s@]+)*$|<[^\s@<]+@[^\s@>]+>$/.test(text)) return 'mail';
  if (/^\d(?:[.,]\d+)?e\+\d+$/i.test(text)) return 'phone';
  const enough = text.replace(/\D/g, '').length >= MIN_PHONE_DIGITS;
  return enough && NUMBER.test(text) && !OTHER_FIGURES.test(text) ? 'phone' : undefined;
}

function sampleOf(text: string, separator: string): Row[] {
  const rows: Row[] = [];
  eachRow(text.slice(0, SAMPLE_LENGTH), separator, (row) => {
    if (rows.length < SAMPLE_ROWS && row.cells.some((cell) => cell.trim())) rows.push(row);
  });
  return rows;
}

/** The separator that lays bare the most headings, numbers and addresses. */
function separatorOf(text: string): string {
  const scores = SEPARATORS.map((separator) =>
    sampleOf(text, separator)
      .flatMap(({ cells }) => (cells.length > 1 ? cells : []))
      .reduce((sum, cell) => sum + (shapeOf(cell) || roleOf(cell) ? 1 : 0.001), 0),
  );
  return SEPARATORS[scores.indexOf(Math.max(...scores))] ?? ',';
}

interface Layout {
  /** Rows before this line are a title or the header. */
  readonly firstLine: number;
  readonly header: readonly string[] | undefined;
  readonly roles: readonly (Role | undefined)[];
  /** Kinds for which the header names a column. */
  readonly headed: ReadonlySet<Role | undefined>;
}

const isContact = (role: Role | undefined): role is IdentifierKind => role === 'phone' || role === 'mail';
const isName = (role: Role | undefined): boolean => ['full', 'name', 'given', 'family'].includes(role ?? '');

/** Of the rows before the first number or address, the one with the most known headings. */
function headerOf(sample: readonly Row[]): Row | undefined {
  let best: { row?: Row; known: number } = { known: 1 };
  for (const row of sample) {
    if (row.cells.some(shapeOf)) break;
    const known = row.cells.filter(roleOf).length;
    if (known >= best.known && (known > best.known || best.row?.cells.filter(Boolean).length !== known))
      best = { row, known };
  }
  return best.row;
}

function layoutOf(sample: readonly Row[]): Layout {
  const header = headerOf(sample);
  const body = sample.filter(({ line }) => line > (header?.line ?? 0));
  const width = sample.reduce((most, { cells }) => Math.max(most, cells.length), 0);
  const roles = Array.from({ length: width }, (_, column) => roleOf(header?.cells[column] ?? ''));
  const headed = new Set(roles);
  const filled = body.filter(({ cells }) => cells.some(shapeOf));
  const words: number[] = [];
  for (const [column, role] of roles.entries()) {
    if (role) continue;
    const cells = filled.map((row) => row.cells[column]?.trim() ?? '').filter(Boolean);
    const mostly = (test: (cell: string) => boolean): boolean => cells.filter(test).length * 2 > cells.length;
    const kind = (['phone', 'mail'] as const).find((each) => mostly((cell) => shapeOf(cell) === each));
    if (kind && !headed.has(kind)) roles[column] = kind;
    else if (!kind && mostly((cell) => /^[^\d@]*\p{L}[^\d@]*$/u.test(cell.slice(0, 100)))) words.push(column);
  }
  if (!roles.some(isName) && words[0] !== undefined) {
    // The first column of words, and the next if it stands beside it.
    roles[words[0]] = 'name';
    if (words[1] === words[0] + 1) roles[words[1]] = 'family';
  }
  const named = roles.indexOf('name');
  if (named >= 0 && roles.includes('given') !== roles.includes('family'))
    roles[named] = roles.includes('given') ? 'family' : 'given';
  // Where no heading is known, whatever comes before the first digit or address is taken for a header.
  const first = sample.find(({ cells }) => cells.some((cell) => /@|\p{Nd}{3}/u.test(cell)));
  return { firstLine: header ? header.line + 1 : (first?.line ?? 1), header: header?.cells, roles, headed };
}

/** A cell in a column that is not known to hold numbers or addresses. */
function strayField(cell: string, line: number, { headed }: Layout): Field | undefined {
  const kind = shapeOf(cell);
  if (!kind) return undefined;
  if (kind === 'mail' || !headed.has('phone') || plain(cell).startsWith('+'))
    return { text: cell, kind, line };
  // Beside columns that are headed as phones, plain figures are more likely a customer's number.
  return /^[1-9]\d*$/.test(plain(cell)) ? undefined : { text: cell, kind, line, doubtful: true };
}

/** A line such as `Ann +44 7400 123456` or `Ann <ann@example.org>`. */
const LABELLED = /^([^\d+<@]*?\p{L}[^\d+<@]*?)[\s:]*(<.*@.*>|(?<=[\s:])(?:[+(\d].{6,}|\S+@\S+))$/u;

function personOf({ cells, line }: Row, layout: Layout): Person {
  const texts: Partial<Record<Role, string>> = {};
  const fields: Field[] = [];
  for (const [column, cell] of cells.entries()) {
    const role = layout.roles[column];
    const text = cell.trim();
    if (!text) continue;
    const labelled = !layout.header && text.length <= 200 && (cells.length === 1 || text.endsWith('>'));
    const [, label, rest] = (labelled && LABELLED.exec(text)) || [];
    if (label && rest) {
      texts.nick ??= label.replace(/^"|"\s*$/g, '');
      fields.push({ text: rest, kind: rest.includes('@') ? 'mail' : 'phone', line });
    } else if (isContact(role)) fields.push({ text, kind: role, line });
    else {
      const stray = role === undefined || !layout.header ? strayField(text, line, layout) : undefined;
      if (stray) fields.push(stray);
      else if (role) texts[role] ??= text.replace(/^="(.*)"$/, '$1');
    }
  }
  const name =
    texts.full ||
    texts.name ||
    joinName(texts.given, texts.middle, texts.family) ||
    texts.nick ||
    texts.company;
  return { name: name ?? '', fields, ...(texts.dial && { country: plain(texts.dial) }) };
}

export function readTable(whole: string, visit: Visitor): void {
  const [announcement = '', announced] = /^"?sep=([^\n"])"?[^\n]*/i.exec(whole) ?? [];
  const text = whole.slice(announcement.length);
  const separator = announced ?? separatorOf(text);
  const layout = layoutOf(sampleOf(text, separator));
  eachRow(text, separator, (row) => {
    // Exports that were joined repeat their header.
    const repeated = layout.header?.every((heading, column) => heading === row.cells[column]);
    if (row.line >= layout.firstLine && !repeated) visit(personOf(row, layout));
  });
}
