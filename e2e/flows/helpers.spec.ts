import { RELEASE_SLACK_MS } from '@sotto/shared/helpers/terms';
import { PROFILES, queryTag } from '@sotto/shared/plan';
import { recording, startListening } from '../support/ears.ts';
import { expect, test } from '../support/fixtures.ts';
import { ALIGN, expectHeard, heardWindows } from '../support/hearing.ts';
import { BY_HAND, befriend } from '../support/user.ts';
import { startTap } from '../test/helpers/tap.ts';

const { mailboxBytes } = PROFILES.talk;
/** Rounds as long as usual, with a deadline of 120 ms for a helper on a busy machine. */
const LONG_TICKS = ['--tick-ms', '240', '--round-ticks', '8'];

const cardOf = ({ page }) => page.getByRole('region', { name: 'Help the server' });
const expectStatus = (user, text) => expect(cardOf(user).getByRole('status')).toContainText(text);
const figureOf = async (user, label) =>
  Number(await cardOf(user).locator('dt', { hasText: label }).locator('+ dd').textContent());
const framesOf = ({ calls }, type) => calls.filter((frame) => frame.type === type);

function productOf({ queries, rows, width }) {
  const sums = queries.flatMap((words) =>
    Array.from({ length: width }, (_, column) => {
      let sum = 0;
      for (let row = 0; row < rows.length / width; row++) {
        sum += Math.imul(words.readInt32LE(4 * row), rows.readInt8(row * width + column));
      }
      return sum;
    }),
  );
  return Buffer.from(Uint32Array.from(sums).buffer);
}

/**
 * The ticks since `fromMs` in which the speaker's mailbox reached the listener by way of the helper: it was among the
 * rows, each of the listener's queries had a seat, the right sums came back, and the server accepted every result
 * of those seconds. The worker leaves accepted rows out of its own product.
 */
function carriedTicks(helper, speaker, listener, fromMs) {
  return helper.jobs.filter((job) => {
    if (job.atMs < fromMs || !job.result) return false;
    job.isRight ??= job.result.payload.equals(productOf(job));
    if (!job.isRight) return false;
    const upload = framesOf(speaker, 'upload').findLast(
      ({ atMs, mailbox }) => Math.abs(atMs - job.atMs) < 1000 && job.rows.includes(mailbox),
    );
    const answer = framesOf(listener, 'answer').find(({ beat }) => beat.tick === upload?.tick);
    const isSeated = ({ tag }) => {
      const { selector } = framesOf(listener, 'selector').find(({ round }) => queryTag(round) === tag) ?? {};
      return selector && job.queries.some((words) => words.equals(selector.subarray(0, words.length)));
    };
    if (!answer?.channels.every(isSeated)) return false;
    const before = helper.standings.findLast(({ atMs }) => atMs < job.atMs);
    const after = helper.standings.find(({ atMs }) => atMs > answer.atMs + 50);
    return after?.late === before.late && after.accepted > before.accepted && answer.atMs > job.result.atMs;
  }).length;
}

/** The results accepted since `fromMs`, between standings that tell of no late one. */
function promptResults({ standings }, fromMs) {
  const since = standings.filter(({ atMs }) => atMs >= fromMs);
  return since
    .slice(1)
    .reduce(
      (sum, { accepted, late }, at) => sum + (late === since[at].late ? accepted - since[at].accepted : 0),
      0,
    );
}

/** Judging holds up the taps, and so makes a helper late. Call it only when no more of its jobs are needed. */
function expectHeardBothWays(both, { startMs, endMs }, leastWindows) {
  for (const [mouth, ear] of [both, both.toReversed()]) {
    const windows = heardWindows(mouth, ear, startMs, endMs, { ...ALIGN, windowMs: 250 });
    expect(windows.length).toBeGreaterThanOrEqual(leastWindows);
  }
}

/** What the server can tell of a helper's next sixteen voice jobs. */
async function traceOf(tap) {
  const [first, firstFrame] = [tap.jobs.length, tap.fromHelper.length];
  const done = () => tap.jobs.slice(first).filter(({ width, result }) => width === mailboxBytes && result);
  await expect.poll(() => done().length).toBeGreaterThanOrEqual(16);
  const jobs = done().slice(0, 16);
  const returned = jobs.filter(({ result }) => result.bytes > 0);
  return {
    strayFrames: tap.fromHelper.slice(firstFrame).filter(({ type }) => type !== 'result' && type !== 'alive')
      .length,
    bytesPerSeat: new Set(returned.map(({ result, queries }) => result.bytes / queries.length)),
    // A starved machine can miss a result, or be slow to pass it on, but it can't make one early.
    mostAreReturned: returned.length >= 12,
    early: jobs.filter(({ atMs, result }) => result.atMs - atMs < RELEASE_SLACK_MS - 2).length,
  };
}

