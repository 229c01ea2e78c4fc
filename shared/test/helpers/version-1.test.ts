/** Version 1 of the helpers' frames and tokens, as bytes that were written by hand. */
import { expect, test } from 'vitest';
import { fromHelper, toHelper } from '../../src/helpers/frames.ts';
import { readToken } from '../../src/helpers/token.ts';

const unhex = (text) => Uint8Array.from(Buffer.from(text.replaceAll(' ', ''), 'hex'));
const [A, B, C] = ['aa', 'bb', 'cc'].map((byte) => byte.repeat(32));
const [a, b, c, signature] = [A, B, C, A + B].map(unhex);
const GRANT = `${A} ${B} 010203040506 ${A + B}`;
const grant = { accountKey: a, helperKey: b, issuedAtMs: 0x010203040506, signature };
const offer = { speed: 4096, cpuPercent: 50, kbitPerSecond: 512, memoryMib: 128 };

test.each([
  [`01 0001 ${A} ${B}`, { type: 'hello', version: 1, serverKey: a, challenge: b }, toHelper],
  [`02 ${A + B}`, { type: 'welcome', signature }, toHelper],
  [
    '03 000000000001 000000000002 000000000003 04',
    { type: 'standing', credit: 1, accepted: 2, late: 3, evictions: 4 },
    toHelper,
  ],
  [
    '04 00000001 00000002 00000003 00000004 00000005',
    { type: 'open', slice: 1, width: 2, rows: 3, seats: 4, periodMs: 5 },
    toHelper,
  ],
  ['05 00000001', { type: 'close', slice: 1 }, toHelper],
  ['06 00000001 00000002 00000003', { type: 'seat', slice: 1, seat: 2, bytes: 3 }, toHelper],
  [
    '07 00000001 00000002 00000003 00000004',
    { type: 'rows', slice: 1, first: 2, count: 3, bytes: 4 },
    toHelper,
  ],
  ['08 00000001 00000002', { type: 'finish', slice: 1, job: 2 }, toHelper],
  [
    `01 0001 ${GRANT} 00001000 32 00000200 0080 ${C} ${A + B}`,
    { type: 'auth', version: 1, grant, offer, nonce: c, signature },
    fromHelper,
  ],
  ['02 00000001 00000002', { type: 'result', job: 1, bytes: 2 }, fromHelper],
  ['03', { type: 'alive' }, fromHelper],
])('frame %# is read and written as these bytes', (text, frame, { decode, encode }) => {
  expect([decode(unhex(text)), encode(frame)]).toEqual([frame, unhex(text)]);
});

test('a token opens', () => {
  const code = Buffer.from(unhex(`${C} ${A} ${GRANT}`)).toString('base64url');
  expect(readToken(`sotto-help-1.${code}`)).toMatchObject({ serverKey: c, grant });
});
