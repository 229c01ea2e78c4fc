import { OFFER_CODE } from '@sotto/shared/datagrams/signals';
import { messageClientFrames } from '@sotto/shared/messages/frames';
import { UPLOAD_CODE } from '@sotto/shared/wire/codec';
import { speech } from '../audio/speech.ts';
import { meet, PATIENT, Writer } from '../support/chat.ts';
import { expect, test } from '../support/fixtures.ts';
import { leaking } from '../support/leaks.ts';
import { differences, tickAt } from '../support/traces.ts';
import { Wiretap } from '../support/wiretap.ts';

/**
 * One browser sits idle while another adds a contact, rings, talks, types, sends, receives, mutes, hangs up, is
 * rung and declines. Both lose their connection in mid-call.
 */
async function compareIdleAndBusy(cast, patch) {
  const server = await cast.server('--no-echo', '--message-round-ms', '640');
  const browser = await cast.browser({ microphone: (await speech('a', 90)).path });
  const arrive = async (name) => {
    const tap = await Wiretap.start(server.url, patch);
    cast.defer(() => tap.stop());
    // Without a lasting permission, a reconnection would make no offer.
    const user = new Writer((await cast.user({ permissions: ['microphone'] }, browser)).page);
    await user.arrive(tap.url, name);
    await user.page.evaluate(() => navigator.serviceWorker.ready);
    return [user, tap];
  };
  const [, idleTap] = await arrive('Idle');
  const [busy, busyTap] = await arrive('Busy');
  const [friend] = await arrive('Friend');
  await friend.page.waitForTimeout(2000);

  const fromMs = Date.now();
  await meet(busy, friend);
  await busy.call('Friend');
  await friend.expectPhase('incoming');
  await friend.page.waitForTimeout(1000);
  await friend.answer();
  await Promise.all([busy.expectPhase('talking'), friend.expectPhase('talking')]);
  await Promise.all([busy.open('Friend'), friend.open('Busy')]);
  await busy.write('Can you hear me?');
  await friend.write('Loud and clear');
  await busy.page.waitForTimeout(1000);
  const cutMs = Date.now();
  idleTap.cut();
  busyTap.cut();
  await busy.page.waitForTimeout(5000);
  await busy.setMuted(true);
  await busy.page.waitForTimeout(2000);
  await expect(busy.message('Loud and clear')).toBeVisible(PATIENT);
  await expect(busy.message('Can you hear me?')).toContainText('Delivered', PATIENT);
  await busy.hangUp();
  await friend.expectPhase('idle');
  await friend.call('Busy');
  await busy.decline();
  await friend.expectPhase('idle');
  const toMs = Date.now();
  await busy.page.waitForTimeout(1000);

  // Two empty traces would be equal too.
  const sinceCut = idleTap.seen.filter(({ atMs }) => atMs > cutMs);
  expect(sinceCut.filter(({ what }) => what?.startsWith('offer'))).toHaveLength(1);
  expect(sinceCut.filter(({ kind }) => kind === 'datagram').length).toBeGreaterThan(100);
  for (const { messages } of [idleTap, busyTap])
    expect(messages.countRounds(fromMs, toMs)).toBeGreaterThan(15);
  return [
    ...differences(idleTap.seen, busyTap.seen, tickAt(fromMs), tickAt(toMs)),
    ...[idleTap, busyTap].flatMap(({ messages }) => messages.departures(idleTap.messages, fromMs, toMs)),
  ];
}

test('the server sees the same of an idle browser as of one that rings, talks, writes, reconnects and hangs up', async ({
  cast,
}) => {
  expect(await compareIdleAndBusy(cast)).toEqual([]);
});

const [DEPOSIT_CODE] = messageClientFrames.encode({ type: 'deposit', round: 0, tuple: new Uint8Array() });
const LEAKY = leaking(
  `const [sendMessage, sendDatagram] = [WebSocket.prototype.send, RTCDataChannel.prototype.send];
  let datagrams = 0;
  RTCDataChannel.prototype.send = function (bytes) {
    if (phase === 'outgoing') return;
    sendDatagram.call(this, bytes);
    if (phase === 'talking' && datagrams++ % 6 === 0) sendDatagram.call(this, bytes);
  };
  WebSocket.prototype.send = function (bytes) {
    if (phase === 'outgoing' && bytes[0] === ${UPLOAD_CODE}) return;
    if (typed && bytes[0] === ${DEPOSIT_CODE}) {
      typed = false;
      sendMessage.call(this, bytes);
    }
    // One more letter in the ICE user name, which also keeps the channel from opening.
    const longer = phase === 'talking' && bytes[0] === ${OFFER_CODE};
    sendMessage.call(this, longer ? Uint8Array.of(bytes[0], bytes[1] + 1, 65, ...bytes.subarray(2)) : bytes);
  };`,
  `if (phase === 'incoming') fetch('/ring.ogg');`,
);

test('the comparison catches a client that pauses, sends more, changes its offer and its way, shows its typing, and fetches its ring tone', async ({
  cast,
}) => {
  const found = await compareIdleAndBusy(cast, LEAKY);
  for (const leak of [
    /against 0 datagrams and 0 uploads by WebSocket$/,
    /too many of datagram/,
    /offer of (\d+) bytes.* against .*offer of (?!\1)/,
    /against 0 datagrams and 1 uploads by WebSocket$/,
    /request \/ring\.ogg/,
    /^messages: .* was due, and .*type=deposit came/,
  ]) {
    expect(found).toContainEqual(expect.stringMatching(leak));
  }
});