test('a third browser helps with a call and is closed mid-tick; a caller helps unnoticed, and by proxy', {
  tag: '@long',
}, async ({ cast }) => {
  const { url } = await cast.server(...BY_HAND, ...LONG_TICKS, '--no-udp');
  const [anaTap, benTap, cleoTap] = await Promise.all([1, 2, 3].map(() => startTap(cast, url)));
  const [ana, ben] = await Promise.all([
    cast.speaker('a', anaTap.url, 'Ana'),
    cast.speaker('b', benTap.url, 'Ben'),
  ]);
  const cleo = await cast.user();
  await cleo.page.addInitScript(() => {
    globalThis.battery = Object.assign(new EventTarget(), { charging: false });
    navigator.getBattery = async () => globalThis.battery;
  });
  await cleo.arrive(cleoTap.url, 'Cleo');
  await befriend(ana, ben);
  const speedBeforeCall = Number(await ana.page.evaluate(() => localStorage.getItem('sotto-helper-speed')));
  await ana.call('Ben');

  await test.step('Helping is off until asked for, and waits for the charger', async () => {
    await cleo.show('Settings');
    const lend = cardOf(cleo).getByRole('switch', { name: 'Lend this browser' });
    await expect(lend).not.toBeChecked();
    await lend.click();
    await expectStatus(cleo, 'Paused until you plug in');
    await ben.answer();
    await Promise.all([ana.expectPhase('talking'), ben.expectPhase('talking')]);
    expect(cleoTap.fromHelper).toEqual([]);
    await cleo.page.evaluate(() =>
      Object.assign(globalThis.battery, { charging: true }).dispatchEvent(new Event('chargingchange')),
    );
    await expectStatus(cleo, 'Helping');
  });

  const helped = { fromMs: 0, startMs: 0, endMs: 0 };
  await test.step("The helper's results are accepted, and earn credit", async () => {
    await Promise.all([startListening(ana.page), startListening(ben.page)]);
    helped.fromMs = performance.now();
    helped.startMs = Date.now();
    await expect
      .poll(() => promptResults(cleoTap, helped.fromMs), { timeout: 60_000 })
      .toBeGreaterThanOrEqual(32);
    await expect.poll(() => figureOf(cleo, 'Results used')).toBeGreaterThanOrEqual(8);
    await expect.poll(() => figureOf(cleo, 'Credit')).toBeGreaterThan(0);
  });

  await test.step('The helper is closed with a job in hand; it carried the call, which goes on', async () => {
    helped.endMs = Date.now();
    cleoTap.isStalled = true;
    const sent = cleoTap.jobs.length;
    await expect.poll(() => cleoTap.jobs.length, { intervals: [5] }).toBeGreaterThan(sent);
    await cleo.page.close();
    expect(cleoTap.jobs[sent].result).toBeUndefined();
    const both = await Promise.all([recording(ana.page), recording(ben.page)]);
    expectHeardBothWays(both, helped, 4);
    expect(carriedTicks(cleoTap, anaTap, benTap, helped.fromMs)).toBeGreaterThanOrEqual(8);
    expect(carriedTicks(cleoTap, benTap, anaTap, helped.fromMs)).toBeGreaterThanOrEqual(8);
    await Promise.all([expectHeard(ana, ben), expectHeard(ben, ana)]);
  });

  await test.step('A helper looks the same in a call and out of one', async () => {
    await ana.show('Settings');
    await cardOf(ana).getByRole('switch', { name: 'Lend this browser' }).click();
    await expectStatus(ana, 'Helping');
    expect(anaTap.fromHelper[0].offer).toMatchObject({
      speed: speedBeforeCall,
      cpuPercent: 25,
      kbitPerSecond: 5000,
    });
    await Promise.all([startListening(ana.page), startListening(ben.page)]);
    const startMs = Date.now();
    const [talking] = await Promise.all([traceOf(anaTap), ana.page.waitForTimeout(5000)]);
    const endMs = Date.now();
    const both = await Promise.all([recording(ana.page), recording(ben.page)]);
    await ana.hangUp();
    await ben.expectPhase('idle');
    expect(talking).toEqual({
      strayFrames: 0,
      bytesPerSeat: new Set([4 * mailboxBytes]),
      mostAreReturned: true,
      early: 0,
    });
    expect(await traceOf(anaTap)).toEqual(talking);
    expect(anaTap.fromHelper.filter(({ type }) => type === 'auth')).toHaveLength(1);
    expectHeardBothWays(both, { startMs, endMs }, 2);
  });

  await test.step("Another browser helps in a user's name, until the token is revoked", async () => {
    await ben.show('Settings');
    for (const user of [ana, ben]) await cardOf(user).getByText('Help from another machine').click();
    await cardOf(ana).getByRole('button', { name: 'Make a token' }).click();
    await cardOf(ben)
      .getByLabel('Someone else’s token')
      .fill(await cardOf(ana).getByLabel('Your new token').inputValue());
    await cardOf(ben).getByRole('button', { name: 'Help for them' }).click();
    await expect.poll(() => benTap.standings.length).toBeGreaterThan(0);
    expect(benTap.fromHelper[0].grant.accountKey).toEqual(framesOf(anaTap, 'auth')[0].accountKey);
    await cardOf(ana).getByRole('button', { name: 'Revoke all tokens' }).click();
    await expectStatus(ben, 'revoked');
    await expect.poll(() => anaTap.fromHelper.filter(({ type }) => type === 'auth').length).toBe(2);
    await expectStatus(ana, /Helping|Ready/);
  });
});
