import { expect, test } from 'vitest';
import { identityOf } from '../../src/contacts/book.ts';
import { addGroup, groupFrom } from '../../src/contacts/groups.ts';
import { newVault } from '../../src/vault.ts';

const NOW = Date.UTC(2027, 0, 15);
const vaults = Array.from({ length: 5 }, () => newVault(NOW));
const cards = vaults.map((vault) => ({ id: Buffer.from(identityOf(vault).publicKey).toString('base64url') }));
const host = { ...vaults[0], contacts: cards.slice(1) };
const ids = host.contacts.map(({ id }) => id);
const [, group] = addGroup(host, 'Three', ids.slice(0, 2), NOW);
const received = (change, vault = vaults[1], inviter = cards[0]) =>
  groupFrom(vault, inviter, { ...group, ...change }, NOW);

test('a member takes the same group, in their own seat', () => {
  expect(received({})).toMatchObject({ id: group.id, name: 'Three', seat: 1, unseen: [2] });
});

test('another roster is another group', () => {
  expect(received({ members: group.members.toReversed() }).id).not.toBe(group.id);
});

test('an invitation is ignored if it leaves out either side, repeats a member, or has a key of the wrong day', () => {
  expect(received({}, vaults[3])).toBeUndefined();
  expect(received({}, vaults[1], cards[3])).toBeUndefined();
  expect(received({ members: [...group.members, group.members[0]] })).toBeUndefined();
  expect(received({ chain: { ...group.chain, day: 0 } })).toBeUndefined();
});

test('a name that grows when it is normalised is cut to fit an invitation', () => {
  expect(Buffer.byteLength(received({ name: '\u{1D160}'.repeat(30) }).name)).toBe(120);
});

test('a group of five, or with too long a name, is refused', () => {
  expect(() => addGroup(host, 'Five', ids, NOW)).toThrow(/from 2 to 3 people/);
  expect(() => addGroup(host, '\u{1F600}'.repeat(31), ids.slice(0, 2), NOW)).toThrow(/too long/);
});

test('past 100 groups none is made, and none is taken', () => {
  const groups = Array.from({ length: 100 }, (_, index) => ({ ...group, id: `${index}` }));
  expect(() => addGroup({ ...host, groups }, 'More', ids.slice(0, 2), NOW)).toThrow('100 groups');
  expect(received({}, { ...vaults[1], groups })).toBeUndefined();
  expect(received({}, { ...vaults[1], groups: groups.slice(1) })).toBeDefined();
});
