#!/usr/bin/env node
// The installed package's `sotto` command. In a checkout, use `npm run -s sotto --`, which builds first.

import { existsSync, readFileSync } from 'node:fs';

const stamp = new URL('../dist/built-for.json', import.meta.url);

/** @returns {string | undefined} Why the package can't run here, if it can't. */
function obstacle() {
  if (!existsSync(stamp)) return 'this copy of Sotto has not been built. In a checkout, run: npm start';
  const { platform, arch, nodeAbi, nodeMajor } = JSON.parse(readFileSync(stamp, 'utf8'));
  if (platform === process.platform && arch === process.arch && nodeAbi === process.versions.modules)
    return undefined;
  return (
    `this package was built for Node ${nodeMajor} on ${platform}-${arch}, and this is Node ${process.versions.node} ` +
    `on ${process.platform}-${process.arch}. Use that Node, or install Sotto from its git URL, which builds it for this one`
  );
}

const reason = obstacle();
if (reason) {
  console.error(`error: ${reason}`);
  process.exitCode = 1;
} else {
  process.setSourceMapsEnabled(true);
  await import(new URL('../dist/coordinator/dist/cli.js', import.meta.url).href);
}
