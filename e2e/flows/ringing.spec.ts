import { expect, test } from '../support/fixtures.ts';
import { befriend, newcomer } from '../support/user.ts';

async function friends(cast) {
  const server = await cast.server('--no-echo');
  const pair = [await newcomer(cast, server.url, 'Ana'), await newcomer(cast, server.url, 'Ben')];
  await befriend(...pair);
  return [...pair, server];
}

const lastCall = (user) => user.page.getByRole('region', { name: 'Last call' });
const allIn = (phase, ...users) => Promise.all(users.map((user) => user.expectPhase(phase)));

test('a call is declined, another is missed, and that one is called back', async ({ cast }) => {
  const [ana, ben] = await friends(cast);
  await ana.call('Ben');
  await ben.decline();
  await expect(lastCall(ana)).toContainText('Ben · Declined');
  await expect(lastCall(ben)).toContainText('Ana · You declined');

  await ana.button('Call again: Ben').click();
  await ben.dialog('Incoming call from Ana').getByRole('button', { name: 'Close' }).click();
  await expect(ben.page.getByRole('region', { name: 'Current call' })).toContainText('Incoming call');
  await expect(ben.page).toHaveTitle('Incoming call · Sotto');
  await ana.hangUp();
  await expect(lastCall(ana)).toContainText('Cancelled');
  await expect(lastCall(ben)).toContainText('Ana · Missed call');
  await expect(ben.page).toHaveTitle('(1) Sotto');

  await ben.reload();
  const badge = ben.page.getByRole('navigation').getByText('1 missed');
  await expect(badge).toBeVisible();
  await ben.show('Recent');
  await expect(badge).toBeHidden();
  const calls = ben.page.getByRole('list', { name: 'Recent calls' }).getByRole('listitem');
  await expect(calls).toContainText(['Missed call', 'You declined']);
  await calls.first().getByRole('button', { name: 'Call back: Ana' }).click();
  await ana.answer();
  await allIn('talking', ana, ben);
  await ana.hangUp();
  await expect(calls).toContainText(['Talked for', 'Missed call', 'You declined']);
});

test('both dial at once, the traffic shows live, and one goes offline and comes back', async ({ cast }) => {
  const [ana, ben, server] = await friends(cast);
  // The server is held still, so that neither ring can arrive before the other has been dialled.
  process.kill(server.pid, 'SIGSTOP');
  try {
    await Promise.all([ana.call('Ben'), ben.call('Ana')]);
    await allIn('outgoing', ana, ben);
  } finally {
    process.kill(server.pid, 'SIGCONT');
  }
  await allIn('talking', ana, ben);

  await ana.show('What the server sees');
  const traffic = ana.page.getByRole('region', { name: 'Live traffic' });
  await expect(traffic.getByRole('definition')).toHaveText([/^[1-9].* kbit/, /^[1-9].* kbit/, /^[1-9].* MB/]);
  const upload = traffic.getByRole('code');
  await expect(upload).toHaveText(/^[\da-f]{2}( [\da-f]{2})+$/);
  await expect(upload).not.toHaveText(await upload.textContent());

  await ana.setOnline(false);
  await expect(ana.page.getByText('No traffic to show')).toBeVisible();
  await allIn('idle', ana, ben);
  await expect(lastCall(ben)).toContainText('Talked for');
  await expect(ana.button('Call again: Ben')).toBeDisabled();

  await ben.call('Ana');
  await ana.button('Go online').click();
  await ana.answer();
  await allIn('talking', ana, ben);
  await expect(traffic).toBeVisible();
});
