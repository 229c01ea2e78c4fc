/** What a benchmark returns, and how that is printed. */

export interface Figure {
  readonly name: string;
  readonly value: number | string;
  readonly meaning: string;
  readonly atMost?: number;
  readonly atLeast?: number;
}

/** A benchmark throws if a result that it checks is wrong. A missed bound is shown, not thrown. */
export type Benchmark = (progress: (message: string) => void) => Promise<Figure[]>;

const rounded = (value: Figure['value']): Figure['value'] =>
  typeof value === 'string' || Number.isInteger(value) ? value : Number(value.toPrecision(4));

export function asJson(figures: readonly Figure[]): string {
  return JSON.stringify(Object.fromEntries(figures.map(({ name, value }) => [name, rounded(value)])));
}

function verdict({ value, atMost, atLeast }: Figure): string {
  if (atMost !== undefined) return `≤ ${atMost}${Number(value) <= atMost ? '' : ' MISSED'}`;
  if (atLeast !== undefined) return `≥ ${atLeast}${Number(value) >= atLeast ? '' : ' MISSED'}`;
  return '';
}

export function asTable(figures: readonly Figure[]): string {
  const rows = [
    ['Figure', 'Value', 'Bound', 'Meaning'],
    ...figures.map((figure) => [figure.name, String(rounded(figure.value)), verdict(figure), figure.meaning]),
  ];
  const width = (column: number): number => Math.max(...rows.map((row) => row[column]?.length ?? 0));
  return rows
    .map((row) =>
      row
        .map((cell, column) => cell.padEnd(width(column)))
        .join('  ')
        .trimEnd(),
    )
    .join('\n');
}
