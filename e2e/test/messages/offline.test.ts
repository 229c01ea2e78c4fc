/** People who are not online together, and a server that restarts, fills up or waits a long time. */
import { describe, expect, test } from 'vitest';
import { allAre, conversation, heard, say, scene, states } from './scene.ts';

const DAY_MS = 86_400_000;
/** The text that just fills a piece. */
const ONE_PIECE = 379;
const count = (world, table) => world.database.prepare(`SELECT count(*) FROM ${table}`).pluck().get();

describe.each([
  ['sent whole', {}],
  ['read privately', { accounts: 12 }],
])('with a backlog that is %s', (_, options) => {
  test('a message and its acknowledgement wait, across days and restarts', async () => {
    const { people, until, rounds, skip } = await scene(['Ada', 'Bo'], options);
    const [ada, bo] = people;
    bo.vanish();
    await say(ada, bo, 'For when you are back');
    // She stays for longer than her row lasts.
    await rounds(20);
    expect(await states(ada, bo)).toEqual(['sent']);
    skip(29 * DAY_MS);
    bo.reload();
    expect(await until('arrival', () => bo.arrivals.length)).toBeLessThanOrEqual(2);
    await rounds(20);
    skip(DAY_MS);
    ada.reload();
    expect(await until('delivery', () => allAre('delivered', ada, bo))).toBeLessThanOrEqual(2);
    expect(await heard(bo, ada)).toEqual(['For when you are back']);
  });
});

test('catching up by batch code reads several rows with one query', async () => {
  const { people, until, rounds, world } = await scene(['Ada', 'Bo', 'Cy'], {
    accounts: 10,
    batchFromRows: 14,
  });
  const [ada, ...others] = people;
  ada.vanish();
  for (const other of others) await say(other, ada, `From ${other.name}`);
  await rounds(3);
  for (const other of others) other.vanish();
  (await world.person('One more')).vanish();
  await rounds(5);
  const bursts = [];
  ada.post.tamper = (frame) => bursts.push(frame.duties?.backlog) && [frame];
  ada.reload();
  expect(await until('both', () => ada.arrivals.length === 2)).toBeLessThanOrEqual(2);
  expect(bursts.filter(Boolean)).toMatchObject([{ batched: true, times: 1, reads: 8 }]);
});

test('just what shows as sent arrives, and the rest goes on later visits', async () => {
  const { people, until, rounds, world } = await scene(['Ada', 'Bo']);
  const [ada, bo] = people;
  const texts = Array.from({ length: 20 }, (_, index) => `${index}`.padEnd(ONE_PIECE));
  bo.vanish();
  for (const text of texts) await say(ada, bo, text);
  for (let visit = 1; visit <= 3; visit++) {
    await rounds(17);
    const safe = (await states(ada, bo)).filter((state) => state !== 'waiting').length;
    expect([safe, conversation(ada, bo).waiting]).toEqual([Math.min(20, 8 * visit), 20 - safe]);
    ada.vanish();
    await rounds(5);
    bo.reload();
    await rounds(4);
    expect(await heard(bo, ada)).toEqual(texts.slice(0, safe));
    bo.vanish();
    ada.reload();
  }
  await until('delivery', () => allAre('delivered', ada, bo));
  expect(count(world, 'tuples')).toBeLessThanOrEqual(2 * 16);
});

test('what is sent stays sent, however busy the sender is with others', async () => {
  const { people, rounds } = await scene(['Ada', 'Bo', 'Cy']);
  const [ada, bo, cy] = people;
  bo.vanish();
  for (let i = 0; i < 8; i++) await say(ada, bo, 'x'.repeat(ONE_PIECE));
  await rounds(10);
  for (let i = 0; i < 40; i++) {
    await Promise.all([say(ada, cy, 'y'.repeat(300)), say(cy, ada, `${i}`)]);
    await rounds(1);
    expect(await states(ada, bo)).toEqual(Array(8).fill('sent'));
  }
  expect((await heard(cy, ada)).length).toBeGreaterThan(15);
});

test('silent contacts starve nobody, even when they are more than the row holds', async () => {
  const names = Array.from({ length: 18 }, (_, index) => `Friend ${index}`);
  const { people, until, rounds } = await scene(['Ada', ...names]);
  const [ada, first, ...others] = people;
  const last = others.pop();
  for (const friend of [first, ...others]) {
    friend.vanish();
    await say(ada, friend, 'Are you there?');
    await rounds(1);
  }
  await rounds(16);
  expect(await states(ada, first)).toEqual(['waiting']);
  await say(ada, last, 'You are');
  expect(await until('the live one', () => last.arrivals.length)).toBeLessThanOrEqual(3);
  first.reload();
  await until('the oldest', () => first.arrivals.length, 200);
});

test('the server forgets after 30 days, and the sender then deposits again', async () => {
  const { people, until, rounds, skip, world } = await scene(['Ada', 'Bo']);
  const [ada, bo] = people;
  bo.vanish();
  await say(ada, bo, 'patience');
  await rounds(3);
  skip(30 * DAY_MS + 60_000);
  await rounds(1);
  expect([count(world, 'tuples'), count(world, 'knocks')]).toEqual([0, 0]);
  ada.reload();
  await rounds(0.1);
  expect(await states(ada, bo)).toEqual(['waiting']);
  await until('sent', () => allAre('sent', ada, bo));
  ada.vanish();
  await rounds(5);
  bo.reload();
  await until('arrival', () => bo.arrivals.length);
});

test('a full disk is reported, confirms nothing and corrupts nothing', async () => {
  const { people, until, rounds, world } = await scene(['Ada', 'Bo', 'Cy']);
  const [ada, bo, cy] = people;
  const { database } = world;
  bo.vanish();
  database.pragma(`max_page_count = ${database.pragma('page_count', { simple: true })}`);
  await until('the failure', () => ada.engine.view.messaging.serverFailing);
  expect(world.storageFailures).toMatchObject([{ code: 'SQLITE_FULL' }]);
  await Promise.all([say(ada, bo, 'later'), say(ada, cy, 'now')]);
  await rounds(6);
  expect([await states(ada, bo), await heard(cy, ada)]).toEqual([['waiting'], ['now']]);
  expect(database.pragma('integrity_check', { simple: true })).toBe('ok');

  database.pragma('max_page_count = 1000000');
  await until('sent', () => allAre('sent', ada, bo));
  expect(ada.engine.view.messaging.serverFailing).toBe(false);
  ada.vanish();
  world.stopServer();
  world.startServer();
  bo.reload();
  await until('arrival', () => bo.arrivals.length);
});
