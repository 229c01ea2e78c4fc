/** Reads people from a table: finds its separator and its header, and tells by content what no heading explains. */
import { type IdentifierKind, type Region, readIdentifier } from './identifier.ts';
import { type Field, joinName, type Person, type Visitor } from './people.ts';
import { MIN_PHONE_DIGITS } from './phone.ts';
import { latinDigits, plain } from './plain.ts';
import { cellsOf, eachRow, type Row, SEPARATORS } from './rows.ts';
import { mentionsName, type Role, roleOf } from './vocabulary.ts';

/** The table's shape is judged from its start. */
const SAMPLE_LENGTH = 65_536;
const SAMPLE_ROWS = 200;
const MAX_CELL_LENGTH = 500;
/** Shorter figures are too often a phone number by chance. */
const MIN_UNHEADED_DIGITS = 10;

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

/** A spreadsheet that expects another separator takes each line for one cell, and saves it in quotes. */
function unwrapped(row: Row, separator: string): Row {
  const [only = '', more] = row.cells;
  if (more !== undefined || !only.includes(separator) || only.includes('\n') || shapeOf(only)) return row;
  const cells = cellsOf(only, separator);
  return cells.some((cell) => shapeOf(cell) || roleOf(cell)) ? { ...row, cells } : row;
}

