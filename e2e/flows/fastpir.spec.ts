import { recording, startListening } from '../support/ears.ts';
import { expect, test } from '../support/fixtures.ts';
import { secondsHeard } from '../support/hearing.ts';
import { befriend } from '../support/user.ts';

test('two people hear each other through FastPIR', { tag: '@long' }, async ({ cast }) => {
  const server = await cast.server('--no-echo', '--pir', 'fastpir');
  const ana = await cast.speaker('a', server.url, 'Ana');
  const ben = await cast.speaker('b', server.url, 'Ben');
  await befriend(ana, ben);
  await Promise.all([startListening(ana.page), startListening(ben.page)]);
  await ana.call('Ben');
  await ben.answer();
  await Promise.all([ana.expectPhase('talking'), ben.expectPhase('talking')]);

  await ana.page.waitForTimeout(6000);
  for (const [listener, speaker] of [
    [ana, ben],
    [ben, ana],
  ]) {
    const heard = async () => secondsHeard(speaker.speech, await recording(listener.page), 20_000);
    await expect.poll(heard, { timeout: 60_000, intervals: [4000] }).toBeGreaterThanOrEqual(4);
  }

  await ana.hangUp();
  await Promise.all([ana.expectPhase('idle'), ben.expectPhase('idle')]);
  expect(
    server.log.filter((line) => line.startsWith('{')),
    "the server's warnings",
  ).toEqual([]);
});
