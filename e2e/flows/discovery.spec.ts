import { smsSink } from '../../coordinator/test/discovery/verification/sms-sink.ts';
import { smtpSink } from '../../coordinator/test/smtp-sink.ts';
import { PATIENT, QUICK_MESSAGES, Writer } from '../support/chat.ts';
import { expect, test } from '../support/fixtures.ts';
import { expectHeard } from '../support/hearing.ts';

const card = (name, ...lines) =>
  ['BEGIN:VCARD', 'VERSION:3.0', `FN:${name}`, ...lines, 'END:VCARD', ''].join('\r\n');
const BOOK = [
  card('Ana <b>from the choir</b>', 'EMAIL;TYPE=HOME:Ana@Example.org'),
  card('Cleo', 'TEL;TYPE=CELL:07400 123456'),
  card('Voicemail', 'TEL:121'),
].join('');

const open = async (user) => {
  await user.show('Contacts');
  await user.button('People you know').click();
};
const enter = async (user, code) => {
  await user.page.getByLabel('Code', { exact: true }).fill(code);
  await user.button('Confirm').click();
};

test('one user becomes findable by a mailed code; another finds them in a vCard, knocks, and they call', async ({
  cast,
}) => {
  const relay = await smtpSink();
  cast.defer(relay.close);
  const { url } = await cast.server(
    '--no-echo',
    '--message-round-ms',
    '960',
    '--mail-relay',
    relay.url,
    '--mail-sender',
    'sotto@example.net',
  );
  const [ana, ben] = await Promise.all([cast.speaker('a', url, 'Ana'), cast.speaker('b', url, 'Ben')]);
  const askForCode = async (user, address) => {
    await open(user);
    await expect(user.page.getByText('Confirm your own number or address first')).toBeVisible(PATIENT);
    await user.page.getByLabel('Your mail address').fill(address);
    await user.button('Send a code').click();
    await expect(user.page.getByLabel('Code', { exact: true })).toBeFocused(PATIENT);
    const { message } = relay.mails.find(({ to }) => `${to}` === address.toLowerCase());
    return /code is (\d+)/.exec(message)[1];
  };

  const [code, bensCode] = await Promise.all([
    askForCode(ana, 'ANA@example.org'),
    askForCode(ben, 'ben@example.org'),
  ]);
  await enter(
    ana,
    code.replace(/^\d/, (digit) => (Number(digit) + 1) % 10),
  );
  await expect(ana.page.getByRole('alert')).toContainText('That code is wrong');
  await enter(ana, code);
  await expect(ana.page.getByRole('list', { name: 'You can be found by' })).toContainText(
    'ana@example.org',
    PATIENT,
  );

  await ben.page.getByRole('switch', { name: 'Let people find me by ben@example.org' }).click();
  await enter(ben, bensCode);
  const [chooser] = await Promise.all([
    ben.page.waitForEvent('filechooser', PATIENT),
    ben.button('Choose an address book').click(PATIENT),
  ]);
  await chooser.setFiles({ name: 'contacts.vcf', mimeType: 'text/vcard', buffer: Buffer.from(BOOK) });
  const region = ben.page.getByLabel('Numbers without a country code are in');
  await region.selectOption('United States');
  await expect(ben.page.getByText('2 can’t be used')).toBeVisible();
  await region.selectOption('United Kingdom');
  await ben.page.getByText('1 can’t be used').click();
  await expect(ben.page.getByRole('list', { name: 'Unusable entries' })).toContainText('121 · too short');

  await ben.button('See who is here').click();
  await expect(ben.page.getByText(/Found 1 of 2\. That used \d+ lookups/)).toBeVisible(PATIENT);
  const matches = ben.page.getByRole('list', { name: 'Matches' });
  await expect(matches).toContainText('Not verified');
  await ben.button('Knock for Ana <b>from the choir</b>').click();
  await expect(matches).toContainText('You knocked', PATIENT);
  await ana.show('Contacts');
  await ana.button('Accept Ben').click(PATIENT);
  await expect(matches).toContainText('Your contact', PATIENT);

  await ben.call('Ana');
  await ana.answer();
  await Promise.all([ana.expectPhase('talking'), ben.expectPhase('talking')]);
  await expectHeard(ben, ana);
  await ben.hangUp();

  // After an opt-out and a reload, the same book, dropped in, finds nobody and costs nothing.
  await open(ana);
  await ana.button('Remove ana@example.org').click();
  await expect(ana.page.getByRole('list', { name: 'You can be found by' })).toBeHidden();
  await ben.reload();
  await open(ben);
  await expect(region).toHaveValue('GB', PATIENT);
  const dataTransfer = await ben.page.evaluateHandle((text) => {
    const dragged = new DataTransfer();
    dragged.items.add(new File([text], 'contacts.vcf'));
    return dragged;
  }, BOOK);
  await ben.page.getByRole('main').dispatchEvent('drop', { dataTransfer });
  await ben.button('See who is here').click();
  await expect(ben.page.getByText('Found 0 of 2. That used no lookups.')).toBeVisible(PATIENT);

  await ana.page.getByLabel('Or type one number or mail address').fill('ben@example.org');
  await ana.button('Look up').click();
  await expect(ana.page.getByText('Found 0 of 1.'), 'Ben chose not to be found').toBeVisible(PATIENT);
});

test('a texted code earns lookups, which run out, and what was checked can be forgotten', async ({
  cast,
}) => {
  const webhook = await smsSink();
  cast.defer(webhook.close);
  const { url } = await cast.server(
    ...QUICK_MESSAGES,
    '--sms-webhook',
    webhook.url,
    '--discovery-quota',
    '16',
  );
  const cleo = new Writer((await cast.user({ timezoneId: 'Europe/London' })).page);
  const { page } = cleo;
  await cleo.arrive(url, 'Cleo');
  // A phone may drop the tab while its owner reads the text. The first code can still be typed.
  for (const before of [() => undefined, () => cleo.reload()]) {
    await before();
    await open(cleo);
    await page.getByLabel('Your phone number').fill('07400 123400');
    await cleo.button('Send a code').click();
    await expect(page.getByLabel('Code', { exact: true })).toBeFocused(PATIENT);
  }
  expect(webhook.texts).toMatchObject([{ to: '+447400123400' }]);
  await enter(cleo, webhook.texts[0].code);

  const rows = Array.from({ length: 20 }, (_, at) => `Friend ${at},07400 ${123400 + at}`);
  await cleo.choose('Choose an address book', {
    name: 'friends.csv',
    mimeType: 'text/csv',
    buffer: Buffer.from(['Name,Phone', ...rows].join('\n')),
  });
  await cleo.button('See who is here').click();
  await expect(page.getByText('Found 1 of 16. That used 16 lookups.')).toBeVisible(PATIENT);
  await expect(page.getByText('4 not checked yet')).toBeVisible();

  await cleo.button('Forget checks').click();
  await cleo.button('Forget').click();
  await expect(page.getByRole('list', { name: 'Matches' })).toBeHidden();
  await page.getByLabel('Or type one number or mail address').fill('07400 123400');
  await cleo.button('Look up').click();
  await expect(page.getByRole('alert')).toContainText('lookups', PATIENT);
});
