import { delays, MIN_CORRELATION } from '../audio/align.ts';
import { speech } from '../audio/speech.ts';
import { EAR_RATE, recording, startListening } from '../support/ears.ts';
import { launchFirefox } from '../support/firefox.ts';
import { expect, test } from '../support/fixtures.ts';
import { ALIGN } from '../support/hearing.ts';
import { SoundCard } from '../support/sound-card.ts';
import { befriend } from '../support/user.ts';
import { Wiretap } from '../support/wiretap.ts';

const executable = process.env.SOTTO_FIREFOX;
test.skip(
  !executable,
  'SOTTO_FIREFOX is not set: `npm test` found no Firefox and PulseAudio, and could not install them',
);

/** Speech from Firefox's microphone matches at delays some milliseconds apart, which `confirmed` would reject. */
function secondsHeard(spoken, { speaker }) {
  const said = spoken.samples.subarray(0, speaker.length);
  const matches = delays(said, speaker, EAR_RATE, { ...ALIGN, maxDelayMs: 10_000 }).filter(
    ({ correlation }) => correlation >= MIN_CORRELATION,
  );
  const steady = matches.filter(({ delayMs }, i) => Math.abs(delayMs - matches[i - 1]?.delayMs) < 15);
  return (steady.length * ALIGN.windowMs) / 1000;
}

test('Firefox, with devices at 44.1 kHz, calls Chromium by the data channel, and each hears the other', {
  tag: '@long',
}, async ({ cast }) => {
  const { url } = await cast.server('--no-echo');
  const tap = await Wiretap.start(url);
  cast.defer(() => tap.stop());
  const card = await SoundCard.start(44_100);
  cast.defer(() => card.stop());
  const browser = await launchFirefox(executable, card);
  cast.defer(() => browser.close());

  const fay = await cast.user({}, browser);
  await fay.arrive(tap.url, 'Fay');
  const ben = await cast.speaker('b', url, 'Ben');
  await befriend(fay, ben);
  const faySpeech = await speech('a', 90);

  await fay.call('Ben');
  await ben.expectPhase('incoming');
  const fayEar = card.listen();
  await ben.answer();
  await Promise.all([fay.expectPhase('talking'), ben.expectPhase('talking')]);
  await startListening(ben.page);
  card.say(faySpeech.path);
  await ben.page.waitForTimeout(7000);

  const patience = { timeout: 25_000, intervals: [4000] };
  await expect
    .poll(() => secondsHeard(ben.speech, fayEar()), { ...patience, message: 'Firefox hears' })
    .toBeGreaterThanOrEqual(4);
  await expect
    .poll(async () => secondsHeard(faySpeech, await recording(ben.page)), {
      ...patience,
      message: 'Chromium hears',
    })
    .toBeGreaterThanOrEqual(4);

  expect(secondsHeard(faySpeech, fayEar()), 'her own voice').toBeLessThan(1);

  // A client stops uploading by the WebSocket only while datagrams reach it, so this shows both directions.
  const uploads = (kind) => tap.seen.filter((seen) => seen.kind === kind && seen.frame.type === 'upload');
  const ticks = new Set(uploads('datagram').map(({ frame }) => frame.tick));
  expect(uploads('message').length).toBeLessThan(ticks.size / 2);

  await fay.hangUp();
  await ben.expectPhase('idle');
});
