/** Cards in the directory, and knocks. */
import { x25519 } from '@noble/curves/ed25519.js';
import { expect, test } from 'vitest';
import { pack, randomBytes } from '../../src/bytes.ts';
import { SigningKey } from '../../src/keys.ts';
import { addressOf, checkedHandle, findCard, writeCard } from '../../src/messages/cards.ts';
import { newPass, openKnock, sealKnock } from '../../src/messages/knocks.ts';
import { CARD_BYTES, KNOCK_BYTES } from '../../src/messages/plan.ts';

const identity = new SigningKey(randomBytes(32));
const { secretKey, publicKey } = x25519.keygen();
const serverKey = randomBytes(32);
const address = addressOf('ada', serverKey);

test('a card is found among others, by its handle and on its server alone', () => {
  const card = writeCard(address, identity, publicKey, 'Ada 名');
  const bucket = pack([randomBytes(CARD_BYTES), card, randomBytes(CARD_BYTES)]);
  expect(findCard(address, bucket)).toEqual({
    identityKey: identity.publicKey,
    knockKey: publicKey,
    name: 'Ada 名',
  });
  for (const other of [addressOf('adb', serverKey), addressOf('ada', randomBytes(32))]) {
    expect([findCard(other, bucket), findCard({ ...other, id: address.id }, bucket)]).toEqual([
      undefined,
      undefined,
    ]);
  }
  expect(Buffer.from(card).includes(Buffer.from(identity.publicKey))).toBe(false);
});

test('a long name is cut between letters, and the card stays one size', () => {
  const card = writeCard(address, identity, publicKey, '🙏'.repeat(40));
  expect([card.length, findCard(address, card).name]).toEqual([CARD_BYTES, expect.stringMatching(/^🙏+$/u)]);
});

test("a card that is changed, claims another's identity or has a weak key is not found", () => {
  const card = writeCard(address, identity, publicKey, 'Ada');
  const impostor = { publicKey: identity.publicKey, sign: (bytes) => new SigningKey(secretKey).sign(bytes) };
  const bad = [
    ...Array.from(card, (byte, at) => card.with(at, byte ^ 1)),
    writeCard(address, impostor, publicKey, 'Ada'),
    writeCard(address, identity, new Uint8Array(32), 'Ada'),
  ];
  expect(bad.filter((one) => findCard(address, one))).toEqual([]);
});

test('a handle has one spelling', () => {
  expect([' @Ada.L ', 'ＡＤＡ.ｌ'].map(checkedHandle)).toEqual(['ada.l', 'ada.l']);
  for (const text of ['ab', 'a'.repeat(33), '.ada', 'a da', '\u0430da'])
    expect(() => checkedHandle(text)).toThrow(/3 to 32/);
});

const invite = { inviteSecret: randomBytes(32) };

test.each([
  ['a handle', { publicKey }, { secretKey }, { secretKey: randomBytes(32) }],
  ['an invite', invite, invite, { inviteSecret: randomBytes(32) }],
])(
  "a knock at %s opens only with its key and as its sender's, and never looks the same",
  (_, lock, key, wrong) => {
    const pass = newPass(3);
    const [knock, again] = [sealKnock(lock, pass, 7), sealKnock(lock, pass, 7)];
    expect([knock.length, openKnock(key, knock, 7)]).toEqual([KNOCK_BYTES, pass]);
    expect([openKnock(key, knock, 8), openKnock(wrong, knock, 7)]).toEqual([undefined, undefined]);
    expect(knock.filter((byte, at) => byte === again[at]).length).toBeLessThan(12);
  },
);
