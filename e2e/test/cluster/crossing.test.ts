/** Real clients on nodes that are processes, with short rounds. */
import { expect, onTestFinished, test } from 'vitest';
import { Cluster } from '../../support/cluster.ts';
import { Crossing, until, untilAlike } from '../../support/crossing.ts';

test('calls, messages and handles cross nodes, while NATS restarts and nodes join and drain', async () => {
  const cluster = await Cluster.start(2, ['--round-ticks', '8', '--message-round-ms', '480']);
  const crossing = new Crossing();
  onTestFinished(async () => {
    crossing.leave();
    await cluster.stop();
  });
  const allGetThrough = async () => {
    await crossing.recovery(Date.now(), 0);
    await until('the messages', () => crossing.undelivered === 0);
  };
  await crossing.connect(cluster, 1);
  const [a, b] = crossing.people;
  await a.engine.messages.setHandle('anastasia');
  crossing.write();
  await until('the handle', () => a.engine.view.messaging.handle.status === 'held');
  await until(
    'the directory',
    async () => (await b.engine.messages.findHandle('anastasia'))?.name === a.name,
  );
  await allGetThrough();

  await cluster.nats.halt();
  crossing.write();
  await cluster.nats.resume();
  await allGetThrough();

  const [stays, drained, joined] = [...cluster.nodes, await cluster.addNode()];
  crossing.write();
  await drained.server.halt('SIGTERM');
  crossing.write();
  await allGetThrough();

  crossing.check();
  expect(b.received.map(({ text }) => text).sort()).toEqual([0, 1, 2, 3].map((n) => `message ${n} from a0`));
  crossing.leave();
  await untilAlike([stays, joined]);
  // On a busy machine NATS may restart so slowly that the nodes are cut off meanwhile.
  const expected = /NATS|cut off from its cluster|rejoined its cluster/;
  const errors = cluster.nodes.flatMap(({ server }) => server.log).filter((line) => !expected.test(line));
  expect(errors).toEqual([]);
});
