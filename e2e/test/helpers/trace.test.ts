import { randomBytes } from 'node:crypto';
import { fromHelper, helperProof, toHelper } from '@sotto/shared/helpers/frames';
import { Helper } from '@sotto/shared/helpers/helper';
import { issueToken, readToken } from '@sotto/shared/helpers/token';
import { SigningKey } from '@sotto/shared/keys';
import { loadKernel } from '@sotto/wasm';
import { expect, test } from 'vitest';
import { scene, traceOf } from '../calls/scene.ts';

const OFFER = { cpuPercent: 100, kbitPerSecond: 5000, speed: 2 ** 14, memoryMib: 8 };
const [WIDTH, ROWS, SEATS] = [64, 256, 8];
const SERVER = new SigningKey(randomBytes(32));

const inCall = (person) => person.phase !== 'idle';

/**
 * Makes `person` help a server that probes for a call, with jobs of many sizes and in bursts. In a call the device
 * runs at half its speed, and is slow to start. Returns all that the helper sends, to the millisecond.
 */
async function lend(person, time, { leak = {}, stallMs = 12 }) {
  const kernel = await loadKernel();
  const sent = [];
  const token = readToken(issueToken(person.engine.credentials.accountSecret, SERVER.publicKey, 1));
  const hello = { type: 'hello', version: 1, serverKey: SERVER.publicKey, challenge: randomBytes(32) };
  let listener: { frame(bytes: Uint8Array): void };
  const order = (frame, bytes = 0) => {
    listener.frame(toHelper.encode({ ...frame, slice: 1, bytes }));
    if (bytes > 0) listener.frame(randomBytes(bytes));
  };
  let job = 0;
  function probe(auth) {
    order({ type: 'welcome', signature: SERVER.sign(helperProof('server', hello, auth)) });
    order({ type: 'open', width: WIDTH, rows: ROWS, seats: SEATS, periodMs: 120 });
    for (let seat = 0; seat < SEATS; seat++) order({ type: 'seat', seat }, 4 * ROWS);
    time.every(120, () => {
      for (let burst = job % 7 === 0 ? 4 : 1; burst > 0; burst--) {
        const count = 16 * (1 + (job % 16));
        order({ type: 'rows', first: 0, count }, count * WIDTH);
        order({ type: 'finish', job: job++ });
      }
    });
  }

  let freeAtMs = 0;
  const helper = new Helper(token, OFFER, {
    nowMs: () => time.nowMs,
    setTimer: (delayMs, fire) =>
      time.after(leak.timerMs?.(delayMs, Math.ceil(freeAtMs - time.nowMs)) ?? delayMs, fire),
    random: () => 0.5,
    changed: ({ status }) => expect(status).toBe('helping'),
    connect(given) {
      listener = given;
      time.after(5, () => order(hello));
      return {
        send(bytes) {
          if (leak.isQuiet?.(person)) return;
          if (sent.push({ atMs: time.nowMs, bytes: bytes.length }) === 1)
            time.after(5, () => probe(fromHelper.decode(bytes)));
        },
        close: () => sent.push({ atMs: time.nowMs }),
      };
    },
    compute(command) {
      const workMs = command.type === 'rows' ? (SEATS * command.count * WIDTH) / OFFER.speed : 0;
      freeAtMs = inCall(person)
        ? Math.max(freeAtMs, time.nowMs + stallMs) + 2 * workMs
        : Math.max(freeAtMs, time.nowMs) + workMs;
      const result = kernel.run(command);
      if (result) time.after(freeAtMs - time.nowMs, () => helper.computed(result));
    },
  });
  return sent;
}

async function idleAndBusy(options = {}) {
  const { world, time, people, reach, connect, talk } = await scene(['Friend']);
  const [friend] = people;
  const network = { seed: 7, weather: { delayMs: 20, jitterMs: 15, loss: 0 } };
  const [idle, busy] = [world.arrive('Idle', network), world.arrive('Busy', network)];
  const [idleHelp, busyHelp] = [await lend(idle, time, options), await lend(busy, time, options)];
  await time.pass(500);
  await busy.befriend(friend);
  await connect(busy, friend);
  expect(await talk(busy, friend, 2000)).toBeGreaterThan(0.9);
  busy.engine.hangUp();
  await reach('idle', friend);
  await time.pass(1000);
  expect(idleHelp.filter(({ bytes }) => bytes === 4 * SEATS * WIDTH).length).toBeGreaterThan(50);
  expect(traceOf(busy)).toEqual(traceOf(idle));
  return { idleHelp, busyHelp };
}

test('a helping client sends the same at the same millisecond, in a call and out of one', async () => {
  const { idleHelp, busyHelp } = await idleAndBusy();
  expect(busyHelp).toEqual(idleHelp);
});

test('a device that stalls past the room left for a call gives results up, and still sends nothing late', async () => {
  const { idleHelp, busyHelp } = await idleAndBusy({ stallMs: 60 });
  const headers = (sent) => sent.filter(({ bytes }) => bytes < 4 * SEATS * WIDTH);
  expect(busyHelp.length).toBeLessThan(idleHelp.length);
  expect(headers(busyHelp)).toEqual(headers(idleHelp));
});

test.each([
  [
    'sends results as soon as they are ready',
    { timerMs: (delayMs, readyMs) => (delayMs < 1000 ? Math.max(1, readyMs) : delayMs) },
  ],
  ['pauses for its call', { isQuiet: inCall }],
])('the comparison catches a helper that %s', async (_, leak) => {
  const { idleHelp, busyHelp } = await idleAndBusy({ leak });
  expect(busyHelp).not.toEqual(idleHelp);
});
