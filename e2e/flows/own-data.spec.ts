import { readFileSync } from 'node:fs';
import { meet, PATIENT, QUICK_MESSAGES, Writer, writer } from '../support/chat.ts';
import { expect, test } from '../support/fixtures.ts';

const PASSPHRASE = 'otter violin café drizzle';

async function openFile(user, passphrase) {
  await user.page.getByLabel('Passphrase').fill(passphrase);
  await user.button('Open file').click();
}

test('an identity moves to a new browser profile with its history, carries on there, and is deleted', async ({
  cast,
}) => {
  const { url } = await cast.server(...QUICK_MESSAGES);
  const [old, ben] = await Promise.all([writer(cast, url, 'Ana'), writer(cast, url, 'Ben')]);
  const claim = async (user) => {
    await user.show('Settings');
    await user.page.getByLabel('Your handle').fill('ana_k');
    await user.button('Claim').click();
    await expect(user.page.getByText('People can find you')).toBeVisible(PATIENT);
  };
  await claim(old);
  await meet(old, ben);
  await Promise.all([old.open('Ben'), ben.open('Ana')]);
  await ben.choose('Attach a picture or file', {
    name: 'list.txt',
    mimeType: 'text/plain',
    buffer: Buffer.from('boxes'),
  });
  await ben.write('Before the move');
  await expect(old.texts).toHaveText(['Before the move'], PATIENT);
  await expect(old.button('Save list.txt')).toBeVisible(PATIENT);
  await old.setOnline(false);
  await old.write('Still waiting');

  await old.show('Settings');
  await old.button('Export').click();
  await old.page.getByLabel('Passphrase', { exact: true }).fill(PASSPHRASE);
  await old.page.getByLabel('Passphrase again').fill(PASSPHRASE);
  await old.page.getByRole('switch', { name: 'I am moving' }).click();
  const [download] = await Promise.all([old.page.waitForEvent('download'), old.button('Save file').click()]);
  const file = await download.path();
  expect(readFileSync(file).includes('Before the move')).toBe(false);
  await old.page.reload();
  await expect(old.page.getByText('This identity has moved')).toBeVisible();
  await ben.write('During the move');

  await test.step('an identity is replaced only after a warning', async () => {
    await ben.show('Settings');
    await ben.choose('Import', file);
    await openFile(ben, PASSPHRASE);
    await expect(ben.page.getByRole('dialog').getByRole('alert')).toContainText(
      /replaces .Ben.*gone for good/,
      PATIENT,
    );
    await ben.button('Cancel').click();
    await ben.open('Ana');
  });

  const ana = new Writer((await cast.user()).page);
  await ana.page.goto(url);
  await ana.choose('Import from another device', file);
  await openFile(ana, 'otter violin');
  await expect(ana.page.getByRole('dialog').getByRole('alert')).toContainText(
    'passphrase doesn’t open',
    PATIENT,
  );
  await openFile(ana, PASSPHRASE);
  await expect(ana.dialog('Import this identity?')).toContainText(/Ana.*1 contact/, PATIENT);
  await Promise.all([ana.page.waitForEvent('load'), ana.button('Take over here').click()]);
  await ana.open('Ben');
  await ana.write('After the move');
  for (const user of [ana, ben]) {
    for (const text of ['Before the move', 'Still waiting', 'During the move', 'After the move'])
      await expect(user.message(text)).toHaveCount(1, PATIENT);
  }
  const [attachment] = await Promise.all([
    ana.page.waitForEvent('download'),
    ana.button('Save list.txt').click(),
  ]);
  expect(readFileSync(await attachment.path(), 'utf8')).toBe('boxes');

  await ana.show('Settings');
  await ana.button('Delete account').click();
  await ana.button('Delete everything').click();
  await expect(ana.button('Get started')).toBeVisible();
  // The server has let go of her handle.
  await claim(ben);
});
