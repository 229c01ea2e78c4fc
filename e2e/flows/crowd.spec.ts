import { Crowd } from '../load/crowd.ts';
import { expect, test } from '../support/fixtures.ts';
import { expectHeard } from '../support/hearing.ts';
import { befriend } from '../support/user.ts';

const OTHERS = 254;
/** Six of the profile's own rounds. */
const PATIENCE_MS = 92_000;

test('two people hear each other amid a crowd that fills the server, in the crowd profile', {
  tag: '@long',
}, async ({ cast }) => {
  // Each step of a call takes a round, which in this profile is 15 s. So by default its rounds are cut short.
  const rounds = process.env.SOTTO_FULL_ROUNDS ? [] : ['--round-ticks', '16'];
  const size = ['--min-rows', '--min-users', '--max-users'].flatMap((flag) => [flag, `${OTHERS + 2}`]);
  const server = await cast.server('--no-echo', '--profile', 'crowd', ...rounds, ...size);
  const ana = await cast.speaker('a', server.url, 'Ana');
  const ben = await cast.speaker('b', server.url, 'Ben');
  await befriend(ana, ben);

  const crowd = await Crowd.start({ url: server.url, clients: OTHERS + 8, sample: 4 });
  cast.defer(async () => crowd.stop());
  await expect.poll(() => crowd.seated).toBe(OTHERS);
  await ana.call('Ben');
  await ben.expectPhase('incoming', PATIENCE_MS);
  await ben.answer();
  await Promise.all([
    crowd.settled(0),
    ...[ana, ben].map((user) => user.expectPhase('talking', PATIENCE_MS)),
  ]);

  const [outcome] = await Promise.all([crowd.measure(3), expectHeard(ana, ben)]);
  await expectHeard(ben, ana);
  expect(outcome).toMatchObject({ clients: OTHERS, wrongFrames: 0 });
  expect(outcome.checkedFrames).toBeGreaterThan(0);
  expect([...crowd.losses.keys()]).toContain('4005 the server is full');
});
