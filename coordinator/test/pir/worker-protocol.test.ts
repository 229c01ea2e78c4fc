/** The worker's pipes: how replies are cut apart, and how the program ends. */

import { spawnSync } from 'node:child_process';
import { expect, it } from 'vitest';
import { type Reply, ReplyParser, ReplyType, requests } from '../../src/pir/worker-protocol.ts';
import { WORKER } from './fixtures.ts';

const EXCHANGE = Buffer.concat([
  ...requests.openTable(1, 'matrix', 2),
  ...requests.hello({ threads: 1, memoryMib: 64 }, 99),
  ...requests.setRows(1, new Uint8Array(6)),
  ...requests.answer(1, []),
]);

it('replies to each request in order, and exits cleanly when its pipe closes', () => {
  const { status, stdout } = spawnSync(WORKER, { input: EXCHANGE });
  const replies = [...new ReplyParser().push(stdout)];
  expect(status).toBe(0);
  const { done, error, part } = ReplyType;
  expect(replies.map(({ type }) => type)).toEqual([done, error, done, part, done]);
  expect(replies[1]?.body.toString()).toBe('this worker speaks protocol version 1, not 99');
});

it('finds the same replies however the stream is cut', () => {
  const { stdout } = spawnSync(WORKER, { input: EXCHANGE });
  const whole = [...new ReplyParser().push(stdout)];
  for (const size of [1, 2, 5, 7, 4096]) {
    const parser = new ReplyParser();
    const replies: Reply[] = [];
    for (let at = 0; at < stdout.length; at += size)
      replies.push(...parser.push(stdout.subarray(at, at + size)));
    expect(replies).toEqual(whole);
  }
});

it('does not copy a body that lies within one chunk', () => {
  const chunk = Buffer.from([2, 0, 0, 0, ReplyType.part, 7, 8]);
  const [reply] = new ReplyParser().push(chunk);
  expect(reply?.body).toEqual(Buffer.from([7, 8]));
  expect(reply?.body.buffer).toBe(chunk.buffer);
  expect(reply?.body.byteOffset).toBe(chunk.byteOffset + 5);
});

it.each([
  [[1, 0], /ended inside a frame's header/],
  [[9, 0, 0, 0, 1, 0], /ended inside a frame of 9 bytes/],
  [[255, 255, 255, 255, 1], /4294967295 bytes is past the limit/],
])('exits with a reason when the input is %j', (bytes, reason) => {
  const { status, stderr } = spawnSync(WORKER, { input: Buffer.from(bytes) });
  expect(stderr.toString()).toMatch(reason);
  expect(status).toBe(1);
});
