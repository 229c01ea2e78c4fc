import { expect, test } from 'vitest';
import { Origins } from '../src/connections/origins.ts';

test('an address or IPv6 network is held to its limit, and gets room back', () => {
  const origins = new Origins(2);
  const leave = origins.enter('192.0.2.1');
  expect(origins.enter('::ffff:192.0.2.1')).toBeDefined();
  expect(origins.enter('192.0.2.1')).toBeUndefined();
  expect(origins.enter('192.0.2.2')).toBeDefined();
  leave();
  expect(origins.enter('192.0.2.1')).toBeDefined();

  const entered = ['2001:db8::1', '2001:db8::2:1', '2001:db8::3', '2001:db8:0:1::1'].map((ip) =>
    origins.enter(ip),
  );
  expect(entered.map(Boolean)).toEqual([true, true, false, true]);
  expect([1, 2, 3].every(() => origins.enter('127.0.0.1'))).toBe(true);
});

test('what a proxy reports is counted without its port, and all that is no address counts as one', () => {
  const origins = new Origins(1);
  const reported = ['192.0.2.1', '192.0.2.1:5000', '2001:db8::1', '[2001:db8::1]:5000', 'unknown', '_hidden'];
  expect(reported.map((address) => Boolean(origins.enter(address)))).toEqual([
    true,
    false,
    true,
    false,
    true,
    false,
  ]);
});
