import { recording, startListening } from '../support/ears.ts';
import { expect, test } from '../support/fixtures.ts';
import { ALIGN, expectToHear, heardWindows, peak, secondsHeard } from '../support/hearing.ts';
import { befriend } from '../support/user.ts';

test('two people talk, hang up and call again, and a third hears nothing', async ({ cast }) => {
  const { url } = await cast.server('--no-echo');
  const ana = await cast.speaker('a', url, 'Ana');
  const ben = await cast.speaker('b', url, 'Ben');
  const cleo = await cast.speaker('c', url, 'Cleo');
  await befriend(ana, ben);
  await befriend(ana, cleo);
  await befriend(ben, cleo);
  await startListening(cleo.page);

  for (const [caller, callee] of [
    [ana, ben],
    [ben, ana],
  ]) {
    await Promise.all([startListening(caller.page), startListening(callee.page)]);
    await caller.call(callee.name);
    await callee.expectPhase('incoming');
    await expect
      .poll(async () => peak((await recording(callee.page)).speaker), 'the ring tone')
      .toBeGreaterThan(0.05);
    expect(peak((await recording(callee.page)).microphone), 'the microphone before answering').toBe(0);

    await callee.answer();
    await Promise.all([caller.expectPhase('talking'), callee.expectPhase('talking')]);
    await caller.page.waitForTimeout(6000);
    await expectToHear(callee, caller, 4);
    await expectToHear(caller, callee, 4);
    expect(secondsHeard(caller.speech, await recording(caller.page), 20_000), 'their own voice').toBe(0);

    await caller.hangUp();
    await Promise.all([caller.expectPhase('idle'), callee.expectPhase('idle')]);
  }

  const idle = await recording(cleo.page);
  expect(idle.speaker.length).toBeGreaterThan(12 * 48_000);
  expect(peak(idle.speaker)).toBe(0);
  await cleo.expectPhase('idle');
});

test('muting silences the call and tells the other side', async ({ cast }) => {
  const { url } = await cast.server('--no-echo');
  const ana = await cast.speaker('a', url, 'Ana');
  const ben = await cast.speaker('b', url, 'Ben');
  await befriend(ana, ben);
  await ana.call('Ben');
  await ben.answer();
  await Promise.all([ana.expectPhase('talking'), ben.expectPhase('talking')]);

  await ana.setMuted(true);
  await expect(ben.page.getByText(/muted/i).first()).toBeVisible();
  await ben.page.waitForTimeout(1500);
  await startListening(ben.page);
  await ben.page.waitForTimeout(2000);
  expect(peak((await recording(ben.page)).speaker)).toBe(0);

  await ana.setMuted(false);
  await expect.poll(async () => peak((await recording(ben.page)).speaker)).toBeGreaterThan(0.05);
});

test('one person alone hears themselves from the echo contact', { tag: '@long' }, async ({ cast }) => {
  const { url } = await cast.server();
  const ana = await cast.speaker('a', url, 'Ana');
  await startListening(ana.page);
  await ana.tryEcho();
  await ana.expectPhase('talking');
  await expectToHear(ana, ana, 3);
});

test('killing the worker in a call costs under 2 s of audio', async ({ cast }) => {
  const server = await cast.server('--no-echo', '--workers', '1');
  const ana = await cast.speaker('a', server.url, 'Ana');
  const ben = await cast.speaker('b', server.url, 'Ben');
  await befriend(ana, ben);
  await ana.call('Ben');
  await ben.answer();
  await Promise.all([ana.expectPhase('talking'), ben.expectPhase('talking')]);
  await Promise.all([startListening(ana.page), startListening(ben.page)]);

  const startMs = Date.now();
  await ana.page.waitForTimeout(2000);
  // One is for calls, and one for messages.
  const killed = server.workerPids;
  for (const pid of killed) process.kill(pid, 'SIGKILL');
  await ana.page.waitForTimeout(5500);
  const endMs = Date.now() - 1500;
  expect(server.workerPids.filter((pid) => !killed.includes(pid))).toHaveLength(2);

  // The longest stretch, around the kill, between two half seconds that were provably heard.
  const [mouth, ear] = [await recording(ana.page), await recording(ben.page)];
  const heardAtMs = heardWindows(mouth, ear, startMs, endMs).map(({ atMs }) => atMs);
  const gapsMs = [...heardAtMs, endMs - startMs].map(
    (atMs, i) => atMs - (i > 0 ? heardAtMs[i - 1] + ALIGN.windowMs : 0),
  );
  expect(Math.max(...gapsMs)).toBeLessThan(2000);
});
