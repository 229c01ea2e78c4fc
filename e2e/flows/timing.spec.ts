import { classify } from '../bench/timing-classifier.ts';
import { runTrial } from '../bench/timing-trial.ts';
import { expect, test } from '../support/fixtures.ts';

test('send times give away a client that is late in a call', { tag: '@long' }, async ({ cast }) => {
  // The leak is larger than the benchmark's, to stand out in few rounds on a busy machine.
  const trial = await runTrial(cast, { blocks: 2, rounds: 5, leakMs: 40 });
  const [honest, leaky] = [classify(trial.honest).auc, classify(trial.leaky).auc];
  // So short a trial can't bound the honest figure. `npm run -s bench -- timing` gives it with an interval.
  console.log(
    `AUC over ${trial.honest.length} rounds each: honest ${honest.toFixed(2)}, leaky ${leaky.toFixed(2)}`,
  );
  expect(leaky).toBeGreaterThan(0.75);
});
