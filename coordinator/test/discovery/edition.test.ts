/** What a large filter costs the event loop: it changes size in slices, and is not encoded anew for every change. */
import { entryOf } from '@sotto/shared/discovery/filter';
import { NO_FILTER } from '@sotto/shared/discovery/frames';
import { scatter } from '@sotto/shared/scatter';
import { expect, test } from 'vitest';
import { Edition, REST_MS_PER_BLOCK } from '../../src/discovery/edition.ts';
import { GrowingFilter, SLICE } from '../../src/discovery/growing-filter.ts';

const entryAt = (i) => ({ tag: scatter(2 * i + 1), place: scatter(2 * i + 2) });

test('a filter doubles and halves over many changes, and loses none of them', () => {
  const growing = new GrowingFilter(100_000);
  // It holds the entries from `first` up to `next`.
  let [first, next] = [0, 0];
  const add = () => growing.change(entryAt(next++), 'add');
  const remove = () => growing.change(entryAt(first++), 'delete');
  function resizeBy(...changes) {
    const old = growing.filter;
    let count = 0;
    while (growing.filter === old) changes[count++ % changes.length]();
    const { filter } = growing;
    let wrong = 0;
    for (let i = 0; i < next; i++) wrong += Number(filter.has(entryAt(i)) !== i >= first);
    return { buckets: filter.buckets, changes: count, wrong, extra: filter.count - (next - first) };
  }
  const whole = { wrong: 0, extra: 0 };

  while (next <= 0.85 * 3 * 2 ** 16) add();
  expect(resizeBy(add, remove)).toEqual({ buckets: 2 ** 17, changes: SLICE.everyChanges, ...whole });
  while (next - first >= 0.3 * 3 * 2 ** 17) remove();
  expect(resizeBy(add, remove)).toEqual({ buckets: 2 ** 16, changes: 3 * SLICE.everyChanges, ...whole });
});

test('downloads share one encoding until it has rested, and changes are never late', () => {
  const edition = new Edition(1, 4000);
  const value = crypto.getRandomValues(new Uint8Array(32));
  const [empty, held] = [edition.replyTo(NO_FILTER, 0), { epoch: 1, buckets: 2048, digest: edition.digest }];
  edition.add(value);
  expect(edition.replyTo(NO_FILTER, 2 * REST_MS_PER_BLOCK - 1)).toBe(empty);
  expect(Buffer.from(edition.replyTo(held, 0).slice(-4)).readUInt32BE()).toBe(entryOf(value).tag);
  expect(edition.replyTo(NO_FILTER, 2 * REST_MS_PER_BLOCK)).toHaveLength(empty.length + 4);
});
