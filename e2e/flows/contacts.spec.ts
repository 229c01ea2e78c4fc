import { expect, test } from '../support/fixtures.ts';
import { BY_HAND, befriend, newcomer } from '../support/user.ts';

async function safetyNumber(user, name) {
  const dialog = await user.openContact(name);
  const number = await dialog.getByRole('figure', { name: 'Safety number' }).textContent();
  await user.button('Close').click();
  return number;
}

async function expectRefusal(user, link, message) {
  await user.pasteLink(link);
  await expect(user.page.getByRole('dialog').getByRole('alert')).toContainText(message);
  await expect(user.button('Add contact')).toBeHidden();
  await user.button('Close').click();
}

test('a contact is added by paste, verified, renamed, kept over a reload, and removed', async ({ cast }) => {
  const { url } = await cast.server(...BY_HAND);
  const markup = '<img src=x onerror=alert(1)><b>Ben</b>';
  const [ana, ben] = [await newcomer(cast, url, 'Ana'), await newcomer(cast, url, markup)];
  await befriend(ana, ben);
  await expect(ana.contact(markup)).toContainText('Not verified');
  await expect(ana.page.locator('img, b')).toHaveCount(0);

  const number = await safetyNumber(ana, markup);
  expect(number).toMatch(/^\d{5}( \d{5}){11}$/);
  expect(await safetyNumber(ben, 'Ana')).toBe(number);

  const details = await ana.openContact(markup);
  await details.getByRole('switch', { name: 'Mark as verified' }).click();
  await details.getByLabel('Name', { exact: true }).fill('Ben');
  await ana.button('Rename').click();
  await expect(ana.dialog('Ben')).toBeVisible();

  await Promise.all([ana.reload(), ben.reload()]);
  await expect(ana.contact('Ben').getByText('Verified', { exact: true })).toBeVisible();
  await expect(ben.contact('Ana')).toContainText('Your reply is on its way');
  await ana.call('Ben');
  await ben.answer();
  await Promise.all([ana.expectPhase('talking'), ben.expectPhase('talking')]);
  await expect(ben.contact('Ana')).toContainText('Not verified');

  await ana.openContact('Ben');
  await ana.button('Remove contact').click();
  await ana.button('Remove').click();
  await expect(ana.page.getByText('It takes one link to meet')).toBeVisible();
  await expect(ana.page.getByRole('dialog')).toHaveCount(0);
  await Promise.all([ana.expectPhase('idle'), ben.expectPhase('idle')]);

  await ben.erase();
  await ben.chooseName('Cleo');
  await expect(ben.page.getByText('It takes one link to meet')).toBeVisible();
  await ben.show('Recent');
  await expect(ben.page.getByText('No calls yet')).toBeVisible();
});

test('an invite opens on a first visit, and a link that can’t be used says why', async ({ cast }) => {
  const { url } = await cast.server(...BY_HAND);
  const ana = await newcomer(cast, url, 'Ana');
  const invite = await ana.createInvite();

  const ben = await cast.user();
  await ben.page.goto(invite);
  await expect(ben.page.getByText('You have an invite')).toBeVisible();
  await expect(ben.page, 'the secret leaves the address bar').toHaveURL(`${url}/`);
  await ben.chooseName('Ben');
  await expect(ben.dialog('Accept this invite?')).toContainText('Ana');
  const reply = await ben.confirmInvite();

  await expectRefusal(ana, invite, 'your own invite. Send it to the other person');
  await expectRefusal(ana, reply.slice(0, -40), 'cut short. Copy all of it');
  await expectRefusal(ana, 'See you at eight', 'Copy the whole link');
  await ana.page.goto(reply);
  await ana.confirmReply();
  await expect(ana.contact('Ben')).toBeVisible();
  await ana.acceptReply(reply);
  await expect(ana.contact('Ben'), 'the same reply again changes nothing').toHaveCount(1);

  const withdrawn = await ana.createInvite();
  await ana.button('Cancel invite').click();
  await expect(ana.page.getByRole('list', { name: 'Pending invites' })).toBeHidden();
  await expectRefusal(ana, await ben.acceptInvite(withdrawn), /cancelled.*Send a new invite/);
});

test('an invite is scanned from a picture of the other screen', async ({ cast }, testInfo) => {
  const { url } = await cast.server(...BY_HAND);
  const ana = await newcomer(cast, url, 'Ana');
  await ana.button('Invite someone').click();
  await expect(ana.page.getByRole('img', { name: 'Invite link as a QR code' })).toBeInViewport({ ratio: 1 });
  // One JPEG is a whole Motion JPEG film, which the fake camera loops.
  const film = testInfo.outputPath('camera.mjpeg');
  await ana.page.screenshot({ path: film, type: 'jpeg', animations: 'disabled' });

  const ben = await cast.user(
    {},
    await cast.browser({ args: [`--use-file-for-fake-video-capture=${film}`] }),
  );
  await ben.arrive(url, 'Ben');
  await ben.button('Open a link').click();
  await ben.button('Scan a QR code').click();
  await expect(ben.dialog('Accept this invite?')).toContainText('Ana');
  const reply = await ben.confirmInvite();

  await ana.button('Open their reply').click();
  await ana.page.getByLabel('Paste an invite or a reply').fill(reply);
  await ana.button('Continue').click();
  await ana.confirmReply();
  expect(await safetyNumber(ana, 'Ben')).toBe(await safetyNumber(ben, 'Ana'));
});
