/** The mails that greet each new address in the demo: obvious spam, HTML with an attachment, and one signed and encrypted. */
import {
  addressHeader,
  dateHeader,
  filePart,
  header,
  multipart,
  textHeader,
  textPart,
} from '@sotto/shared/mail/mime/compose';
import type { MailAddress } from '@sotto/shared/mail/mime/parse';
import { MIME_VERSION } from '@sotto/shared/mail/pgp/envelope';
import { generateMailKey } from '@sotto/shared/mail/pgp/keys';
import { writeMail } from '@sotto/shared/mail/pgp/write';

const DEMO: MailAddress = { name: 'Sotto demo', address: 'demo@sotto.example' };
const NEWSLETTER: MailAddress = { name: 'Sample newsletter', address: 'news@sotto.example' };
const SPAMMER: MailAddress = { name: 'Sample spam', address: 'prizes@spam.example' };

const WELCOME = `Hello, and welcome.

This mail was signed, and encrypted to the key that your browser has just made. The server stores it, and can't read it.

It brings the sender's key with it. Choose "See the key" and accept it, and the signature is checked.

Nobody reads replies to this address. To try sending, write to your own.`;

const SPAM = `WINNER!!! You won the lottery! Claim your FREE cash prize now, guaranteed. Limited offer: act now, click here for $1,000,000!!!

(A tiny sample model filed this as spam. Real servers train their own.)`;

const NEWS = [
  'This one came unencrypted, as most mail does, so the server encrypted it on arrival.',
  'Mail in HTML is shown without scripts, and loads nothing from the network. The sender can’t tell that you have opened it.',
  'A list of things to try is attached.',
];

const THINGS_TO_TRY = `Call Echo, and watch "What the server sees".
Write to Echo.
Watch a film.
Look in the spam folder.
Open the demo in a private window, and invite yourself.
`;

const utf8 = (text: string): Uint8Array => new TextEncoder().encode(text);

function unencrypted(from: MailAddress, to: MailAddress, subject: string, body: string): Uint8Array {
  const head = addressHeader('From', [from]) + addressHeader('To', [to]) + textHeader('Subject', subject);
  return utf8(head + dateHeader(Date.now()) + MIME_VERSION + body);
}

function newsletter(): string {
  const html = [
    '<h2 style="color: #1d5c4d; font-family: Georgia, serif">Ordinary mail works too</h2>',
    ...NEWS.map((line) => `<p>${line}</p>`),
  ].join('\r\n');
  const htmlHead =
    header('Content-Type', 'text/html; charset=utf-8') + header('Content-Transfer-Encoding', '8bit');
  return multipart('mixed', [
    multipart('alternative', [textPart(NEWS.join('\n\n')), `${htmlHead}\r\n${html}`]),
    filePart({ name: 'things-to-try.txt', type: 'text/plain', content: utf8(THINGS_TO_TRY) }),
  ]);
}

/** In the order in which they arrive. */
export async function sampleMails(address: string, publicKey: string): Promise<Uint8Array[]> {
  const to = { name: '', address };
  const { privateKey } = await generateMailKey(DEMO);
  const welcome = await writeMail(
    {
      from: DEMO,
      to: [to],
      cc: [],
      subject: 'Welcome to Sotto',
      text: WELCOME,
      attachments: [],
      references: [],
    },
    { privateKey, recipientKeys: new Map([[address, publicKey]]), nowMs: Date.now() },
  );
  return [
    unencrypted(SPAMMER, to, 'Claim your FREE prize now!!!', textPart(SPAM)),
    unencrypted(NEWSLETTER, to, 'A mail in HTML, with an attachment', newsletter()),
    welcome,
  ];
}
