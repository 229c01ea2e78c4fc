import { execFileSync } from 'node:child_process';
import { expect, test } from '../support/fixtures.ts';
import { CLI } from '../support/server.ts';

test('newcomers join with a code, and one is disabled and enabled', async ({ cast }) => {
  const { url, dataDir } = await cast.server('--registration', 'code', '--no-echo');
  const sotto = (...args) =>
    execFileSync(process.execPath, [CLI, ...args, '--data', dataDir], { encoding: 'utf8' });
  const ana = await cast.user();
  const alert = (text) => ana.page.getByRole('alert').filter({ hasText: text });
  const join = async (code) => {
    await ana.page.getByLabel('Invitation code').fill(code);
    await ana.button('Join').click();
  };
  await ana.page.goto(url);
  await ana.giveName('Ana');
  await expect(alert('needs an invitation code')).toBeVisible();
  await join('hello');
  await expect(alert('20 letters and digits')).toBeVisible();
  await join('00000-00000-00000-00000');
  await expect(alert('wrong, used up or out of date')).toBeVisible();

  const [{ code, id }] = JSON.parse(sotto('codes', 'create', '--uses', '2', '--json'));
  await join(` ${code.toLowerCase().replaceAll('-', ' ')} `);
  await ana.expectConnection('online');

  // An invite's dialog covers the page, so it asks for the code itself.
  const bo = await cast.user();
  await bo.page.goto(await ana.createInvite());
  await bo.giveName('Bo');
  const invite = bo.dialog('Accept this invite?');
  await invite.getByLabel('Invitation code').fill(code);
  await invite.getByRole('button', { name: 'Join' }).click();
  await expect(invite).toContainText('Ana', { timeout: 30_000 });

  const { key } = JSON.parse(sotto('accounts', 'list', '--json')).find((account) => account.code === id);
  sotto('accounts', 'disable', key);
  await expect(alert('Your account has been disabled')).toBeVisible();
  sotto('accounts', 'enable', key);
  await ana.button('Reconnect').click();
  await ana.expectConnection('online');
});
