/** What a server sends is read only up to a bound. */
import { expect, test } from 'vitest';
import { readAtMost } from '../../src/video/network/bounded.ts';

test('a body at the bound is read, and one without an end is cut off', async () => {
  expect(await readAtMost(new Response(new Uint8Array(100)), 100)).toHaveLength(100);
  let cancelled = false;
  const endless = new ReadableStream({
    pull: (controller) => controller.enqueue(new Uint8Array(1)),
    cancel() {
      cancelled = true;
    },
  });
  expect([await readAtMost(new Response(endless), 100), cancelled]).toEqual([undefined, true]);
});
