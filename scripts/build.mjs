// `npm run build -- [TARGET...]`: builds the named targets, or the whole product.

import { main } from './lib/process.mjs';
import { build, PRODUCT } from './setup/targets.mjs';

await main(async () => {
  const names = process.argv.slice(2);
  await build(names.length > 0 ? names : PRODUCT);
  return 0;
});
