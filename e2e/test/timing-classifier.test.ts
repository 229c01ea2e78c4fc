import { expect, test } from 'vitest';
import { classify } from '../bench/timing-classifier.ts';

/** The benchmark's design, with 2 ms of noise. `extra` gives what is added to each upload's time. */
function trial(seed, extra) {
  let state = seed * 7919;
  const random = () => {
    state = (state * 48_271) % 2_147_483_647;
    return state / 2_147_483_647;
  };
  return Array.from({ length: 120 }, (_, i) => {
    const [client, turn] = [i % 2, Math.floor(i / 10)];
    const talking = turn % 2 === client;
    const offsetsMs = Array.from({ length: 16 }, (_, phase) => {
      const [noise, more] = [2 * random() - 25, extra({ client, turn, talking, phase, random })];
      return more === undefined ? undefined : noise + more;
    });
    return { client: String(client), block: turn >> 1, talking, offsetsMs };
  });
}

test.each([
  ['is later', ({ talking }) => (talking ? 1 : 0)],
  ['is less steady', ({ talking, random }) => (talking ? 4 * (random() - 0.5) : 0)],
  ['is late in one phase', ({ talking, phase }) => (phase === (talking ? 3 : 9) ? 2 : 0)],
  ['misses a tick', ({ talking, phase }) => (talking && phase === 5 ? undefined : 0)],
])('catches a client that %s while talking', (_, extra) => {
  expect(classify(trial(1, extra)).low).toBeGreaterThan(0.85);
});

test('learns nothing from noise, a slow browser or a busy period, and its interval says so', () => {
  const verdicts = Array.from({ length: 20 }, (_, seed) =>
    classify(trial(seed + 1, ({ client, turn, random }) => (3 * client + (turn % 3)) * random())),
  );
  expect(verdicts.reduce((sum, { auc }) => sum + auc, 0) / verdicts.length).toBeCloseTo(0.5, 1);
  expect(verdicts.filter(({ low }) => low > 0.5).length).toBeLessThanOrEqual(2);
}, 30_000);

test('refuses a trial with nothing to hold out', () => {
  expect(() => classify(trial(1, () => 0).slice(0, 20))).toThrow('at least two');
});