function sampleOf(text: string, separator: string): Row[] {
  const rows: Row[] = [];
  eachRow(text.slice(0, SAMPLE_LENGTH), separator, (row) => {
    if (rows.length < SAMPLE_ROWS && row.cells.some((cell) => cell.trim()))
      rows.push(unwrapped(row, separator));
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

/** Where no heading is known as a name. `words` are the columns that hold words. */
function guessNames(
  roles: (Role | undefined)[],
  words: readonly number[],
  rows: readonly Row[],
  header: Row | undefined,
): void {
  const mentioned = header?.cells.findIndex(mentionsName) ?? -1;
  // Names differ from row to row, as towns and departments don't.
  const varied = (at: number): boolean => new Set(rows.map(({ cells }) => cells[at])).size * 2 > rows.length;
  const at =
    mentioned >= 0 && !isContact(roles[mentioned]) ? mentioned : ((header && words.find(varied)) ?? words[0]);
  if (at === undefined) return;
  roles[at] = 'name';
  // The next column is the other half, if this one holds single words and the next holds no labels.
  const halves = rows.filter(({ cells }) => !cells[at]?.trim().includes(' ') && !roleOf(cells[at + 1] ?? ''));
  if (at !== mentioned && words.includes(at + 1) && halves.length * 2 > rows.length) roles[at + 1] = 'family';
}

function layoutOf(sample: readonly Row[], region: Region | undefined): Layout {
  const header = headerOf(sample);
  const body = sample.filter(({ line }) => line > (header?.line ?? 0));
  const width = sample.reduce((most, { cells }) => Math.max(most, cells.length), 0);
  const roles = Array.from({ length: width }, (_, column) => roleOf(header?.cells[column] ?? ''));
  const headed = new Set(roles);
  const filled = body.filter(({ cells }) => cells.some(shapeOf));
  // One known word may as well be a name, such as "Mobile Mike".
  const lone = roles.filter(Boolean).length === 1;
  const words: number[] = [];
  for (const [column, role] of roles.entries()) {
    // A column headed "Contact" may hold names or numbers.
    const sure = role && role !== 'place' && !isName(role) && !(isContact(role) && lone);
    if (sure) continue;
    const cells = filled.map((row) => row.cells[column]?.trim() ?? '').filter(Boolean);
    const mostly = (test: (cell: string) => unknown): boolean => cells.filter(test).length * 2 > cells.length;
    if (mostly(shapeOf)) {
      const kind = mostly((cell) => shapeOf(cell) === 'mail') ? 'mail' : 'phone';
      const unexplained = headed.has(kind) && (!role || isName(role));
      const isPhone = (cell: string): boolean =>
        cell.length >= MIN_UNHEADED_DIGITS && !readIdentifier(cell, region).problem;
      roles[column] = !unexplained || (!role && kind === 'phone' && cells.every(isPhone)) ? kind : undefined;
    } else if (mostly((cell) => !/[\d@]/.test(cell) && /\p{L}/u.test(cell))) {
      words.push(column);
      if (isContact(role)) roles[column] = undefined;
    }
  }
  if (!roles.some(isName)) guessNames(roles, words, filled, header);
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
  return { text: cell, kind, line, doubtful: true, unheaded: /^[1-9]\d*$/.test(plain(cell)) };
}

/** A line such as `Ann +44 7400 123456` or `Ann <ann@example.org>`. */
const LABELLED = /^([^\d+<@]*?\p{L}[^\d+<@]*?)[\s:\p{Pd}]*(<.*@.*>|(?<=[\s:])(?:[+(\d].{6,}|\S+@\S+))$/u;
/** `07400 123456 Ann`. */
const LABEL_LAST = /^(\S+@\S+|[+(\d][\d ().+/-]{5,}\d)[\s:\p{Pd}]+(\p{L}[^\d@]*)$/u;

/** A name, and its number or address. */
function labelled(text: string): (string | undefined)[] {
  const last = LABEL_LAST.exec(text);
  return last ? [last[2], last[1]] : (LABELLED.exec(text)?.slice(1) ?? []);
}

function personOf({ cells, line }: Row, layout: Layout): Person {
  const texts: Partial<Record<Role, string>> = {};
  const fields: Field[] = [];
  for (const [column, cell] of cells.entries()) {
    const role = layout.roles[column];
    const text = cell.trim();
    if (!text) continue;
    const typed = !layout.header && text.length <= 200 && (cells.length === 1 || text.endsWith('>'));
    const [label, rest] = typed ? labelled(text) : [];
    if (label && rest) {
      texts.nick ??= label.replace(/^"|"\s*$/g, '');
      fields.push({ text: rest, kind: rest.includes('@') ? 'mail' : 'phone', line });
    } else if (isContact(role)) fields.push({ text, kind: role, line });
    else {
      const stray = !role || role === 'place' || !layout.header ? strayField(text, line, layout) : undefined;
      if (stray) fields.push(stray);
      else if (typed && /@|(?:\d[ -]?){7}/.test(text)) fields.push({ text, kind: 'phone', line });
      else if (role) texts[role] ??= text.replace(/^="(.*)"$/, '$1');
    }
  }
  const name =
    texts.full ||
    texts.name ||
    joinName(texts.given, texts.middle, texts.family) ||
    texts.nick ||
    texts.company;
  const account = texts.account ?? texts.handle?.replace(/^'?@?/, '@');
  return {
    name: name ?? '',
    fields,
    country: texts.dial && plain(texts.dial),
    area: texts.area && plain(texts.area),
    account: account && plain(account),
  };
}

/** The To line of a mail: `"Doe, Ann" <ann@example.org>, Ben <ben@example.org>`. */
const RECIPIENTS =
  /^"[^"\n]*" ?<[^\s<>]+@[^\s<>]+>(?:[,;].*@|[,;]? *(?:\n|$))|^[^"<>,;\t\n]*<[^\s<>]+@[^\s<>]+>[,;].*<[^\s<>]+@/;

function readRecipients(text: string, visit: Visitor): void {
  const layout: Layout = { firstLine: 1, header: undefined, roles: ['mail'], headed: new Set() };
  let line = 1;
  // Each runs to the end of its line, or to the separator after its address.
  for (const [cell] of text.matchAll(/\n|(?=[^\n])[^\n@]*(?:@[^\n,;]*[,;]?)?/g)) {
    if (cell === '\n') line++;
    else visit(personOf({ cells: [cell.replace(/[,;]$/, '')], line }, layout));
  }
}

export function readTable(whole: string, region: Region | undefined, visit: Visitor): void {
  if (RECIPIENTS.test(whole.slice(0, 2 * MAX_CELL_LENGTH))) {
    readRecipients(whole, visit);
    return;
  }
  const [announcement = '', announced] = /^"?sep=([^\n"])"?[^\n]*/i.exec(whole) ?? [];
  const text = whole.slice(announcement.length);
  const separator = announced ?? separatorOf(text);
  const layout = layoutOf(sampleOf(text, separator), region);
  eachRow(text, separator, (cut) => {
    const row = unwrapped(cut, separator);
    // Exports that were joined repeat their header.
    const repeated = layout.header?.every((heading, column) => heading === row.cells[column]);
    if (row.line >= layout.firstLine && !repeated) visit(personOf(row, layout));
  });
}
