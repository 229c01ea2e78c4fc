// A set-up of one step, for step.test.ts to run, interrupt and race: `one-step.mjs FOLDER KEY SHELL_COMMAND`.

import { join } from 'node:path';
import { main } from '../lib/process.mjs';
import { ensure } from '../lib/step.mjs';

const [folder = '', key = '', command = ''] = process.argv.slice(2);

await main(async () => {
  await ensure({
    title: 'Making it',
    state: join(folder, 'step'),
    key,
    outputs: [join(folder, 'output')],
    work: (run) => run('sh', ['-c', command], { cwd: folder }),
  });
  return 0;
});
