/**
 * What the first release with messages stored and sent must open for good. In the fixture, Ada has deposited one more
 * tuple for Bo and one for their group, which he has yet to read. Never make it anew: add a migration.
 */
import { createDecipheriv, hkdfSync } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { readLink } from '../../src/contacts/links.ts';
import { addressOf, findCard } from '../../src/messages/cards.ts';
import { openKnock } from '../../src/messages/knocks.ts';
import { tupleKeys, unwrap } from '../../src/messages/tuple.ts';
import { openVault } from '../../src/vault.ts';
import { device } from './device.ts';

const unhex = (text) => Uint8Array.from(Buffer.from(text, 'hex'));
const { nowMs, invite, tuples, knock, pass, ...stored } = JSON.parse(
  readFileSync(new URL('version-1.json', import.meta.url), 'utf8'),
  (_key, value) => (value?.hex === undefined ? value : unhex(value.hex)),
);
const open = ({ vault, records }) => device({ vault: openVault(vault), records }, nowMs);
const hkdf = (key, purpose, context = '', length = 32) =>
  Buffer.from(
    hkdfSync('sha256', key, '', Buffer.concat([Buffer.from(`sotto/1 ${purpose}\0`), unhex(context)]), length),
  );

function read({ parts }, tuple, timeMs) {
  for (const feed of parts.feeds) {
    const plain = unwrap(tupleKeys(feed.stream, timeMs), tuple);
    if (plain) feed.take(plain, timeMs);
  }
}

const lines = async ({ messenger, messages }) =>
  Promise.all(
    messenger
      .view(0)
      .conversations.map(async ({ id, name }) => [
        name,
        ...(await messages(id, 10)).flatMap(({ kind, state, text, file }) =>
          kind === 'notice' ? [] : `${state}: ${file?.name ?? text}`,
        ),
      ]),
  ).then((all) => all.sort());

test('stored conversations open, and go on from where they were', async () => {
  const [ada, bo] = [open(stored.ada), open(stored.bo)];
  for (const tuple of tuples) read(bo, tuple, nowMs);
  await bo.sendText(stored.bo.vault.contacts[0].id, 'Years later');
  for (const [index, channel] of bo.parts.channels.entries()) {
    const timeMs = nowMs + 1 + index;
    read(ada, channel.compose(channel.offers()[0]?.seq, timeMs), timeMs);
  }
  expect(await lines(ada)).toEqual([
    ['Allotment', 'delivered: Beans'],
    ['Bo', 'delivered: a.txt', 'delivered: Grüße 🙏', 'received: Years later'],
  ]);
  expect(await lines(bo)).toEqual([
    ['Ada', 'received: a.txt', 'received: Grüße 🙏', 'waiting: Years later'],
    ['Allotment', 'received: Beans'],
  ]);
  expect(await bo.file((await bo.search('a.txt'))[0].id)).toEqual(Uint8Array.of(1, 2, 3));
  expect(ada.messenger.view(0)).toMatchObject({ strict: true, handle: { name: 'ada', status: 'held' } });
});

test('records of a newer version, or damaged ones, are refused', () => {
  const withHead = (head) => () => open({ ...stored.ada, records: { ...stored.ada.records, head } });
  expect(withHead({ version: 2 })).toThrow(/newer version/);
  for (const head of [null, 'text', {}]) expect(withHead(head)).toThrow(/damaged/);
});

test('a link of version 2, a card and a knock open', () => {
  const { vault, records } = stored.ada;
  const bytes = Buffer.from(invite.split('.')[1], 'base64url');
  expect([bytes[0], bytes.readUInt32BE(1303)]).toEqual([2, vault.slot]);
  const link = readLink(invite);
  expect(link).toMatchObject({
    name: 'Ada',
    slot: vault.slot,
    secret: Uint8Array.from(bytes.subarray(1307, 1339)),
  });
  expect(findCard(addressOf('ada', vault.serverKey), records.handle.held.card)).toMatchObject({
    name: 'Ada',
    identityKey: link.identityKey,
  });
  expect(openKnock(records.handle.keys[0], knock, stored.bo.vault.slot)).toEqual(pass);
});

test("a tuple's label and key come from the day's key, the seat and the round", () => {
  const { labels, seat, next } = Object.values(stored.ada.records).find(({ ratchet }) => ratchet);
  const keys = hkdf(
    hkdf(labels.key, 'next day'),
    'tuple',
    `0${seat}${nowMs.toString(16).padStart(12, '0')}`,
    38,
  );
  const tuple = Buffer.from(tuples[0]);
  expect([tuple.readUInt32BE(), tuple.readUInt16BE(4) ^ keys.readUInt16BE(4)]).toEqual([
    keys.readUInt32BE(),
    next - 1,
  ]);
  const cipher = createDecipheriv('chacha20-poly1305', keys.subarray(6), tuple.subarray(6, 18), {
    authTagLength: 16,
  });
  cipher.setAuthTag(tuple.subarray(-16));
  const plain = Buffer.concat([cipher.update(tuple.subarray(18, -16)), cipher.final()]);
  expect(plain.readUInt32BE(9)).toBe(stored.ada.vault.slot);
});
