/** How commands print figures and tables. */

export const formatCount = (count: number): string => count.toLocaleString('en-US');

export const plural = (count: number, noun: string): string =>
  `${formatCount(count)} ${noun}${count === 1 ? '' : 's'}`;

function scaled(value: number, step: number, units: readonly string[]): string {
  const power = Math.max(0, Math.min(units.length - 1, Math.floor(Math.log(value) / Math.log(step))));
  return `${(value / step ** power).toLocaleString('en-US', { maximumSignificantDigits: 3 })} ${units[power]}`;
}

export const formatBytes = (bytes: number): string =>
  scaled(bytes, 1024, ['B', 'KiB', 'MiB', 'GiB', 'TiB', 'PiB']);

export const formatRate = (bitsPerSecond: number): string =>
  scaled(bitsPerSecond, 1000, ['bit/s', 'kbit/s', 'Mbit/s', 'Gbit/s', 'Tbit/s']);

export const formatTime = (timeMs: number): string => `${new Date(timeMs).toISOString().slice(0, 16)}Z`;

export function table(rows: readonly (readonly string[])[]): string {
  const widths = rows.reduce<number[]>(
    (most, row) => row.map((cell, i) => Math.max(cell.length, most[i] ?? 0)),
    [],
  );
  return rows
    .map((row) =>
      row
        .map((cell, i) => cell.padEnd(widths[i] ?? 0))
        .join('  ')
        .trimEnd(),
    )
    .join('\n');
}
