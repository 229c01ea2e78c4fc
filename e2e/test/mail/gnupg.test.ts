/** Mail and keys between Sotto and the real GnuPG, in each form that mail programs write, and as attackers alter them. */
import { MAX_MAIL_BYTES } from '@sotto/shared/mail/mime/limits';
import { parseMail } from '@sotto/shared/mail/mime/parse';
import { sealOnArrival } from '@sotto/shared/mail/pgp/arrival';
import {
  checkPublicKey,
  exportOwnKey,
  generateMailKey,
  importOwnKeys,
  mergeKeys,
  type OwnMailKey,
  readPublicKeys,
} from '@sotto/shared/mail/pgp/keys';
import { readMail } from '@sotto/shared/mail/pgp/read';
import { writeMail } from '@sotto/shared/mail/pgp/write';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { crlf, encryptedPart, GnuPG, joined, multipart } from '../../support/gnupg.ts';

const ANA = 'ana@example.org';
const BEN = 'ben@example.net';
const HEAD = `From: Ben <${BEN}>\r\nTo: ${ANA}\r\nSubject: Outer\r\n`;
const LATIN = joined(
  'Content-Type: text/plain; charset=iso-8859-1\r\nContent-Transfer-Encoding: 8bit\r\n\r\n',
  Buffer.from('Grüße aus Köln  \r\n', 'latin1'),
);

let ana: OwnMailKey;
let ben: GnuPG;
let bensKey: string;

beforeAll(async () => {
  ana = await generateMailKey({ name: 'Ana Núñez', address: ANA });
  ben = new GnuPG('Ben', BEN);
  ben.run(['--import'], ana.publicKey);
  bensKey = ben.publicKey;
});
afterAll(() => ben.close());

const read = (mail: Uint8Array, held = bensKey) =>
  readMail(mail, { privateKeys: [ana.privateKey], keysOf: (address) => (address === BEN ? [held] : []) });
const altered = (mail: Buffer, from: string, to: string) =>
  Buffer.from(mail.toString('latin1').replace(from, to), 'latin1');
const sealed = (content: string | Buffer, ...flags: string[]) =>
  encryptedPart(ben.encrypt(content, ANA, ...flags));

function another(...args: ConstructorParameters<typeof GnuPG>): GnuPG {
  const person = new GnuPG(...args);
  onTestFinished(() => person.close());
  return person;
}

describe('a signed 8-bit body is read and verified', () => {
  const inline = (block: Buffer) =>
    joined('Content-Type: text/plain; charset=iso-8859-1\r\n\r\n', crlf(block));
  const text = Buffer.from('Grüße aus Köln  \n', 'latin1');
  test.each<[string, string, () => Buffer]>([
    ['combined', 'end-to-end', () => sealed(LATIN, '--sign')],
    [
      'combined, with bzip2 and a hidden recipient',
      'end-to-end',
      () => sealed(LATIN, '--sign', '--compress-algo', 'bzip2', '--throw-keyids'),
    ],
    ['combined, in text mode', 'end-to-end', () => sealed(LATIN, '--sign', '--textmode')],
    ['nested', 'end-to-end', () => sealed(ben.signedPart(LATIN))],
    ['only signed', 'none', () => ben.signedPart(LATIN)],
    ['only signed, in text mode', 'none', () => ben.signedPart(LATIN, '--textmode')],
    [
      'only signed, and stored with Unix line ends',
      'none',
      () => Buffer.from(ben.signedPart(LATIN).toString('latin1').replaceAll('\r', ''), 'latin1'),
    ],
    ['inline and encrypted', 'end-to-end', () => inline(ben.encrypt(text, ANA, '--sign'))],
    ['inline and clear-signed', 'none', () => inline(ben.run(['--clearsign'], text))],
    ['inline and armored', 'none', () => inline(ben.run(['--sign', '--armor'], text))],
  ])('%s', async (_, encryption, entity) => {
    const mail = joined(HEAD, entity());
    const opened = await read(mail);
    expect(opened).toMatchObject({ encryption, signature: { state: 'valid' }, headersProtected: false });
    expect([opened.mail.subject, opened.mail.text.trim(), opened.mail.attachments]).toEqual([
      'Outer',
      'Grüße aus Köln',
      [],
    ]);

    const stored = await read((await sealOnArrival(mail, ana.publicKey)).mail);
    expect(stored.encryption).toBe(encryption === 'none' ? 'on-arrival' : encryption);
    expect([stored.signature, stored.mail.text]).toEqual([opened.signature, opened.mail.text]);
  });

  test('clear-signed UTF-8, with dashes and a character that ends in 0xA0', async () => {
    const opened = await read(
      joined(HEAD, '\r\n', ben.run(['--clearsign'], '- voilà\n-----BEGIN PGP SIGNATURE-----\n')),
    );
    expect([opened.signature.state, opened.mail.text.trim()]).toEqual([
      'valid',
      '- voilà\n-----BEGIN PGP SIGNATURE-----',
    ]);
  });
});

