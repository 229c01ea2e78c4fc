/** Making, refusing and forgetting contacts. */
import { describe, expect, test } from 'vitest';
import { coverToken, tokensOf } from '../../src/calls/pair-keys.ts';
import {
  acceptLink,
  addInvite,
  changeContact,
  forgetBefore,
  MAX_CONTACTS,
  MAX_INVITES,
  removeContact,
} from '../../src/contacts/book.ts';
import { DAY_MS } from '../../src/contacts/chain.ts';
import { readLink, writeLink } from '../../src/contacts/links.ts';
import { Refusal } from '../../src/errors.ts';
import { SigningKey } from '../../src/keys.ts';
import { befriend, NOW, person } from './people.ts';

const { inviting, ada, bo, adaAtBo, boAtAda, invite, reply } = befriend();

test('an exchange gives both the same chain and safety number, and erases its secret', () => {
  expect(adaAtBo).toMatchObject({ name: 'Ada', role: 'replier' });
  expect(boAtAda).toMatchObject({
    name: 'Bo',
    role: 'inviter',
    chain: adaAtBo.chain,
    safetyNumber: adaAtBo.safetyNumber,
  });
  expect(boAtAda.safetyNumber).toMatch(/^\d{5}( \d{5}){11}$/);
  expect(ada.invites).toEqual([]);
});

test('opening an invite twice changes nothing', () => {
  expect(acceptLink(bo, invite, NOW)[0]).toBe(bo);
});

test('a new exchange replaces the keys, and keeps the name and the verification', () => {
  const again = befriend(changeContact(ada, boAtAda.id, { name: 'Bobo', verified: true }), bo);
  expect(again.ada.contacts).toMatchObject([
    { name: 'Bobo', verified: true, former: { chain: boAtAda.chain }, chain: again.adaAtBo.chain },
  ]);
  expect(again.boAtAda.chain).not.toEqual(boAtAda.chain);
  expect(again.boAtAda.safetyNumber).toBe(boAtAda.safetyNumber);
  const [stepped] = forgetBefore(again.ada, NOW + 3 * DAY_MS).contacts;
  expect(stepped.former.chain.day).toBe(stepped.chain.day);
});

describe('refusals', () => {
  const cy = person('Cy');
  const crowded = { ...cy, contacts: Array(MAX_CONTACTS).fill(boAtAda) };
  const badKey = writeLink(
    { ...readLink(invite), exchange: new Uint8Array(1216).fill(255) },
    new SigningKey(cy.seed),
  );
  test.each([
    ['own invite', inviting, invite, 0, /your own invite/],
    ['own reply', bo, reply, 0, /your own reply/],
    ['a used reply, from a contact who was removed', { ...ada, contacts: [] }, reply, 0, /already used/],
    ["a reply to another's invite", cy, reply, 0, /another identity/],
    ['an expired invite', cy, invite, 31, /expired/],
    ['a late reply', inviting, reply, 31, /expired/],
    ['a link from the future', cy, invite, -2, /future/],
    ['another server', { ...cy, serverKey: new Uint8Array(32) }, invite, 0, /another Sotto server/],
    ['no server yet', { ...cy, serverKey: undefined }, invite, 0, /Go online/],
    ['other text', cy, 'hello', 0, /not a Sotto link/],
    ['a link cut short', cy, invite.slice(0, -1), 0, /cut short/],
    ['an invite passed off as a reply', cy, invite.replace('invite', 'reply'), 0, /altered/],
    ['a newer version', cy, invite.replace('.AQ', '.Aw'), 0, /newer version/],
    ['too much text', cy, invite.padEnd(100_001), 0, /too long/],
    ['a signed key that is not valid', cy, badKey, 0, /not valid/],
    ['one contact too many', crowded, invite, 0, /1000 contacts/],
  ])('%s', (_name, vault, text, days, message) => {
    const accept = () => acceptLink(vault, text, NOW + days * DAY_MS);
    expect(accept).toThrow(Refusal);
    expect(accept).toThrow(message);
  });

  test('a link altered in any field', () => {
    for (const at of [20, 60, 90, 120, 500, invite.length - 90, invite.length - 5]) {
      const altered = invite.slice(0, at) + (invite[at] === 'A' ? 'B' : 'A') + invite.slice(at + 1);
      expect(() => acceptLink(cy, altered, NOW)).toThrow(/altered/);
    }
  });

  test('one invite too many', () => {
    expect(() => addInvite({ ...cy, invites: Array(MAX_INVITES).fill(inviting.invites[0]) }, NOW)).toThrow(
      /100 open invites/,
    );
  });

  test.each([-1, 30])('none for a link opened %d days later, whose chain covers that day', (days) => {
    const [, contact] = acceptLink(cy, invite, NOW + days * DAY_MS);
    expect(tokensOf(contact, 'out', NOW + days * DAY_MS)).toHaveLength(64);
  });
});

test('removing a contact removes their calls, and their share of the missed ones', () => {
  const history = [boAtAda.id, 'other', 'other'].map((partyId) => ({ partyId, outcome: 'missed' }));
  expect(removeContact({ ...ada, history, unseenMissed: 2 }, boAtAda.id)).toMatchObject({
    contacts: [],
    history: history.slice(1),
    unseenMissed: 1,
  });
});

test('a vault that was stepped on yields no earlier token, and the same later ones', () => {
  const later = NOW + 3 * DAY_MS;
  const stepped = forgetBefore(ada, later);
  expect(tokensOf(stepped.contacts[0], 'out', later - DAY_MS)).toBeUndefined();
  expect(coverToken(stepped.cover, later - DAY_MS)).toBeUndefined();
  expect(stepped.contacts[0].chain.key).not.toEqual(boAtAda.chain.key);
  expect(stepped.cover.key).not.toEqual(ada.cover.key);
  expect(tokensOf(stepped.contacts[0], 'out', later)).toEqual(tokensOf(adaAtBo, 'in', later));
  expect(forgetBefore(stepped, later)).toBe(stepped);
  expect(forgetBefore(stepped, NOW)).toBe(stepped);
});

test("an invite's secret is erased after 30 days", () => {
  expect(forgetBefore(inviting, NOW + 30 * DAY_MS - 1).invites).toHaveLength(1);
  expect(forgetBefore(inviting, NOW + 30 * DAY_MS).invites).toEqual([]);
});
