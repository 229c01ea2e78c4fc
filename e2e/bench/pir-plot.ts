/** `npx tsx e2e/bench/pir-plot.ts < FIGURES.json > PLOT.svg`: draws the PIR benchmark's time per answer. */
import { readFileSync } from 'node:fs';

const SIZES = [1024, 4096, 32_768] as const;
const DECADES = ['1 µs', '10 µs', '100 µs', '1 ms', '10 ms', '100 ms'] as const;
const [WIDTH, HEIGHT, LEFT, DECADE, TOP, ROW] = [720, 270, 120, 112, 76, 56] as const;
const [OURS, THEIRS, INK] = ['#0b6e6e', '#b4530a', '#333'] as const;

const figures: Record<string, unknown> = JSON.parse(readFileSync(0, 'utf8'));

function figure(name: string): number {
  const value = figures[name];
  if (typeof value !== 'number') throw new Error(`The input has no figure called ${name}`);
  return value;
}

const xOf = (microseconds: number): number => Math.round(LEFT + DECADE * Math.log10(microseconds));

function text(x: number, y: number, anchor: string, fill: string, words: string): string {
  return `<text x="${x}" y="${y}" text-anchor="${anchor}" fill="${fill}">${words}</text>`;
}

const bottom = TOP + ROW * SIZES.length - ROW / 2;
const grid = DECADES.flatMap((label, power) => [
  `<path d="M${xOf(10 ** power)} ${TOP - ROW / 2}V${bottom}" stroke="#e4e4e4"/>`,
  text(xOf(10 ** power), bottom + 20, 'middle', INK, label),
]);
const rows = SIZES.flatMap((size, index) => {
  const y = TOP + ROW * index;
  const [ours, theirs] = [xOf(figure(`answerUs${size}`)), xOf(1000 * figure(`fastPirMs${size}`))];
  return [
    text(LEFT - 12, y + 5, 'end', INK, `${size.toLocaleString('en')} users`),
    `<path d="M${ours} ${y}H${theirs}" stroke="#999" stroke-width="2"/>`,
    `<circle cx="${ours}" cy="${y}" r="7" fill="${OURS}"/><circle cx="${theirs}" cy="${y}" r="7" fill="${THEIRS}"/>`,
    text((ours + theirs) / 2, y - 8, 'middle', INK, `${Math.round(figure(`overFastPir${size}`))} ×`),
    ...(index === 0
      ? [text(ours, y - 14, 'middle', OURS, 'Matrix PIR'), text(theirs, y - 14, 'middle', THEIRS, 'FastPIR')]
      : []),
  ];
});

console.log(
  [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${HEIGHT}" font-family="sans-serif" font-size="14">`,
    '<title>Time per answer of matrix PIR and FastPIR</title>',
    `<rect width="${WIDTH}" height="${HEIGHT}" fill="#fff"/>`,
    text(
      WIDTH / 2,
      26,
      'middle',
      INK,
      'Time per answer on one core, with a row of 96 bytes and a query for each user',
    ),
    ...grid,
    ...rows,
    '</svg>',
  ].join('\n'),
);
