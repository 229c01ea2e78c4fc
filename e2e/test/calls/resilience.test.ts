import { expect, test } from 'vitest';
import { scene } from './scene.ts';

test('the table grows and shrinks under a call, which loses nothing', async () => {
  const { world, time, people, connect, talk } = await scene(['Ana'], { minRows: 4 });
  const [ana] = people;
  const crowd = [];
  for (let i = 0; i < 9; i++) crowd.push(await world.person(`Guest${i}`));
  // He comes last, so his row is one that has to be vacated.
  const ben = await world.person('Ben');
  await ana.befriend(ben);
  await connect(ana, ben);
  const before = ana.engine.plan.rows;

  const arrivals = time.every(400, () => {
    if (crowd.length < 20) crowd.push(world.arrive(`Guest${crowd.length}`));
  });
  expect(await talk(ana, ben, 20_000)).toBe(1);
  arrivals();
  expect(ana.engine.plan.rows).toBeGreaterThan(before);
  expect(crowd.filter(({ online }) => !online)).toEqual([]);

  for (const guest of crowd) guest.vanish();
  expect(await talk(ana, ben, 45_000)).toBe(1);
  expect(ana.engine.plan).toMatchObject({ rows: 4, queryRows: 4 });
});

test('newcomers wait for room, and past the limit are told that the server is full', async () => {
  const { world, time } = await scene(['Ana', 'Ben'], { minRows: 2, maxRows: 3 });
  const [third, fourth] = [world.arrive('Cleo'), world.arrive('Dev')];
  await time.pass(100);
  expect(third.engine.view.connection).toEqual({ status: 'waiting' });
  expect(fourth.engine.view.connection).toEqual({
    status: 'retrying',
    detail: 'the server is full',
    full: true,
  });
  await time.until('room', () => third.online);
});

test('a call resumes after a dropped connection, and after a restart of the server', async () => {
  const { world, time, people, connect, talk } = await scene(['Ana', 'Ben']);
  const [ana, ben] = people;
  await connect(ana, ben);
  ana.link.cut();
  await world.person('Cleo');
  await time.pass(6000);
  expect(await talk(ana, ben, 2000)).toBe(1);

  world.stopServer();
  await time.pass(3000);
  world.startServer();
  await time.pass(9000);
  expect(await talk(ana, ben, 2000)).toBe(1);
  expect([ana.outcomes, ben.outcomes]).toEqual([[], []]);
});

test('a call holds on a slow, lossy link', async () => {
  const weather = { delayMs: 60, jitterMs: 30, loss: 0.03 };
  const { people, connect, talk } = await scene(['Ana', 'Ben'], { person: { weather } });
  await connect(...people);
  expect(await talk(...people, 30_000)).toBeGreaterThan(0.88);
});

test('a wrong clock stops the client, and says by how much', async () => {
  const { people, time } = await scene(['Ana']);
  const [ana] = people;
  ana.link.skewMs = -6 * 60_000;
  await time.pass(500);
  const { halt } = ana.engine.view.connection;
  expect(halt.reason).toBe('clock');
  expect(halt.skewMs / 60_000).toBeCloseTo(-6, 1);
});

test('a client whose reliable frames stop, while lossy ones go on, connects again', async () => {
  const { people, time } = await scene(['Ana']);
  const [{ link }] = people;
  link.tamper = (frame) => (frame.type === 'dial' ? [] : [frame]);
  await time.pass(12_000);
  expect(link.seen.filter(({ event }) => event === 'connect')).toHaveLength(2);
});
