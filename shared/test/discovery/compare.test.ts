/** The order of the client's work on the private route, which the server can time. */
import { expect, test, vi } from 'vitest';
import { readBlocks } from '../../src/discovery/compare.ts';
import { blockHolds } from '../../src/discovery/filter.ts';
import { blockShape } from '../../src/discovery/plan.ts';
import { layoutOf } from '../../src/reads/layout.ts';

vi.mock('../../src/discovery/filter.ts', { spy: true });

test('nothing is looked up in a block before the client has hung up', async () => {
  const terms = { scheme: 'matrix', buckets: 1024 };
  const { table, answerBytes } = layoutOf(blockShape(terms.scheme, terms.buckets));
  const query = { selector: [], decode: () => new Uint8Array(table.width), dispose: () => undefined };
  const pir = { draft: () => ({ key: [], aim: () => query, dispose: () => undefined }) };
  const lookupsAtClose = [];
  const connection = {
    ask: async () => ({ body: new Uint8Array(2 + answerBytes) }),
    close: () => lookupsAtClose.push(blockHolds.mock.calls.length),
  };
  await readBlocks(connection, pir, terms, { values: Array(20).fill(undefined), reads: 2 }, () => undefined);
  expect([lookupsAtClose, blockHolds.mock.calls.length]).toEqual([[0], 20]);
});
