/** Scratch folders and real servers on loopback, which last as long as a test. */
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { readConfig } from '../src/config.ts';
import { startServer } from '../src/serve.ts';

export function scratch() {
  const dir = mkdtempSync(join(tmpdir(), 'sotto-'));
  onTestFinished(() => rmSync(dir, { recursive: true, force: true }));
  return dir;
}

export async function testServer(settings = {}) {
  const server = await startServer(
    readConfig({ port: 0, data: scratch(), echo: false, workers: 1, ...settings }),
  );
  onTestFinished(() => server.app.close());
  return server;
}
