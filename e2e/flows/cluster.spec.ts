import { Cluster } from '../support/cluster.ts';
import { expect, test } from '../support/fixtures.ts';
import { expectHeard } from '../support/hearing.ts';
import { befriend } from '../support/user.ts';

test('people on two nodes talk, and go on talking when one of the nodes dies', { tag: '@long' }, async ({
  cast,
}) => {
  const cluster = await Cluster.start(2, ['--round-ticks', '8']);
  cast.defer(() => cluster.stop());
  const [ana, ben] = await Promise.all([
    cast.speaker('a', await cluster.entrance(0), 'Ana'),
    cast.speaker('b', await cluster.entrance(1), 'Ben'),
  ]);
  await befriend(ana, ben);
  await ana.call('Ben');
  await ben.answer();
  await Promise.all([ana.expectPhase('talking'), ben.expectPhase('talking')]);
  await expectHeard(ana, ben);
  await expectHeard(ben, ana);

  const reconnections = [ana, ben].map(({ page }) => {
    const urls = [];
    page.on('websocket', (socket) => urls.push(socket.url()));
    return urls;
  });
  await cluster.nodes[1].server.halt('SIGKILL');
  await expect.poll(() => reconnections[1].length, 'Ben was on that node').toBeGreaterThan(0);
  await ben.expectConnection('online');
  await expectHeard(ana, ben);
  await expectHeard(ben, ana);
  expect(reconnections[0], 'Ana was on the other').toEqual([]);
});
