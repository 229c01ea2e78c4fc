import { expect, test } from '../support/fixtures.ts';
import { BY_HAND, newcomer } from '../support/user.ts';
import { Wiretap } from '../support/wiretap.ts';

test('a link opened in a new tab goes to the active one, and the server sees no request', async ({
  cast,
}) => {
  const tap = await Wiretap.start((await cast.server(...BY_HAND)).url);
  cast.defer(() => tap.stop());
  const { url, paths } = tap;
  const [ana, ben] = [await newcomer(cast, url, 'Ana'), await newcomer(cast, url, 'Ben')];
  for (const { page } of [ana, ben]) await page.waitForFunction(() => navigator.serviceWorker.controller);
  expect(paths.splice(0)).toContain('/sw.js');

  const invited = await ben.openTab(await ana.createInvite());
  await invited.button('Send to the open tab').click();
  await expect(invited.page.getByText('The invite is waiting in your other tab')).toBeVisible();
  await expect(ben.page).toHaveTitle('Invite waiting · Sotto');
  const replied = await ana.openTab(await ben.confirmInvite());
  await expect(replied.page.getByText('The reply is waiting in your other tab')).toBeVisible();
  await ana.confirmReply();

  // The call also outlasts the pause after which a browser checks a service worker for updates.
  await ana.call('Ben');
  await ben.answer();
  await Promise.all([ana.expectPhase('talking'), ben.expectPhase('talking')]);
  await ana.hangUp();
  await ben.expectPhase('idle');
  expect(paths).toEqual([]);

  await ben.page.close();
  await invited.expectConnection('online');
  await expect(invited.contact('Ana')).toBeVisible();
});

test('a second tab becomes a separate identity, and the two tabs call each other', async ({ cast }) => {
  const { url } = await cast.server(...BY_HAND);
  const ana = await newcomer(cast, url, 'Ana');
  const ben = await ana.openTab(await ana.createInvite());
  await ben.button('Send to the open tab').click();
  await expect(ben.page.getByRole('alert')).toContainText('your own invite');
  await ben.button('Use a separate identity').click();
  await ben.chooseName('Ben');
  await ben.page.goto(await ben.confirmInvite());
  await expect(ben.page.getByText('That reply is for another tab')).toBeVisible();
  await ana.confirmReply();

  await ben.reload();
  await expect(ben.page).toHaveTitle(/Ben/);
  await ben.call('Ana');
  await ana.answer();
  await Promise.all([ana.expectPhase('talking'), ben.expectPhase('talking')]);
});
