import { mkdirSync, renameSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { CANDIDATES, type Model } from '@sotto/shared/mail/filter/model';
import { encodeModel } from '@sotto/shared/mail/filter/model-file';
import { parseMail } from '@sotto/shared/mail/mime/parse';
import { modelPath } from '../../coordinator/src/mail/filter/model-files.ts';
import { trainTopics } from '../../coordinator/src/mail/models/train.ts';
import {
  examplesOf,
  HAM_TEXTS,
  SPAM_TEXTS,
  TOPIC_TEXTS,
  tinySpamModel,
} from '../../coordinator/test/mail/tiny-models.ts';
import { expect, test } from '../support/fixtures.ts';
import { encryptedPart, GnuPG, joined, multipart } from '../support/gnupg.ts';
import { MailUser, mailProvider, mailUser } from '../support/mail.ts';

const BEN = 'ben@example.net';
const PASSPHRASE = 'otter violin café drizzle';
const PIXEL =
  'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==';
const head = (subject: string): string =>
  `From: Ben <${BEN}>\r\nTo: ana@example.org\r\nSubject: ${subject}\r\n`;
const file = (name: string, text: string) => ({ name, mimeType: 'text/plain', buffer: Buffer.from(text) });

function install(dataDir: string, model: Model): void {
  const path = modelPath(dataDir, model.kind);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(`${path}.new`, encodeModel(model));
  renameSync(`${path}.new`, path);
}

test('mail from GnuPG is read, GnuPG reads the reply, and HTML mail loads nothing', async ({ cast }) => {
  const { server, relayed, deliver } = await mailProvider(cast);
  const ben = new GnuPG('Ben', BEN);
  cast.defer(async () => ben.close());
  const ana = await mailUser(cast, server.url, 'Ana');
  await expect(ana.page.getByText('There is no spam filter on this server')).toBeVisible();
  await expect(ana.page.getByText('mail shows your provider who writes to whom')).toBeVisible();
  await ana.button('Keys and mail settings').click();
  ben.run(['--import'], await ana.saved('Save public key'));

  const body = multipart('mixed', [
    joined(
      'Content-Type: text/plain; charset=windows-1252\r\nContent-Transfer-Encoding: 8bit\r\n\r\n',
      Buffer.from('Grüße aus Köln, 5 \x80', 'latin1'),
    ),
    `Content-Type: application/pgp-keys; name=ben.asc\r\n\r\n${ben.publicKey}`,
  ]);
  const subject = '=?UTF-8?B?5A==?=\r\n =?UTF-8?B?vJrorbA=?=';
  await deliver(ana.address, joined(head(subject), encryptedPart(ben.encrypt(body, ana.address, '--sign'))));
  await ana.receive(1);
  await ana.read('会議');
  await expect(ana.pane).toContainText('Grüße aus Köln, 5 €');
  await expect(ana.protection).toContainText(/^Encrypted\..*a key that you haven’t accepted/);

  await test.step('without his key, the reply waits for consent', async () => {
    await ana.button('Reply').click();
    await ana.page.getByLabel('Message', { exact: true }).pressSequentially('Danke schön');
    await ana.button('Send').click();
    await expect(ana.dialog('Send without encryption?')).toContainText(BEN);
    await ana.button('Cancel').click();
    await ana.read('会議');
    await ana.button('See the key').click();
    await expect(ana.dialog('Accept this key?')).toContainText(ben.fingerprint.slice(-4));
    await ana.button('Accept').click();
    await expect(ana.protection).toContainText(/Signed by .ben@example.net/);
    expect(relayed).toEqual([]);
  });

  await test.step('GnuPG decrypts and verifies the reply', async () => {
    await ana.showFolder('Drafts');
    await ana.rows('Drafts').click();
    await ana.choose('Attach', file('Köln.txt', 'boxes'));
    await expect(ana.button('Remove Köln.txt')).toBeVisible();
    await ana.button('Send').click();
    await expect.poll(() => relayed.length).toBe(1);
    const { text, status } = ben.decrypt(relayed[0].message);
    expect(status).toMatch(/GOODSIG \w+ <ana@example.org>[\s\S]*DECRYPTION_OKAY/);
    expect(await parseMail(Buffer.from(text))).toMatchObject({
      subject: 'Re: 会議',
      text: expect.stringMatching(/^Danke schön\n[\s\S]*> Grüße aus Köln/),
      attachments: [{ name: 'Köln.txt', content: new TextEncoder().encode('boxes') }],
    });
    expect((await parseMail(relayed[0].message)).subject).toBe('...');
  });

  await test.step('HTML that arrives in the clear is marked, and inert', async () => {
    // The page's own policy allows its own origin, which is the provider's.
    const leak = `${server.url}/leak`;
    const html = `<link rel=stylesheet href=${leak}><style>@import "${leak}";</style><meta http-equiv=refresh content="0;${leak}">
      <h1 style="color: rgb(200, 0, 0); background: url(${leak})">Offer</h1><img src=${leak}><img src=cid:dot alt=Dot>
      <table background=${leak}><tr><td><a href=${leak}>More</a></table><iframe src=${leak}></iframe>
      <script>parent.document.title = 'ran'</script><svg onload="fetch('${leak}')"></svg>`;
    const parts = [
      `Content-Type: text/html\r\n\r\n${html}`,
      `Content-Type: image/png\r\nContent-ID: <dot>\r\nContent-Transfer-Encoding: base64\r\n\r\n${PIXEL}`,
    ];
    await deliver(ana.address, joined(head('Newsletter'), multipart('related', parts)));
    await ana.receive(2);
    const requests: string[] = [];
    ana.page.context().on('request', (request) => requests.push(request.url()));
    await ana.read('Newsletter');
    await expect(ana.protection).toContainText(/Arrived unencrypted.*Not signed/);
    const frame = ana.pane.locator('iframe').contentFrame();
    await expect(frame.getByRole('heading')).toHaveCSS('color', 'rgb(200, 0, 0)');
    await expect(frame.getByAltText('Dot')).toHaveAttribute('src', /^data:image\/png/);
    await frame.getByRole('link', { name: 'More' }).click();
    await expect(ana.dialog('Open this link?')).toContainText(leak);
    await ana.button('Cancel').click();
    // A request that is seen shows that any before it would have been.
    await ana.page.evaluate(() => fetch('/last'));
    expect(
      requests
        .map((url) => new URL(url).pathname)
        .filter((path) => !/^\/v1\/mail\/(account|list)$/.test(path)),
    ).toEqual(['/last']);
    expect(await ana.page.title()).not.toBe('ran');
  });
});

test('spam lands in the spam folder, can be overruled, and topics are opt-in', async ({ cast }) => {
  const { server, deliver } = await mailProvider(cast);
  const topics = {
    ...TOPIC_TEXTS,
    ...Object.fromEntries(
      Array.from({ length: 30 }, (_, n) => [`other ${n}`, [`word${n}`, `word${n} again`]]),
    ),
  };
  install(server.dataDir, tinySpamModel());
  install(server.dataDir, trainTopics(examplesOf(Object.values(topics)), Object.keys(topics)));
  const ana = await mailUser(cast, server.url, 'Ana');
  await ana.button('Keys and mail settings').click();
  const optIn = ana.page.getByRole('switch', { name: 'learn each mail’s topic' });
  await expect(async () => {
    await ana.button('Check for mail').click();
    await expect(optIn).not.toBeChecked({ timeout: 1000 });
  }).toPass();
  await expect(ana.page.getByText('There is no spam filter')).toBeHidden();

  await deliver(ana.address, joined(head('Prize'), '\r\n', SPAM_TEXTS[0]));
  await deliver(ana.address, joined(head('Lunch'), '\r\n', HAM_TEXTS[0]));
  await ana.receive(1);
  await ana.read('Lunch');
  await expect(ana.pane).not.toContainText('Your provider learned');
  await ana.showFolder('Spam');
  await expect(ana.rows('Spam')).toHaveText([/Prize/]);
  await ana.read('Prize');
  await ana.button('Not spam').click();
  await expect(ana.page.getByText('No spam.')).toBeVisible();

  await ana.button('Keys and mail settings').click();
  await optIn.click();
  await expect(optIn).toBeChecked();
  await deliver(ana.address, joined(head('Recipe'), '\r\n', `${HAM_TEXTS[1]} ${TOPIC_TEXTS.cooking[0]}`));
  await ana.receive(3);
  await ana.read('Recipe');
  await ana.pane.getByText(`Your provider learned one of ${CANDIDATES} topics`).click();
  const candidates = ana.page.getByRole('list', { name: 'Topics' }).getByRole('listitem');
  await expect(candidates).toHaveCount(CANDIDATES);
  await expect(candidates.filter({ hasText: 'cooking' })).toBeVisible();
});

test('with no settings, two users write to each other, and one moves to another browser', async ({
  cast,
}) => {
  const { url } = await cast.server('--no-echo');
  const old = new MailUser((await cast.user()).page);
  await old.arrive(url, 'Ana');
  expect(old.page.workers().filter((worker) => /mail|desk/.test(worker.url()))).toEqual([]);
  const [ben] = await Promise.all([mailUser(cast, url, 'Ben'), old.takeAddress('ana')]);

  await ben.button('Write').click();
  await ben.page.getByLabel('To', { exact: true }).fill(old.address);
  await ben.page.getByLabel('Subject').fill('The move');
  await ben.page.getByLabel('Message', { exact: true }).fill('Bring the <b>crème</b> brûlée');
  await ben.choose('Attach', file('list.txt', 'boxes'));
  await expect(ben.button('Remove list.txt')).toBeVisible();
  await ben.reload();
  await ben.show('Mail');
  await ben.showFolder('Drafts');
  await ben.rows('Drafts').click();
  await ben.button('Send').click();
  await ben.showFolder('Sent');
  await expect(ben.rows('Sent')).toHaveText([/To ana@.*The move/]);
  await old.receive(1);

  await old.show('Settings');
  await old.button('Export').click();
  await old.page.getByLabel('Passphrase', { exact: true }).fill(PASSPHRASE);
  await old.page.getByLabel('Passphrase again').fill(PASSPHRASE);
  const buffer = await old.saved('Save file');
  await old.page.close();
  const ana = new MailUser((await cast.user()).page);
  await ana.page.goto(url);
  await ana.choose('Import from another device', { name: 'ana.age', mimeType: '', buffer });
  await ana.page.getByLabel('Passphrase').fill(PASSPHRASE);
  await ana.button('Open file').click();
  await Promise.all([ana.page.waitForEvent('load'), ana.button('Take over here').click()]);
  await expect(ana.page.getByRole('navigation').getByRole('button', { name: 'Mail 1 unread' })).toBeVisible();

  await ana.show('Mail');
  await ana.page.getByLabel('Search mail').fill('CREME bring');
  await expect(ana.rows('Found')).toHaveCount(1);
  await ana.read('The move');
  await expect(ana.pane).toContainText('Bring the <b>crème</b> brûlée');
  await expect(ana.protection).toContainText(/^Encrypted\..*Signed by .ben@/);
  expect((await ana.saved('Save list.txt')).toString()).toBe('boxes');
  await ana.button('Delete').click();
  await ana.button('Delete mail').click();
  await expect(ana.page.getByText('No mail has all of those words.')).toBeVisible();

  await test.step('she imports a key from GnuPG, and he is warned before he writes to it', async () => {
    const gpg = new GnuPG('Ana', old.address);
    cast.defer(async () => gpg.close());
    await ana.button('Keys and mail settings').click();
    await ana.choose(
      'Import your key',
      file('key.asc', gpg.run(['--armor', '--export-secret-keys']).toString()),
    );
    await ana.button('Use this key').click();
    await expect(ana.pane).toContainText(gpg.fingerprint.replace(/.{4}(?!$)/g, '$& '));
    await ben.read('The move');
    await ben.button('Reply').click();
    await ben.button('Send').click();
    await expect(ben.button('Send now')).toBeDisabled();
    await ben.dialog('A key has changed').getByRole('button', { name: 'Use the new key' }).click();
    await ben.button('Send now').click();
    await ana.receive(1);
    await ana.read('Re: The move');
  });
});
