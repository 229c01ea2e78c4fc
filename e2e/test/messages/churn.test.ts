import { Scheduler } from '@sotto/shared/messages/scheduler';
import { expect, test } from 'vitest';
import { simulateMessages } from '../../simulation/message-churn.ts';
import { breaking } from './scene.ts';

const SEEDS = (process.env.SOTTO_SEEDS ?? '1').split(',').map(Number);

test.each(SEEDS)(
  'among 200 people who come and go, no message is lost, doubled or reordered (seed %i)',
  { timeout: 600_000, tags: ['long'] },
  async (seed) => {
    const { written, long, inGroups, withoutSender } = await simulateMessages(seed, 200, 16);
    expect(written).toBeGreaterThan(250);
    expect(Math.min(long, inGroups, withoutSender)).toBeGreaterThan(5);
  },
);

test('a seed replays exactly', async () => {
  const report = await simulateMessages(2, 6, 10);
  expect(report.arrivals.length).toBeGreaterThan(3);
  expect(await simulateMessages(2, 6, 10)).toEqual(report);
});

test('a client that says "sent" too soon fails, and the failure names its seed', async () => {
  breaking(Scheduler, 'secured', () => (_source, seq) => seq < 100);
  await expect(simulateMessages(5, 10, 4)).rejects.toThrow(/SOTTO_SEEDS=5\. what showed as sent/);
});