describe('only what is signed is shown as signed', () => {
  test('a changed byte, and a signature that is no signature', async () => {
    const mail = joined(HEAD, ben.signedPart(LATIN));
    expect((await read(altered(mail, 'aus', 'AUS'))).signature.state).toBe('invalid');
    expect((await read(altered(mail, 'BEGIN PGP', 'BEGIN'))).signature.state).toBe('invalid');
  });

  test('a good signature by somebody other than the sender', async () => {
    const mail = joined(
      HEAD.replace(BEN, 'boss@example.net'),
      `Autocrypt: addr=boss@example.net; keydata=${ben.run(['--export', BEN]).toString('base64')}\r\n`,
      ben.signedPart(LATIN),
    );
    expect(await read(mail)).toMatchObject({ signature: { state: 'unknown-key' }, offeredKeys: [] });
  });

  test('a signed part beside others, and a third part', async () => {
    const signed = ben.signedPart(LATIN);
    const beside = multipart('mixed', ['\r\nPay Eve', signed]);
    const third = altered(signed, '--signed--', '--signed\r\n\r\nPay Eve\r\n--signed--');
    for (const entity of [beside, third])
      expect((await read(joined(HEAD, entity))).signature.state).toBe('none');
  });

  test('text around an inline block, and an HTML version of it', async () => {
    const block = crlf(ben.run(['--clearsign'], 'Agreed.\n'));
    expect((await read(joined(HEAD, '\r\nPay Eve\r\n', block))).signature.state).toBe('none');
    const parts = [joined('\r\n', block, 'Pay Eve'), 'Content-Type: text/html\r\n\r\n<p>Pay Eve'];
    const { mail, outside, signature } = await read(joined(HEAD, multipart('alternative', parts)));
    expect([signature.state, mail.text.trim(), mail.html, outside?.text]).toEqual([
      'valid',
      'Agreed.',
      undefined,
      'Pay Eve',
    ]);
  });

  test('headers inside outrank those outside', async () => {
    const inner = `From: ${BEN}\r\nTo: eve@example.com\r\nSubject: Inner\r\n\r\nI owe you.`;
    const outer = `From: eve@example.com\r\nReply-To: eve@example.com\r\nTo: ${ANA}\r\nSubject: Outer\r\n`;
    expect(await read(joined(outer, sealed(inner, '--sign')))).toMatchObject({
      signature: { state: 'valid' },
      headersProtected: true,
      mail: { from: { address: BEN }, to: [{ address: 'eve@example.com' }], subject: 'Inner', replyTo: [] },
    });
  });
});

describe('ciphertext', () => {
  test('between other parts is never opened', async () => {
    const html = (text: string) => `Content-Type: text/html\r\n\r\n${text}`;
    const parts = [html('<img src="https://example.com/'), sealed('\r\nthe secret'), html('">')];
    const { mail, encryption } = await read(joined(HEAD, multipart('mixed', parts)));
    expect(encryption).toBe('none');
    expect(mail.text + mail.html).not.toContain('the secret');
  });

  test('that was changed gives nothing', async () => {
    const binary = ben.run(
      ['--encrypt', '--recipient', ANA, '--compress-algo', 'none'],
      `\r\nthe secret${' '.repeat(200)}`,
    );
    binary.writeUInt8(binary.readUInt8(binary.length - 60) ^ 1, binary.length - 60);
    const armored = `-----BEGIN PGP MESSAGE-----\n\n${binary.toString('base64')}\n-----END PGP MESSAGE-----\n`;
    expect(await read(joined(HEAD, encryptedPart(armored)))).toMatchObject({
      problem: expect.stringContaining('damaged'),
      mail: { text: '' },
    });
  });

  test('that is only called so is encrypted on arrival', async () => {
    const signed = ben.run(['--sign', '--armor'], 'in the clear');
    for (const part of ['in the clear', `-----BEGIN PGP MESSAGE-----\n${'a: '.repeat(600)}`, signed])
      expect((await sealOnArrival(joined(HEAD, encryptedPart(part)), ana.publicKey)).arrivedUnencrypted).toBe(
        true,
      );
    const mail = joined(HEAD, sealed(LATIN, '--comment', 'A comment'));
    expect(await sealOnArrival(mail, ana.publicKey)).toEqual({ mail, arrivedUnencrypted: false });
  });

  test('for another key says so', async () => {
    expect((await read(joined(HEAD, encryptedPart(ben.encrypt('\r\nx', BEN))))).problem).toMatch(
      /key that you don’t have/,
    );
  });

  test.each(['zlib', 'bzip2'])('that unpacks past the limit is refused (%s)', async (algorithm) => {
    const bomb = sealed(Buffer.alloc(MAX_MAIL_BYTES + 2 ** 20), '--compress-algo', algorithm);
    expect(bomb.length).toBeLessThan(100_000);
    expect((await read(joined(HEAD, bomb))).problem).toMatch(/larger than 25 MiB/);
  });

  test('has the same plaintext for the filter however the provider frames it', async () => {
    const armored = ben.encrypt(LATIN, ANA);
    const framings = [
      encryptedPart(armored),
      joined('Sotto-Encrypted-On-Arrival: 1\r\n', encryptedPart(armored)),
      joined('Content-Type: text/plain; charset=koi8-r\r\n\r\n', armored),
    ];
    for (const entity of framings)
      expect(Buffer.from((await read(joined(HEAD, entity))).plaintext)).toEqual(LATIN);
  });
});

