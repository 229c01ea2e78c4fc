import { PROFILES } from '@sotto/shared/plan';
import { speech } from '../audio/speech.ts';
import { expect, test } from '../support/fixtures.ts';
import { differences } from '../support/traces.ts';
import { befriend } from '../support/user.ts';
import { Wiretap } from '../support/wiretap.ts';

const tickNow = () => Math.floor(Date.now() / PROFILES.talk.tickMs);

/** One browser sits idle while the other adds a contact, rings, talks, mutes, hangs up, is rung and declines. */
async function compareIdleAndBusy(cast, patch) {
  const server = await cast.server('--no-echo');
  const browser = await cast.browser({ microphone: (await speech('a', 90)).path });
  const arrive = async (name) => {
    const tap = await Wiretap.start(server.url, patch);
    cast.defer(() => tap.stop());
    const user = await cast.user({}, browser);
    await user.arrive(tap.url, name);
    await user.page.evaluate(() => navigator.serviceWorker.ready);
    return [user, tap];
  };
  const [, idleTap] = await arrive('Idle');
  const [busy, busyTap] = await arrive('Busy');
  const [friend] = await arrive('Friend');
  await friend.page.waitForTimeout(2000);

  const from = tickNow();
  await befriend(busy, friend);
  await busy.call('Friend');
  await friend.answer();
  await Promise.all([busy.expectPhase('talking'), friend.expectPhase('talking')]);
  await busy.page.waitForTimeout(4000);
  await busy.setMuted(true);
  await busy.page.waitForTimeout(2000);
  await busy.hangUp();
  await friend.expectPhase('idle');
  await friend.call('Busy');
  await busy.decline();
  await friend.expectPhase('idle');
  const to = tickNow();
  await busy.page.waitForTimeout(1000);
  return differences(idleTap.seen, busyTap.seen, from, to);
}

test('the server sees the same of an idle browser as of one that rings, talks and hangs up', async ({
  cast,
}) => {
  expect(await compareIdleAndBusy(cast)).toEqual([]);
});

/** The page tells the sender its phase. The sender then pauses while ringing and pads in a call, and the page fetches a ring tone. */
function leak(path, script) {
  if (path.includes('sender.worker')) {
    return `let phase;
      new BroadcastChannel('leak').onmessage = ({ data }) => { phase = data; };
      const send = WebSocket.prototype.send;
      WebSocket.prototype.send = function (bytes) {
        if (phase === 'outgoing' && bytes[0] === 2) return;
        send.call(this, bytes);
        if (phase === 'talking' && bytes[0] === 2) send.call(this, bytes);
      };
      ${script}`;
  }
  return `if (globalThis.document) {
      const channel = new BroadcastChannel('leak');
      new MutationObserver(([{ target }]) => {
        channel.postMessage(target.dataset.callPhase);
        if (target.dataset.callPhase === 'incoming') fetch('/ring.ogg');
      }).observe(document.body, { subtree: true, attributeFilter: ['data-call-phase'] });
    }
    ${script}`;
}

test('the comparison catches a client that pauses, sends twice, and fetches its ring tone', async ({
  cast,
}) => {
  const found = await compareIdleAndBusy(cast, leak);
  expect(found).toContainEqual(expect.stringMatching(/against type=upload [^;]*; type=upload/));
  expect(found).toContainEqual(expect.stringContaining('fallen silent'));
  expect(found).toContainEqual(expect.stringContaining('request /ring.ogg'));
});
