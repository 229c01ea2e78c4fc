import type { Pir } from '@sotto/shared/pir';
import { type ReadShape, readSizes } from '@sotto/shared/reads/layout';
import { PrivateRead } from '@sotto/shared/reads/private-read';
import { loadPir } from '@sotto/wasm';
import { expect, test } from 'vitest';

const pir = await loadPir();
const SHAPE: ReadShape = { scheme: 'matrix', records: 5000, recordBytes: 64, reads: 5, batched: false };

/** The real PIR, with a log of all that it is asked to do, except for the rows. */
function watched() {
  const log: string[] = [];
  const noted = <T>(entry: string, result: T) => {
    log.push(entry);
    return result;
  };
  const spy: Pir = {
    draft(scheme, width) {
      const draft = noted(`draft ${scheme} ${width}`, pir.draft(scheme, width));
      return {
        key: draft.key,
        dispose: () => draft.dispose(),
        aim(row, rows) {
          const query = noted(`aim ${rows}`, draft.aim(row, rows));
          return {
            selector: query.selector,
            decode: (common, own) => noted('decode', query.decode(common, own)),
            dispose: () => noted('dispose', query.dispose()),
          };
        },
      };
    },
  };
  return { spy, log };
}

test.for([
  [false, 5],
  [true, 12],
] as const)('the work and sizes are the same whatever is wanted (batched: %s)', ([batched, parts]) => {
  const shape = { ...SHAPE, batched };
  const { queryBytes, answerBytes } = readSizes(shape);
  for (const wanted of [[], [4999], [7, 7, 7], [1, 900, 2000, 3001, 4999]]) {
    const { spy, log } = watched();
    const read = new PrivateRead(spy, shape, wanted);
    expect([...read.decode(new Uint8Array(answerBytes)).keys()]).toEqual([...new Set(wanted)]);
    read.dispose();
    const times = (entries: unknown[]) => Array.from({ length: parts }, () => entries).flat();
    expect(log).toEqual([
      ...times(['draft matrix 64', `aim ${batched ? 1250 : 5000}`]),
      ...times(['decode']),
      ...times(['dispose']),
    ]);
    expect(read.query).toHaveLength(queryBytes);
  }
});

test.for(['matrix', 'fastpir'] as const)('an idle %s query has every byte value equally often', (scheme) => {
  const read = new PrivateRead(pir, { ...SHAPE, scheme, recordBytes: 16, reads: 4, batched: true }, []);
  read.dispose();
  const counts = new Uint32Array(256);
  for (const byte of read.query) counts[byte] = (counts[byte] as number) + 1;
  const mean = read.query.length / 256;
  // Chi-squared with 255 degrees of freedom passes 450 less than once in 10^12 runs.
  expect([...counts].reduce((sum, count) => sum + (count - mean) ** 2 / mean, 0)).toBeLessThan(450);
});

test('refuses bad wishes, an answer of the wrong length, and use after disposal', () => {
  expect(() => new PrivateRead(pir, SHAPE, [1, 2, 3, 4, 5, 6])).toThrow(/at most 5 records, not 6/);
  for (const record of [-1, 0.5, 5000]) {
    expect(() => new PrivateRead(pir, SHAPE, [record])).toThrow(/from 0 to 4999/);
  }
  const read = new PrivateRead(pir, SHAPE, [1]);
  expect(() => read.decode(new Uint8Array(3))).toThrow(/answer must be 4736 bytes long, not 3/);
  read.dispose();
  expect(() => read.decode(new Uint8Array(4736))).toThrow(/disposed/);
});
