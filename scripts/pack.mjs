// npm's `prepare` script. For `npm pack`, and for an install from git, it builds the product and lays it out in dist/.

import { isAbsolute, relative } from 'node:path';
import { root } from './lib/paths.mjs';
import { main } from './lib/process.mjs';
import { layOutPackage } from './setup/package.mjs';
import { build, PRODUCT } from './setup/targets.mjs';

const { INIT_CWD = '', npm_command: command = '' } = process.env;
const fromRoot = relative(root, INIT_CWD);
const isCalledInside = !fromRoot.startsWith('..') && !isAbsolute(fromRoot);

// npm also runs it after each install in the checkout, where nobody has asked for a package.
if (!isCalledInside || ['pack', 'publish', 'run', 'run-script'].includes(command)) {
  await main(async () => {
    await build(PRODUCT);
    layOutPackage();
    return 0;
  });
}
