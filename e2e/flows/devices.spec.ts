import { speech } from '../audio/speech.ts';
import { SPEECH_SECONDS } from '../support/cast.ts';
import { fitEars, recording, startListening } from '../support/ears.ts';
import { expect, test } from '../support/fixtures.ts';
import { expectHeard, secondsHeard } from '../support/hearing.ts';
import { Microphones } from '../support/microphones.ts';
import { befriend } from '../support/user.ts';

const choice = (user, name) => user.page.getByRole('combobox', { name });

test('a microphone and a speaker are chosen, tried and remembered', async ({ cast }) => {
  const { url } = await cast.server('--no-echo');
  const ana = await cast.speaker('a', url, 'Ana');
  await ana.page.addInitScript(() => {
    const { createMediaStreamSource } = AudioContext.prototype;
    AudioContext.prototype.createMediaStreamSource = function (stream) {
      globalThis.opened = { context: this, track: stream.getTracks()[0] };
      return createMediaStreamSource.call(this, stream);
    };
  });
  const inUse = () =>
    ana.page.evaluate(async () => {
      if (!globalThis.opened) return {};
      const { context, track } = opened;
      const devices = await navigator.mediaDevices.enumerateDevices();
      return {
        microphone: track.readyState === 'live' && track.label,
        echoCancellation: track.getSettings().echoCancellation,
        speaker: devices.find(({ kind, deviceId }) => kind === 'audiooutput' && deviceId === context.sinkId)
          ?.label,
      };
    });
  const level = () =>
    ana.page.getByRole('meter', { name: 'Microphone level' }).evaluate(({ value }) => value);
  const chosen = { microphone: 'Fake Audio Input 2', echoCancellation: true, speaker: 'Fake Audio Output 2' };

  await ana.page.context().grantPermissions(['microphone']);
  await ana.reload();
  await ana.show('Settings');
  expect(await level()).toBe(0);
  await ana.button('Test microphone').click();
  await expect.poll(level).toBeGreaterThan(0.3);
  await choice(ana, 'Microphone').selectOption({ label: chosen.microphone });
  await choice(ana, 'Speaker').selectOption({ label: chosen.speaker });
  await expect.poll(inUse).toEqual(chosen);
  await ana.button('Stop test').click();
  await expect.poll(level).toBe(0);

  await ana.reload();
  await ana.show('Settings');
  await ana.button('Test microphone').click();
  await expect.poll(inUse).toEqual(chosen);
  await expect.poll(level).toBeGreaterThan(0.3);
  await ana.show('Contacts');
  await expect.poll(inUse).toMatchObject({ microphone: false });
});

test('a call goes on with no microphone, and with ones of three rates that come and go', {
  tag: '@long',
}, async ({ cast }) => {
  const { url } = await cast.server('--no-echo');
  const spoken = await speech('a', SPEECH_SECONDS);
  const ana = await cast.user({ bypassCSP: true });
  const microphones = await Microphones.fit(ana.page, spoken);
  await fitEars(ana.page);
  await ana.arrive(url, 'Ana');
  const ben = await cast.speaker('b', url, 'Ben');
  await befriend(ana, ben);

  /** Ben's speaker is compared with the speech file, which it matches only at the right speed. */
  async function expectSwitchTo(label, change) {
    await startListening(ben.page);
    await change();
    await expect.poll(() => microphones.inUse()).toEqual([label]);
    const heard = async () => {
      await ben.page.waitForTimeout(2500);
      return secondsHeard(spoken, await recording(ben.page));
    };
    await expect.poll(heard, { message: label, timeout: 45_000 }).toBeGreaterThanOrEqual(1);
  }

  await ben.call('Ana');
  await ana.answer();
  await ana.expectPhase('talking');
  const missing = ana.page.getByRole('main').getByText('No microphone was found');
  await expect(missing).toBeVisible();
  await expectHeard(ben, ana);

  await expectSwitchTo('Laptop', () => microphones.plug('Laptop', 48_000));
  await expect(missing).toBeHidden();
  await microphones.plug('Webcam', 44_100);
  await microphones.plug('Headset', 16_000);
  await ana.button('Microphone and speaker').click();
  await expectSwitchTo('Headset', () => choice(ana, 'Microphone').selectOption('Headset'));

  await microphones.unplug('Laptop');
  await expectSwitchTo('Webcam', () => microphones.unplug('Headset'));
  await expect(choice(ana, 'Microphone')).toHaveValue('');
  await microphones.plug('Headset', 16_000);
  await expect.poll(() => microphones.inUse()).toEqual(['Headset']);
  await expect(choice(ana, 'Microphone')).toHaveValue('Headset');

  await microphones.unplug('Webcam');
  await microphones.unplug('Headset');
  await expect(ana.dialog('Microphone and speaker')).toContainText('No microphone was found');
  await ana.button('Close').click();
  await ana.hangUp();
  await expect(missing).toBeHidden();
});
