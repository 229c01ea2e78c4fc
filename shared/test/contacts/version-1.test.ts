/** What the first release wrote must open for good, and its keys must be derived as `docs/protocol.md` says. */
import { createCipheriv, createHash, createPrivateKey, createPublicKey, hkdfSync, verify } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { ml_kem768_x25519 as xWing } from '@noble/post-quantum/hybrid.js';
import { expect, test } from 'vitest';
import { seal } from '../../src/calls/mailbox.ts';
import { coverToken, greetingKey, tokenFor } from '../../src/calls/pair-keys.ts';
import { acceptLink } from '../../src/contacts/book.ts';
import { openVault } from '../../src/vault.ts';
import { person } from './people.ts';

const unhex = (text) => Uint8Array.from(Buffer.from(text.replaceAll(' ', ''), 'hex'));
const { nowMs, invite, reply, inviter, replier } = JSON.parse(
  readFileSync(new URL('version-1.json', import.meta.url), 'utf8'),
  (_key, value) => (value?.hex === undefined ? value : unhex(value.hex)),
);
const [contact] = replier.contacts;
const label = (purpose, ...context) => Buffer.concat([Buffer.from(`sotto/1 ${purpose}\0`), ...context]);
const hkdf = (key, info, length = 32) => new Uint8Array(hkdfSync('sha256', key, '', info, length));
const time = unhex(nowMs.toString(16).padStart(12, '0'));
const bytesOf = (link) => Buffer.from(link.split('.')[1], 'base64url');

test('the stored invite, reply and vaults open', () => {
  expect(acceptLink(person('Cy'), invite, nowMs)[1]).toMatchObject({ id: contact.id, name: 'Ada' });
  const { chain, safetyNumber } = openVault(replier).contacts[0];
  expect(acceptLink(openVault(inviter), reply, nowMs)[1]).toMatchObject({ name: 'Bo', chain, safetyNumber });
});

test('a newer or damaged vault is refused', () => {
  expect(() => openVault({ ...inviter, version: 2 })).toThrow(/newer version/);
  for (const stored of [null, 'text', {}, { version: 1 }, { ...inviter, seed: new Uint8Array(3) }]) {
    expect(() => openVault(stored)).toThrow(/damaged/);
  }
});

test('a link is signed by the identity key', () => {
  const key = Buffer.concat([
    unhex('302e020100300506032b657004220420'),
    hkdf(inviter.seed, label('identity key')),
  ]);
  const publicKey = createPublicKey(createPrivateKey({ key, format: 'der', type: 'pkcs8' }));
  const bytes = bytesOf(invite);
  expect(verify(null, label('invite', bytes.subarray(0, -64)), publicKey, bytes.subarray(-64))).toBe(true);
});

test('the chain and the safety number', () => {
  const [a, b] = [bytesOf(invite), bytesOf(reply)];
  const cipherText = b.subarray(87, 87 + 1120);
  const parts = [
    a.subarray(3, 35),
    a.subarray(83, 87),
    a.subarray(51, 83),
    a.subarray(87, 87 + 1216),
    b.subarray(51, 83),
    cipherText,
  ];
  const transcript = createHash('sha256').update(Buffer.concat(parts)).digest();
  const secret = xWing.decapsulate(cipherText, inviter.invites[0].secret);
  const keys = [parts[2], parts[4]].sort(Buffer.compare);
  const digest = Buffer.from(hkdf(Buffer.concat([parts[0], ...keys]), label('safety number'), 72));
  const [, made] = acceptLink(inviter, reply, nowMs);
  expect(made.chain.key).toEqual(hkdf(secret, label('pair chain', transcript)));
  expect(made.safetyNumber.split(' ').map(Number)).toEqual(
    Array.from({ length: 12 }, (_, i) => digest.readUIntBE(6 * i, 6) % 100_000),
  );
});

test("tokens and greeting keys come from the day's key", () => {
  const today = hkdf(contact.chain.key, label('next day'));
  const tokens = hkdf(today, label('dial tokens', unhex('01'), time), 48);
  expect(tokenFor(contact, { state: 'ringing', attempt: 0 }, nowMs)).toEqual(tokens.slice(0, 8));
  expect(tokenFor(contact, { state: 'in-call', attempt: 1 }, nowMs)).toEqual(tokens.slice(24, 32));
  expect(tokenFor(contact, { state: 'declined', attempt: 0 }, nowMs)).toEqual(tokens.slice(32, 40));
  expect(greetingKey(contact, 'in', nowMs, '')).toEqual(hkdf(today, label('greeting key', unhex('00'))));
  const cover = hkdf(replier.cover.key, label('next day'));
  expect(coverToken(replier.cover, nowMs)).toEqual(hkdf(cover, label('cover token', time), 8));
});

test.each([
  [
    { kind: 'speech', muted: true, held: [0, 1, 0, 7], sequence: 258, packets: [unhex('aabb'), unhex('')] },
    '02 02 00010007 0102 02 02aabb 00',
  ],
  [
    {
      kind: 'greeting',
      leaving: true,
      epoch: 2,
      held: 1,
      publicKey: unhex('11'.repeat(32)),
      wrappedKey: unhex('22'.repeat(40)),
    },
    `01 05 02 01 ${'11'.repeat(32)} ${'22'.repeat(40)}`,
  ],
  [
    {
      kind: 'invitation',
      group: {
        salt: unhex(`${'00'.repeat(8)}01`),
        name: 'Hi',
        members: ['____________'],
        chain: { day: 3, key: unhex('33'.repeat(32)) },
      },
    },
    `03 00 ${'00'.repeat(8)}01 00000003 ${'33'.repeat(32)} 01 ${'ff'.repeat(9)} 02 4869`,
  ],
])('a mailbox is padded, and sealed with ChaCha20-Poly1305 (%#)', (content, fields) => {
  const { key } = contact.chain;
  const plain = Buffer.concat([unhex(fields)], 80);
  const cipher = createCipheriv('chacha20-poly1305', key, Buffer.concat([Buffer.alloc(6), time]), {
    authTagLength: 16,
  });
  const sealed = Buffer.concat([cipher.update(plain), cipher.final(), cipher.getAuthTag()]);
  expect(seal(key, nowMs, content, 96)).toEqual(Uint8Array.from(sealed));
});
