import { SOCKET_PATH } from '@sotto/shared/wire/frames';
import { expect, test } from '../support/fixtures.ts';
import { expectHeard } from '../support/hearing.ts';
import { Hideable } from '../support/hideable.ts';
import { UdpGate } from '../support/udp-gate.ts';
import { befriend, newcomer } from '../support/user.ts';

const PATIENT = { timeout: 45_000 };

async function talk(caller, callee) {
  await caller.call(callee.name);
  await callee.answer();
  await Promise.all([caller.expectPhase('talking'), callee.expectPhase('talking')]);
}

async function expectConversation(one, other) {
  await expectHeard(one, other);
  await expectHeard(other, one);
}

test('a call starts with UDP blocked, takes it up, and outlives its loss and a restart', {
  tag: '@long',
}, async ({ cast }) => {
  const gate = await UdpGate.open();
  test.skip(!gate, 'It needs a second loopback address');
  cast.defer(() => gate.close());
  gate.passing = false;
  const flags = ['--no-echo', ...gate.flags];
  const server = await cast.server(...flags);
  const ana = await cast.speaker('a', server.url, 'Ana');
  const ben = await cast.speaker('b', server.url, 'Ben');
  let socketBytes = 0;
  for (const { page } of [ana, ben]) {
    page.on('websocket', (socket) =>
      socket.on('framereceived', ({ payload }) => {
        if (socket.url().endsWith(SOCKET_PATH)) socketBytes += payload.length;
      }),
    );
  }
  /** How much of what the two received in the next second came by UDP. */
  const udpShare = async () => {
    [socketBytes, gate.deliveredBytes] = [0, 0];
    await ana.page.waitForTimeout(1000);
    return gate.deliveredBytes / (gate.deliveredBytes + socketBytes);
  };
  await befriend(ana, ben);

  await test.step('with UDP blocked from the start', async () => {
    await talk(ana, ben);
    await expectConversation(ana, ben);
    expect(gate.droppedPackets).toBeGreaterThan(0);
    expect(gate.deliveredBytes).toBe(0);
  });

  await test.step('after the server is killed and started again, by the data channel', async () => {
    await server.halt('SIGKILL');
    await expect(ben.page.getByRole('region', { name: 'Current call' })).toContainText('interrupted');
    gate.passing = true;
    await server.resume(flags);
    await expect.poll(udpShare, PATIENT).toBeGreaterThan(0.9);
    await expectConversation(ana, ben);
    await expect.poll(udpShare, PATIENT).toBeGreaterThan(0.9);
  });

  await test.step('with UDP cut in the midst of the call', async () => {
    gate.passing = false;
    await expect.poll(udpShare, PATIENT).toBe(0);
    await expectConversation(ana, ben);
  });
});

test('a hidden tab is rung with a notification, keeps its call, and shows a second caller as missed', {
  tag: '@long',
}, async ({ cast }) => {
  const { url } = await cast.server('--no-echo');
  const ana = await cast.speaker('a', url, 'Ana');
  const ben = await Hideable.launch(cast, 'b');
  await ben.page.addInitScript(() => {
    globalThis.notices = [];
    globalThis.Notification = class extends Notification {
      constructor(...args) {
        super(...args);
        notices.push(this);
      }
      close() {
        notices.splice(notices.indexOf(this), 1);
        super.close();
      }
    };
  });
  const shown = () => ben.page.evaluate(() => notices.map(({ title, body }) => `${title}: ${body}`));
  await ben.arrive(url, 'Ben');
  const cleo = await newcomer(cast, url, 'Cleo');
  await befriend(ana, ben);
  await befriend(cleo, ben);
  await expect(ben.button('Turn on notifications')).toBeVisible();
  await ben.page.context().grantPermissions(['notifications', 'microphone']);
  await ben.button('Turn on notifications').click();
  await expect(ben.button('Turn on notifications')).toBeHidden();

  await ben.hide();
  await ana.call('Ben');
  await expect.poll(shown, PATIENT).toEqual(['Incoming call: Open Sotto to answer.']);
  await expect(ben.page).toHaveTitle('Incoming call · Sotto');
  await ben.reveal();
  await ben.answer();
  await Promise.all([ana.expectPhase('talking'), ben.expectPhase('talking')]);
  expect(await shown()).toEqual([]);

  await ben.hide();
  await cleo.call('Ben');
  await expectConversation(ana, ben);
  await cleo.expectPhase('outgoing');
  await cleo.hangUp();
  await expect(ben.page).toHaveTitle('(1) Sotto', PATIENT);
  await ben.reveal();
  await ben.show('Recent');
  await expect(ben.page.getByRole('list', { name: 'Recent calls' })).toContainText(/Cleo.*Missed call/);
  await ben.expectPhase('talking');
});
