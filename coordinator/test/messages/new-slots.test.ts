import { expect, test } from 'vitest';
import { NewSlots } from '../../src/messages/new-slots.ts';

test('a network gets 100 slots and then 20 an hour, whatever others get', () => {
  const slots = new NewSlots(2 ** 34);
  for (let i = 0; i < 100; i++) slots.take('a', i, 0);
  expect(() => slots.take('a', 100, 179_000)).toThrow(/from this address/);
  for (const network of ['b', undefined, 'a']) slots.take(network, 100, 180_000);
  expect(() => slots.take('a', 103, 180_000)).toThrow(/from this address/);
});

test('the backlog stays within a quarter of the memory', () => {
  const slots = new NewSlots(2 ** 30);
  slots.take(undefined, 6553, 0);
  expect(() => slots.take(undefined, 6554, 0)).toThrow(/no room for more accounts/);
});
