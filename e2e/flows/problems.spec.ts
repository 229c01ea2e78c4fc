import { rmSync } from 'node:fs';
import { expect, test } from '../support/fixtures.ts';
import { newcomer, User } from '../support/user.ts';

const alert = (user, title) => user.page.getByRole('alert').filter({ hasText: title });

/** A page's clock can't be set inside its Workers, so it is the server's that moves. */
async function resumeAhead(server, aheadMs) {
  const preload = encodeURIComponent(`const { now } = Date; Date.now = () => now() + ${aheadMs};`);
  const before = process.env.NODE_OPTIONS ?? '';
  process.env.NODE_OPTIONS = `${before} --import=data:text/javascript,${preload}`;
  try {
    await server.resume(['--no-echo']);
  } finally {
    process.env.NODE_OPTIONS = before;
  }
}

test('a call connects without a microphone, which can be allowed during it', async ({ cast }) => {
  const { url } = await cast.server();
  const ana = await cast.user({}, await cast.browser({ permit: false, args: ['--deny-permission-prompts'] }));
  await ana.arrive(url, 'Ana');
  await ana.tryEcho();
  const blocked = alert(ana, 'Your microphone is blocked');
  await expect(blocked).toContainText('Allow the microphone');
  await ana.expectPhase('talking');

  await ana.page.context().grantPermissions(['microphone']);
  await ana.button('Try again').click();
  await expect(blocked).toBeHidden();
});

test('blocked sound asks for a click', async ({ cast }) => {
  const { url } = await cast.server('--no-echo');
  const browser = await cast.browser({ args: ['--autoplay-policy=document-user-activation-required'] });
  const first = await cast.user({}, browser);
  await first.arrive(url, 'Ana');
  const ana = new User(await first.page.context().newPage());
  await first.page.close();
  // Looking into a page counts as a gesture, so nothing looks until it has started its sound and connected.
  await Promise.all([ana.page.waitForEvent('websocket'), ana.page.goto(url)]);
  const silent = alert(ana, 'Sound is off');
  await expect(silent).toContainText('until you click');
  await ana.button('Turn on sound').click();
  await expect(silent).toBeHidden();
});

test('an insecure address and an unsupported browser are told apart', async ({ cast }) => {
  const { url } = await cast.server('--no-echo');
  const browser = await cast.browser({
    args: ['--no-proxy-server', '--host-resolver-rules=MAP sotto.test 127.0.0.1'],
  });
  const { page } = await cast.user({}, browser);
  await page.goto(url.replace('127.0.0.1', 'sotto.test'));
  await expect(page.getByRole('heading', { name: 'This address isn’t secure' })).toBeVisible();
  await expect(page.getByText('npm start -- --lan')).toBeVisible();

  await page.addInitScript('delete globalThis.AudioEncoder; delete Navigator.prototype.locks');
  await page.goto(url);
  await expect(page.getByRole('heading', { name: 'This browser can’t run Sotto' })).toBeVisible();
  await expect(page.getByText('Update it, or open this page in')).toBeVisible();
  await expect(page.getByRole('listitem')).toHaveText(['WebCodecs Opus encoding', 'Web Locks']);
});

test('a server that is down, has another time or has another key is explained', async ({ cast }) => {
  const server = await cast.server('--no-echo');
  const ana = await newcomer(cast, server.url, 'Ana');
  await server.halt();
  await expect(alert(ana, 'Can’t reach the server')).toContainText('leave this tab open');

  await resumeAhead(server, 3_600_000);
  await expect(alert(ana, 'Your clock is 1 hour behind')).toContainText('date and time to automatic');
  await server.halt();
  await server.resume(['--no-echo']);
  await ana.button('Reconnect').click();
  await ana.expectConnection('online');

  await server.halt();
  rmSync(server.dataDir, { recursive: true });
  await server.resume(['--no-echo']);
  await expect(alert(ana, 'This isn’t the server you joined')).toContainText('erase this identity');
  await ana.erase();
  await ana.chooseName('Ana');
});

test('a full server says so, and lets the next person in when there is room', async ({ cast }) => {
  const { url } = await cast.server('--no-echo', '--max-users', '1');
  const ana = await newcomer(cast, url, 'Ana');
  const ben = await cast.user();
  await ben.page.goto(url);
  await ben.giveName('Ben');
  await expect(alert(ben, 'The server is full')).toContainText('Leave this tab open');
  await ana.setOnline(false);
  await ben.expectConnection('online');
});

test('--lan serves a call over HTTPS, once its certificate is accepted', async ({ cast }) => {
  const { url } = await cast.server('--lan', '--echo');
  expect(url).toMatch(/^https:\/\/127\.0\.0\.1:/);
  const ana = await cast.user();
  await expect(ana.page.goto(url)).rejects.toThrow('ERR_CERT_AUTHORITY_INVALID');
  await ana.button('Advanced').click();
  await ana.page.getByRole('link', { name: /^Proceed to/ }).click();
  await ana.chooseName('Ana');
  await ana.tryEcho();
  await ana.expectPhase('talking');
});
