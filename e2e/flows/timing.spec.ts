import { classify } from '../bench/timing-classifier.ts';
import { runTrial } from '../bench/timing-trial.ts';
import { expect, test } from '../support/fixtures.ts';

test('send times give away a client that is late in a call', { tag: '@long' }, async ({ cast }) => {
  // The leak is larger than the benchmark's, to stand out in few rounds on a busy machine.
  const windows = await runTrial(cast, { blocks: 2, rounds: 5, leakMs: 40 });
  expect(classify(windows).auc).toBeGreaterThan(0.75);
});
