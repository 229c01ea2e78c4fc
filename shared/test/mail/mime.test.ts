/** Reading and writing MIME: character sets, encoded words, recipients as people type them, and the limits. */
import { existsSync, readFileSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { readRecipients, writeRecipients } from '../../src/mail/mime/addresses.ts';
import { addressHeader, filePart, multipart, textHeader, textPart } from '../../src/mail/mime/compose.ts';
import {
  checkAttachments,
  MAX_ATTACHMENT_BYTES,
  MAX_ATTACHMENTS,
  MAX_HEADER_BYTES,
  MAX_MAIL_BYTES,
  MAX_MAIL_LINES,
  MAX_MIME_DEPTH,
  MAX_MIME_PARTS,
} from '../../src/mail/mime/limits.ts';
import { parseHead, parseMail } from '../../src/mail/mime/parse.ts';

const SAMPLE = new URL('../../../../shared/data/mail/split-subject.eml', import.meta.url);
const parse = (text: string) => parseMail(Buffer.from(text, 'latin1'));
const bytes = (hex: string) => Buffer.from(hex, 'hex').toString('latin1');

test('the sample with a split subject', async ({ skip }) => {
  skip(!existsSync(SAMPLE), '../shared/data is absent');
  expect(await parseMail(readFileSync(SAMPLE))).toMatchObject({
    subject: '会議の予定について',
    text: 'Grüße aus Köln\n',
  });
});

describe.each([
  ['utf-8', 'e4bc9ae8adb0f09f9880', '会議😀'],
  ['iso-8859-1', '4bf66c6e', 'Köln'],
  ['windows-1252', '93809c9f94', '“€œŸ”'],
  ['iso-8859-2', 'a3f364bc', 'Łódź'],
  ['koi8-r', 'edc9d2', 'Мир'],
  ['windows-1251', 'cce8f0', 'Мир'],
  ['shift_jis', '89ef8b63', '会議'],
  ['iso-2022-jp', '1b2442327135441b2842', '会議'],
  ['gb2312', 'd6d0cec4', '中文'],
  ['big5', 'a4a4a4e5', '中文'],
  ['ks_c_5601-1987', 'c7d1b1db', '한글'],
])('%s', (charset, hex, text) => {
  test('as a body, and as a header without a label', async () => {
    const mail = await parse(
      `Subject: ${bytes(hex)}\r\nContent-Type: text/plain; charset=${charset}\r\n\r\n${bytes(hex)}`,
    );
    expect([mail.subject, mail.text.trim()]).toEqual([text, text]);
  });

  test('as encoded words that are cut at any byte', async () => {
    const B = (part: string) => `=?${charset}?B?${Buffer.from(part, 'hex').toString('base64')}?=`;
    const Q = (part: string) => `=?${charset.toUpperCase()}?q?${part.replace(/../g, '=$&')}?=`;
    for (let cut = 2; cut < hex.length; cut += 2) {
      for (const [first, second] of [
        [B, B],
        [Q, Q],
        [B, Q],
      ]) {
        const words = `${first(hex.slice(0, cut))}\r\n ${second(hex.slice(cut))}`;
        const mail = await parse(`Subject: ${words}\r\nFrom: ${words} <a@example.org>\r\n\r\n`);
        expect([mail.subject, mail.from?.name], words).toEqual([text, text]);
      }
    }
  });
});

test('whole words of ISO-2022-JP, and a file name that is cut in a character', async () => {
  const word = '=?ISO-2022-JP?B?GyRCMnE1RBsoQg==?=';
  const part = 'Content-Type: application/pdf; name="=?utf-8?B?5A==?=\r\n =?utf-8?B?vJoucGRm?="\r\n\r\nx';
  const mail = await parse(`Subject: ${word} ${word} and ${word}\r\n${multipart('mixed', ['\r\nHi', part])}`);
  expect(mail).toMatchObject({ subject: '会議会議 and 会議', text: 'Hi', attachments: [{ name: '会.pdf' }] });
});

test('the signs of Windows-1252 in HTML and in names, also under the label of Latin-1', async () => {
  const html = 'Content-Type: text/html; charset=iso-8859-1\r\n\r\n<p>5 \x80';
  const file = "Content-Type: application/pdf; name*=windows-1252''c%9Cur.pdf\r\n\r\nx";
  expect(await parse(`To: O\x92Neil <a@example.org>\r\n${multipart('mixed', [html, file])}`)).toMatchObject({
    headers: [{ value: 'O’Neil <a@example.org>' }, {}],
    to: [{ name: 'O’Neil' }],
    html: '<p>5 €',
    text: '5 €',
    attachments: [{ name: 'cœur.pdf' }],
  });
});

describe('lines that end in CR alone', () => {
  const content = Uint8Array.of(13, 10, 13);
  const parts = [textPart('One\nTwo'), filePart({ name: 'a.bin', type: 'application/zip', content })];
  const mail = `Subject: Tea\r\n for two\r\nFrom: a@example.org\r\n${multipart('mixed', parts)}`;

  test.each([
    ['in a file', ''],
    ['and SMTP’s own last line end', '\r\n'],
  ])('%s', async (_, end) => {
    const raw = Buffer.from(mail.replaceAll('\r\n', '\r') + end);
    const head = { subject: 'Tea for two', from: { address: 'a@example.org' } };
    expect(await parseMail(raw)).toMatchObject({ ...head, text: 'One\nTwo\n', attachments: [{ content }] });
    expect(await parseHead(raw)).toMatchObject({ ...head, text: '', attachments: [] });
  });

  test('among others end a line of text, and start no header', async () => {
    const { from, text } = await parse('Subject: Tea\rFrom: boss@example.org\r\n\r\nOne\rTwo\r\n');
    expect([from, text]).toEqual([undefined, 'One\nTwo\n']);
  });
});

test('mail that is only HTML has a text, and a mail within a mail stays a file', async () => {
  expect((await parse('Content-Type: text/html\n\n<style>p{}</style><p>Tea &amp; cake')).text).toBe(
    'Tea & cake',
  );
  const inner = 'Content-Type: message/rfc822\r\n\r\nFrom: boss@example.org\r\n\r\nPay Eve';
  expect(await parse(multipart('mixed', [inner]))).toMatchObject({
    text: '',
    attachments: [{ type: 'message/rfc822' }],
  });
});

describe('limits', () => {
  const nested = (depth: number) =>
    Array.from(
      { length: depth },
      (_, n) => `Content-Type: multipart/mixed; boundary=${n}x\n\n--${n}x\n`,
    ).join('');
  const parts = (count: number) => multipart('mixed', Array(count - 1).fill('\r\nx'));

  test('mail at them is read', async () => {
    expect((await parse(`${nested(MAX_MIME_DEPTH)}\ndeep`)).text).toContain('deep');
    expect((await parse(parts(MAX_MIME_PARTS))).text).toContain('x');
  });

  test.each([
    ['depth', () => `${nested(MAX_MIME_DEPTH + 1)}\ndeep`],
    ['parts', () => parts(MAX_MIME_PARTS + 1)],
    ['headers', () => `Subject: ${'x'.repeat(MAX_HEADER_BYTES)}\n\n`],
    ['lines', () => '\n'.repeat(MAX_MAIL_LINES + 1)],
    ['lines', () => '\r'.repeat(MAX_MAIL_LINES + 1)],
    ['size', () => 'x'.repeat(MAX_MAIL_BYTES + 1)],
  ])('mail past that of %s is refused', async (limit, mail) => {
    await expect(parse(mail())).rejects.toMatchObject({ name: 'Refusal', limit });
  });

  test('attachments', () => {
    checkAttachments([MAX_ATTACHMENT_BYTES]);
    expect(() => checkAttachments([MAX_ATTACHMENT_BYTES, 1])).toThrow(/12 MB together/);
    expect(() => checkAttachments(Array(MAX_ATTACHMENTS + 1).fill(0))).toThrow(/100 files/);
  });
});

test('whatever is written comes back, in short lines of seven bits, and adds no header', async () => {
  const piece = fc.oneof(
    fc.string({ unit: 'grapheme' }),
    fc.constantFrom(
      '\r\nBcc: eve@example.com',
      '=?utf-8?q?x?=',
      '"\\',
      ' ',
      '\nFrom ',
      '=',
      'x'.repeat(90),
      '\n.\n',
      ',',
    ),
  );
  const words = fc.array(piece, { maxLength: 8 }).map((pieces) => `a${pieces.join('')}z`);
  const line = (text: string) => text.replace(/\p{Cc}+/gu, ' ');
  await fc.assert(
    fc.asyncProperty(words, fc.uint8Array(), async (text, content) => {
      const file = filePart({ name: text, type: text, content });
      const written =
        textHeader('Subject', text) +
        addressHeader('To', [{ name: text, address: 'a@example.org' }]) +
        multipart('mixed', [textPart(text), file]);
      expect(written).toMatch(/^([ -~]{0,150}\r\n)*$/);
      expect(written).not.toMatch(/ \r\n|^From /m);
      const mail = await parse(written);
      expect(mail.headers.map(({ name }) => name)).toEqual(['subject', 'to', 'content-type']);
      expect([mail.subject, mail.text, mail.attachments[0]?.content]).toEqual([
        line(text),
        `${text.replaceAll('\r\n', '\n')}\n`,
        content,
      ]);
      expect(mail.to.map(({ address }) => address)).toEqual(['a@example.org']);
      if (!text.includes('=?')) expect(mail.attachments[0]?.name).toBe(line(text));
    }),
    { seed: 1 },
  );
});

test.each([
  'a@example.org, b@example.net',
  'A@Example.org; b@example.net;',
  ' a@example.org b@example.net\n',
  'mailto:a@example.org\nb@example.net',
  '"Doe, Ann" <a@example.org>, Bé <b@example.net>',
  'Ann <a@example.org> Bo <b@example.net>',
  '<a@example.org> <b@example.net>',
])('recipients: %j', (typed) => {
  const people = readRecipients(typed);
  expect(people.map(({ address }) => address)).toEqual(['a@example.org', 'b@example.net']);
  expect(readRecipients(writeRecipients(people))).toEqual(people);
});

test.each(['ann', 'a@example.org, bob', 'a@example..org', 'é@example.org'])('no recipient: %j', (typed) => {
  expect(() => readRecipients(typed)).toThrow(/isn’t a mail address/);
});
