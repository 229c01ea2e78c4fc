import { expect, test } from '../support/fixtures.ts';
import { expectHeard } from '../support/hearing.ts';
import { befriend } from '../support/user.ts';

const PATIENT = { timeout: 45_000 };

const member = (user, { name }) =>
  user.page
    .getByRole('list', { name: 'People in this call' })
    .getByRole('listitem')
    .filter({ hasText: name });
const groups = (user) => user.page.getByRole('list', { name: 'Groups' });

/** One voice at a time, since a voice can't be recognised in a sum of three. */
async function takeTurn(speaker, everyone) {
  await Promise.all(everyone.map((user) => user.setMuted(user !== speaker)));
  const others = everyone.filter((user) => user !== speaker);
  for (const listener of others) await expect(member(listener, speaker)).toContainText('Speaking', PATIENT);
  await expectHeard(speaker, ...others);
  await expect(member(others[0], others[1])).toContainText('Muted');
}

test('four people hear each other, one having joined late, and three go on when the caller leaves', {
  tag: '@long',
}, async ({ cast }) => {
  const { url } = await cast.server('--no-echo');
  const everyone = [
    await cast.speaker('a', url, 'Ana'),
    await cast.speaker('b', url, 'Ben'),
    await cast.speaker('c', url, 'Cleo'),
    await cast.speaker('d', url, 'Dev'),
  ];
  const [ana, ben, cleo, dev] = everyone;
  await Promise.all([befriend(ana, ben), befriend(cleo, dev)]);
  await Promise.all([befriend(ana, cleo), befriend(ben, dev)]);
  await Promise.all([befriend(ana, dev), befriend(ben, cleo)]);
  await ana.createGroup('Walkers', ['Ben', 'Cleo', 'Dev']);
  await expect(groups(ana)).toContainText(/Walkers.*Ben.*Cleo.*Dev/);

  await ana.call('Walkers');
  await expect(dev.dialog('Incoming call from Walkers')).toContainText('Incoming group call', PATIENT);
  await Promise.all([ben.answer(), cleo.answer(), dev.decline()]);
  await expect(member(ana, dev)).toContainText('Not here', PATIENT);
  await expect(groups(dev)).toContainText(/In a call: .*Ana/, PATIENT);
  await groups(dev).getByRole('button', { name: 'Join Walkers' }).click();
  await Promise.all(everyone.map((user) => user.expectPhase('talking')));
  for (const speaker of everyone) await takeTurn(speaker, everyone);

  await ana.hangUp();
  const rest = [ben, cleo, dev];
  for (const user of rest) await expect(member(user, ana)).toContainText('Not here', PATIENT);
  await takeTurn(ben, rest);
  await Promise.all([ben.hangUp(), cleo.hangUp()]);
  await dev.expectPhase('idle');
  await expect(dev.page.getByRole('region', { name: 'Last call' })).toContainText('Walkers · Talked for');
});
