/** How much of the echo contact one person can take up. */
import { Echo } from '@sotto/coordinator/echo/echo';
import { PROFILES } from '@sotto/shared/plan';
import { newVault } from '@sotto/shared/vault';
import { expect, test } from 'vitest';
import { Device } from '../../simulation/device.ts';
import { Link } from '../../simulation/link.ts';
import { seededRandom } from '../../simulation/virtual-time.ts';
import { scene } from './scene.ts';

test('Echo hangs up after five minutes', { tags: ['long'] }, async () => {
  // Long ticks, so that there are few of them.
  const profile = { ...PROFILES.talk, tickMs: 1200, roundTicks: 8, mailboxBytes: 1200, channels: 1 };
  const { world, time, people, reach } = await scene(['Ana'], {
    profile,
    messages: { roundMs: 30_000 },
    person: { mode: 'calls' },
  });
  const [ana] = people;
  const vault = { ...newVault(time.nowMs), name: 'Echo' };
  const echo = new Echo({
    ...new Device(vault).mount(() => true),
    vault,
    reservedUntilMs: 0,
    pir: world.pir,
    host: new Link(world.callSocket, seededRandom(1)),
    messageHost: new Link(world.messageSocket, seededRandom(2)),
    failed: expect.unreachable,
  });
  await time.pass(10_000);
  await ana.engine.contacts.acceptLink(await echo.accept((await ana.engine.contacts.createInvite()).code));
  // Waiting for the messages' worker at every step would take minutes.
  time.settle = undefined;
  ana.call({ name: 'Echo' });
  await reach('talking', ana);
  await time.pass(290_000);
  expect(ana.phase).toBe('talking');
  await time.pass(20_000);
  expect(ana.phase).toBe('idle');
});
