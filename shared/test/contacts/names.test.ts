/** Names are one visible line. */
import { expect, test } from 'vitest';
import { checkedName } from '../../src/contacts/names.ts';

test.each([
  ['  Ada \t\n King ', 'Ada King'],
  ['Ada \u0000 King', 'Ada King'],
  ['Zoe\u0308', 'Zoë'],
  ['\u202eAda\u2066\ud800', 'Ada'],
  ['👩\u200d🚀', '👩\u200d🚀'],
  ['😀'.repeat(40), '😀'.repeat(40)],
])('%j becomes %j', (typed, name) => {
  expect(checkedName(typed)).toBe(name);
});

test.each(['', ' \n', '\u0007', '\u200b \u200d', '\u3164'])('%j is no name', (typed) => {
  expect(() => checkedName(typed)).toThrow('Type a name');
});

test('a long name is refused with its length', () => {
  expect(() => checkedName('a'.repeat(41))).toThrow('has 41 characters');
});