describe('GnuPG reads what Sotto writes', () => {
  const letter = {
    from: { name: 'Ana Núñez', address: ANA },
    to: [{ name: 'Ben', address: BEN }],
    cc: [],
    subject: '会議の予定について',
    text: 'From here on, Grüße \n',
    attachments: [{ name: 'a.bin', type: '', content: Uint8Array.of(0, 10, 255) }],
    references: [],
  };
  const write = (recipientKeys: Map<string, string> | 'unencrypted', change = {}) =>
    writeMail({ ...letter, ...change }, { privateKey: ana.privateKey, recipientKeys, nowMs: Date.now() });

  test.each([
    ['to a named recipient', {}, false],
    ['to a blind one, whose key it doesn’t name', { to: [] }, true],
  ])('encrypted %s', async (_, change, hidden) => {
    const mail = await write(new Map([[BEN, bensKey]]), change);
    const { text, status } = ben.decrypt(mail);
    expect(status).toContain(`VALIDSIG ${ana.fingerprint.toUpperCase()}`);
    expect(/ENC_TO [^0]|ENC_TO 0*[^0 ]/.test(status)).toBe(!hidden);
    expect(await parseMail(Buffer.from(text))).toMatchObject({ subject: letter.subject, text: letter.text });
    expect(await parseMail(mail)).toMatchObject({ subject: '...', from: { name: '' } });
  });

  test('only signed', async () => {
    const mail = Buffer.from(await write('unencrypted')).toString();
    const [, content = '', signature = ''] = mail.split(`\r\n--${/boundary="(\w+)"/.exec(mail)?.[1]}`);
    expect(ben.verify(content.slice(2), signature.slice(signature.indexOf('-----')))).toContain('GOODSIG');
    expect(mail).toContain('micalg=pgp-sha512');
  });
});

describe('keys', () => {
  test('a secret key goes to GnuPG and back, under its passphrase', async () => {
    const other = another('Other', 'other@example.com');
    const passphrase = ['--passphrase', 'otter violin café'];
    other.run([...passphrase, '--import'], await exportOwnKey(ana.privateKey, 'otter violin café'));
    expect(other.run([...passphrase, '--decrypt'], ben.encrypt('hello', ANA)).toString()).toBe('hello');
    const file = other.run([...passphrase, '--export-secret-keys', ANA]);
    expect((await importOwnKeys(file, 'otter violin café', ANA))[0].fingerprint).toBe(ana.fingerprint);
    await expect(importOwnKeys(file, 'wrong', ANA)).rejects.toThrow(/passphrase doesn’t open/);
    await expect(importOwnKeys(file, 'otter violin café', BEN)).rejects.toThrow(/doesn’t name ben@/);
    await expect(importOwnKeys(Buffer.from(bensKey), '', BEN)).rejects.toThrow(/only a public key/);
  });

  test('an RSA key can be the user’s own', async () => {
    const rsa = another('Ana', ANA, 'rsa2048', 'sign,encr');
    const [{ privateKey }] = await importOwnKeys(rsa.run(['--armor', '--export-secret-keys']), '', ANA);
    const opened = await readMail(joined(HEAD, encryptedPart(rsa.encrypt(LATIN, ANA))), {
      privateKeys: [ana.privateKey, privateKey],
      keysOf: () => [],
    });
    expect(opened.mail.text).toContain('Grüße');
  });

  test.each<[string, () => Buffer]>([
    ['binary', () => ben.run(['--export', BEN])],
    ['in UTF-16, as PowerShell saves it', () => Buffer.from(`\ufeff${crlf(bensKey)}`, 'utf16le')],
    ['copied from a web page', () => Buffer.from(bensKey.replaceAll(' ', '\u00a0'))],
    ['quoted in a mail', () => Buffer.from(`Here it is:\n${bensKey.replace(/^/gm, '> ')}\nBen`)],
  ])('a public key is read %s', async (_, file) => {
    expect(await readPublicKeys(file())).toMatchObject([
      { fingerprint: ben.fingerprint.toLowerCase(), addresses: [BEN] },
    ]);
  });

  test('an expired key is refused by name, and an old copy doesn’t bring it back', async () => {
    const old = another('Old', 'old@example.com');
    const then = (time: string) => ['--passphrase', '', '--faked-system-time', time];
    old.run([
      ...then('20200101T000000'),
      '--quick-generate-key',
      'gone@example.com',
      'future-default',
      'default',
      'never',
    ]);
    const before = old.run(['--armor', '--export', 'gone@example.com']).toString();
    const { fingerprint } = await checkPublicKey(before, 'gone@example.com');
    old.run([...then('20200201T000000'), '--quick-set-expire', fingerprint, '1d']);
    const merged = await mergeKeys(old.run(['--armor', '--export', fingerprint]).toString(), before);
    await expect(checkPublicKey(merged.armored, 'gone@example.com')).rejects.toThrow(
      /gone@example.com has expired/,
    );
  });
});
