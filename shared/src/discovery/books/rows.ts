/** Cuts a table's text into rows of cells, whatever separates them. */
/// <reference path="./libraries.d.ts" />
import papa from 'papaparse';
import { Refusal } from '../../errors.ts';

/** In characters. The parser gets this much at a time, so a stray quote costs no more than that. */
export const MAX_ROW_LENGTH = 1_000_000;

export const SEPARATORS = [',', ';', '\t', '|', '；', '，'] as const;

export interface Row {
  readonly cells: readonly string[];
  /** Where it starts, counted from 1. */
  readonly line: number;
}

function parse(text: string, delimiter: string, step: Parameters<typeof papa.parse>[1]['step']): void {
  papa.parse(text, { delimiter, newline: '\n', fastMode: false, step });
}

/** One line by itself. If its quotes don't pair up, they are taken for part of the text. */
export function cellsOf(line: string, separator: string): string[] {
  let cells: string[] | undefined;
  parse(line, separator, ({ data, errors }) => {
    if (errors.length === 0) cells = data;
  });
  return cells ?? line.split(separator).map((cell) => cell.replace(/^"(.*?)"?$/, '$1'));
}

/** The text's lines must end in LF. A quote that is never closed spoils no row but its own. */
export function eachRow(text: string, separator: string, visit: (row: Row) => void): void {
  let line = 1;
  const oneByOne = (lines: string): void => {
    for (const each of lines.replace(/\n$/, '').split('\n'))
      visit({ cells: cellsOf(each, separator), line: line++ });
  };
  for (let start = 0; start < text.length; ) {
    const window = text.slice(start, start + MAX_ROW_LENGTH);
    const cut = start + window.length < text.length;
    let used = 0;
    parse(window, separator, ({ data, errors, meta }) => {
      if (cut && meta.cursor >= window.length) return;
      const raw = window.slice(used, meta.cursor);
      used = meta.cursor;
      if (errors.length > 0) return oneByOne(raw);
      if (raw.length > 1) visit({ cells: data, line });
      for (let at = raw.indexOf('\n'); at >= 0; at = raw.indexOf('\n', at + 1)) line++;
    });
    if (used === 0) {
      used = window.lastIndexOf('\n') + 1;
      if (used === 0)
        throw new Refusal(
          `Line ${line} is longer than ${MAX_ROW_LENGTH.toLocaleString('en-US')} characters, so this is not an address book.`,
        );
      oneByOne(window.slice(0, used));
    }
    start += used;
  }
}
