/** Damaged copies of OpenPGP mail, messages and keys. Each is refused, or vouches for nothing but what was written. */
import { Refusal } from '@sotto/shared/errors';
import { sealOnArrival } from '@sotto/shared/mail/pgp/arrival';
import { checkPublicKey, generateMailKey, importOwnKeys, readPublicKeys } from '@sotto/shared/mail/pgp/keys';
import { checkClaims, unpack } from '@sotto/shared/mail/pgp/packets';
import { readMail } from '@sotto/shared/mail/pgp/read';
import { writeMail } from '@sotto/shared/mail/pgp/write';
import fc from 'fast-check';
import * as openpgp from 'openpgp';
import { expect, test } from 'vitest';
import { mutateBytes, mutateText } from '../../fuzz/mutate.ts';
import { Random } from '../../fuzz/random.ts';

const from = { name: 'Ana', address: 'ana@example.org' };
const TEXT = 'Pay Bo 5 pounds';
const ana = await generateMailKey(from);
const key = await openpgp.readPrivateKey({ armoredKey: ana.privateKey });
const message = () => openpgp.createMessage({ text: TEXT });
const bytesOf = (input) => Uint8Array.from(Buffer.from(input, 'latin1'));
const textOf = (bytes) => Buffer.from(bytes).toString('latin1');
const read = (input) =>
  readMail(bytesOf(input), { privateKeys: [ana.privateKey], keysOf: () => [ana.publicKey] });

async function written(recipientKeys) {
  const letter = { from, to: [from], cc: [], subject: 'Rent', text: TEXT, attachments: [], references: [] };
  return textOf(await writeMail(letter, { privateKey: ana.privateKey, recipientKeys, nowMs: Date.now() }));
}

const inline = (block) => `From: ${from.address}\r\nSubject: Rent\r\n\r\n${block}`.replace(/\r?\n/g, '\r\n');
const MAILS = {
  signed: await written('unencrypted'),
  encrypted: await written(new Map()),
  'clear-signed': inline(
    await openpgp.sign({ message: await openpgp.createCleartextMessage({ text: TEXT }), signingKeys: key }),
  ),
  'inline encrypted': inline(
    await openpgp.encrypt({ message: await message(), encryptionKeys: key, signingKeys: key }),
  ),
};

/** For what must not even be refused. */
const surely = (work) => work.catch((error) => expect.unreachable(`${error}`));

/** Chance would seldom hit the text itself. */
function forged(sample) {
  const text = textOf(bytesOf(sample)).replace(TEXT, TEXT.replace('5', '9'));
  return typeof sample === 'string' ? text : bytesOf(text);
}

/** `check` says whether it took the input, or throws a `Refusal`. Each sample must be taken, and some damage not. */
async function damage(samples, check) {
  for (const sample of samples) expect(await check(sample)).toBe(true);
  let refused = 0;
  const changes = fc.array(fc.nat(), { minLength: 1, maxLength: 2 });
  const property = fc.asyncProperty(
    fc.constantFrom(...samples, ...samples.map(forged)),
    changes,
    async (sample, seeds) => {
      const mutate = typeof sample === 'string' ? mutateText : mutateBytes;
      const input = seeds.reduce((last, seed) => mutate(new Random(`${seed}`), last), sample);
      const taken = await check(input).catch((error) =>
        error instanceof Refusal ? false : Promise.reject(error),
      );
      if (!taken) refused++;
    },
  );
  await fc.assert(property, { seed: 1, numRuns: Number(process.env.SOTTO_PARSER_RUNS ?? 60) });
  expect(refused).toBeGreaterThan(0);
}

test.each(Object.entries(MAILS))('%s mail is never called signed once its text has changed', (_, sample) =>
  damage([sample], async (input) => {
    const { mail, problem, signature, offeredKeys } = await surely(read(input));
    if (problem) expect([mail.text, mail.attachments, signature.state]).toEqual(['', [], 'none']);
    for (const { fingerprint } of offeredKeys) expect(fingerprint).toBe(ana.fingerprint);
    if (signature.state === 'valid') expect([mail.text.trim(), mail.html]).toEqual([TEXT, undefined]);
    return signature.state === 'valid';
  }),
);

test.each(Object.entries(MAILS))(
  '%s mail is read with CR alone between its lines, also once sealed',
  async (_, mail) => {
    const old = mail.replaceAll('\r\n', '\r');
    for (const stored of [old, textOf((await sealOnArrival(bytesOf(old), ana.publicKey)).mail)]) {
      expect(await read(stored)).toMatchObject({
        mail: { subject: 'Rent', text: `${TEXT}\n` },
        signature: { state: 'valid' },
      });
    }
  },
);

test('mail that arrives is stored encrypted, and comes back byte for byte', () =>
  damage([MAILS.encrypted], async (input) => {
    const { mail, arrivedUnencrypted } = await sealOnArrival(bytesOf(input), ana.publicKey);
    const [armoredMessage] = /-----BEGIN PGP MESSAGE-----.*/s.exec(textOf(mail)) ?? [];
    if (arrivedUnencrypted) {
      const { content, encrypted } = await surely(unpack(bytesOf(armoredMessage), [ana.privateKey]));
      expect([textOf(content), encrypted]).toEqual([textOf(bytesOf(input)), true]);
    } else expect(mail).toEqual(bytesOf(input));
    return !arrivedUnencrypted;
  }));

test('a message gives its own content if it is encrypted or its signature holds', async () => {
  const options = { signingKeys: key, format: 'binary' };
  const samples = [
    await openpgp.sign({ message: await message(), ...options }),
    await openpgp.encrypt({ message: await message(), encryptionKeys: key, ...options }),
  ];
  await damage(samples, async (input) => {
    const { content, encrypted, claim } = await unpack(Uint8Array.from(input), [ana.privateKey]);
    const { state } = await checkClaims([claim], [key]).catch(() => ({}));
    if (encrypted || state === 'valid') expect(textOf(content)).toBe(TEXT);
    return state === 'valid';
  });
});

test('a file of public keys names no address but the one that the key has signed', () =>
  damage([ana.publicKey, key.toPublic().write()], async (input) => {
    for (const found of await readPublicKeys(bytesOf(input)))
      expect(found).toMatchObject({ fingerprint: ana.fingerprint, addresses: [from.address] });
    return true;
  }));

test('a key that is published can be encrypted to', () =>
  damage([key.toPublic().write()], async (input) => {
    const { armored } = await checkPublicKey(
      openpgp.armor(openpgp.enums.armor.publicKey, input),
      from.address,
    );
    const { mail } = await surely(sealOnArrival(bytesOf(inline(TEXT)), armored));
    expect((await read(mail)).mail.text.trim()).toBe(TEXT);
    return true;
  }));

test('a secret key that is imported opens what was sent to it', () =>
  damage([ana.privateKey, key.write()], async (input) => {
    const [{ privateKey }] = await importOwnKeys(bytesOf(input), '', from.address);
    const { mail } = await readMail(bytesOf(MAILS.encrypted), {
      privateKeys: [privateKey],
      keysOf: () => [],
    });
    expect(mail.text.trim()).toBe(TEXT);
    return true;
  }));
