/** The pool's care of its processes: starting, dying, hanging, and closing. */

import { mkdtemp, rm, symlink, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, it, onTestFinished, vi } from 'vitest';
import type { WorkerPool } from '../../src/pir/pool.ts';
import { Listener, Lookup, makePool, randomRows, startPool, WORKER } from './fixtures.ts';

const PATIENTLY = { timeout: 60_000, interval: 5 };

/** Signals the pool's only worker, and returns its id. */
function signal(pool: WorkerPool, name: NodeJS.Signals): number {
  const pid = pool.pids[0] as number;
  process.kill(pid, name);
  return pid;
}

function replacementOf(pool: WorkerPool, pid: number): Promise<boolean> {
  return vi.waitUntil(() => pool.ready && !pool.pids.includes(pid), PATIENTLY);
}

async function scratchPath(): Promise<string> {
  const folder = await mkdtemp(join(tmpdir(), 'sotto-pool-'));
  onTestFinished(() => rm(folder, { recursive: true }));
  return join(folder, 'worker');
}

it('is ready once its workers have answered, and leaves none behind', async () => {
  const { pool, warnings } = makePool(2);
  expect(pool.ready).toBe(false);
  await pool.whenReady();
  const { pids } = pool;
  expect([pool.ready, new Set(pids).size]).toEqual([true, 2]);
  await pool.close();
  expect([pool.ready, pool.pids, warnings]).toEqual([false, [], []]);
  for (const pid of pids) expect(() => process.kill(pid, 0)).toThrow(/ESRCH/);
  expect(() => pool.table('matrix', 8)).toThrow(/closed/);
});

it('names a missing program, and recovers once it is there', async () => {
  const path = await scratchPath();
  const { pool } = makePool(1, path);
  const table = pool.table('matrix', 8);
  const lookup = new Lookup(1, 4, 8);
  const listener = new Listener(table, [lookup]);
  const bytes = randomRows(4, 8);
  await expect(pool.whenReady()).rejects.toThrow(
    `Can't start the worker program ${path}: spawn ${path} ENOENT`,
  );
  expect(await table.publish(1, bytes)).toMatchObject({ answered: 0, skipped: 1 });
  await expect(table.readOnce(lookup.encrypted)).rejects.toThrow(/keeps ending.*ENOENT/);

  await symlink(WORKER, path);
  await vi.waitUntil(() => pool.ready, PATIENTLY);
  await table.publish(2, bytes);
  expect(lookup.decode(listener.latest())).toEqual(lookup.rowOf(bytes));
});

it.each([
  ['echo no such library >&2; exit 3', /status 3 \(no such library\)/],
  ['echo this is not a worker; exec cat', /broke the protocol/],
])('reports a program that does: %s', async (script, cause) => {
  const path = await scratchPath();
  await writeFile(path, `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  await expect(makePool(1, path).pool.whenReady()).rejects.toThrow(cause);
});

it('refills a killed worker with the current queries, again and again', async () => {
  const { pool, warnings } = await startPool();
  const table = pool.table('matrix', 256);
  const listener = new Listener(table, [new Lookup(0, 64, 256)]);
  for (let round = 1; round <= 5; round++) {
    // Stopped first, so that the version is certainly unanswered when the worker dies.
    signal(pool, 'SIGSTOP');
    const lost = table.publish(-round, randomRows(64, 256));
    const pid = signal(pool, 'SIGKILL');
    const lookup = new Lookup(round, 64, 256);
    listener.reader.setQuery(0, lookup.encrypted, round);
    expect(await lost).toMatchObject({ answered: 0, skipped: 1 });

    await replacementOf(pool, pid);
    const bytes = randomRows(64, 256);
    await table.publish(round, bytes);
    expect(listener.latest().tag).toBe(round);
    expect(lookup.decode(listener.latest())).toEqual(lookup.rowOf(bytes));
  }
  expect(listener.versions).toEqual([1, 2, 3, 4, 5]);
  expect(warnings).toEqual(Array(5).fill(expect.stringContaining('killed by SIGKILL')));
});

it('answers a one-shot read across a restart', async () => {
  const { pool } = await startPool();
  const table = pool.table('matrix', 20);
  const lookup = new Lookup(9, 10, 20);
  const bytes = randomRows(10, 20);
  await table.publish(4, bytes);
  signal(pool, 'SIGSTOP');
  const reading = table.readOnce(lookup.encrypted);
  signal(pool, 'SIGKILL');
  const answer = await reading;
  expect([answer.version, lookup.decode(answer)]).toEqual([4, lookup.rowOf(bytes)]);
});

it('replaces a worker that hangs, while queries keep changing', async () => {
  const { pool, warnings } = await startPool();
  const table = pool.table('matrix', 20);
  const lookup = new Lookup(2, 10, 20);
  const listener = new Listener(table, [], 1);
  const pid = signal(pool, 'SIGSTOP');
  for (let tag = 1; tag <= 1000; tag++) listener.reader.setQuery(0, lookup.encrypted, tag);
  const bytes = randomRows(10, 20);
  expect(await table.publish(1, bytes)).toMatchObject({ answered: 0, skipped: 1 });
  await replacementOf(pool, pid);
  await table.publish(2, bytes);
  expect(listener.latest().tag).toBe(1000);
  expect(lookup.decode(listener.latest())).toEqual(lookup.rowOf(bytes));
  expect(warnings).toEqual([expect.stringContaining('silent for')]);
});
