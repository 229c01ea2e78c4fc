import { Dialer } from '@sotto/shared/calls/dialer';
import { expect, onTestFinished, test, vi } from 'vitest';
import { simulateChurn } from '../../simulation/churn.ts';

const SEEDS = (process.env.SOTTO_SEEDS ?? '1').split(',').map(Number);

test.each(SEEDS)(
  'people who come, go and call at random hear only those who meant them to (seed %i)',
  async (seed) => {
    const { packetsHeard, calls, tableSizes } = await simulateChurn(seed, 70);
    expect(packetsHeard).toBeGreaterThan(2000);
    expect(calls).toBeGreaterThan(3);
    expect(tableSizes.length).toBeGreaterThan(2);
  },
);

test('a seed replays exactly', async () => {
  expect(await simulateChurn(3, 20)).toEqual(await simulateChurn(3, 20));
});

test('a client whose mute does nothing fails, and the failure names its seed', async () => {
  const { takeMailbox } = Dialer.prototype;
  const broken = vi
    .spyOn(Dialer.prototype, 'takeMailbox')
    .mockImplementation(function (profile, tick, speech) {
      return takeMailbox.call(this, profile, tick, speech, false);
    });
  onTestFinished(() => broken.mockRestore());
  await expect(simulateChurn(1, 45)).rejects.toThrow(/SOTTO_SEEDS=1\. .* outside any call/);
});
