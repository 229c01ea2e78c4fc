import { closeSync, fstatSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Replica } from '../../src/pir/replica.ts';
import { LEAST_TRAY_BYTES, TRAY_BYTES, Tray } from '../../src/pir/tray.ts';
import { WorkerProcess } from '../../src/pir/worker-process.ts';
import { requests } from '../../src/pir/worker-protocol.ts';
import { Lookup, randomRows, WORKER } from './fixtures.ts';

const WIDTH = 64;

function openTray() {
  const folder = mkdtempSync(join(tmpdir(), 'sotto-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const tray = Tray.open(folder);
  expect(readdirSync(folder)).toEqual([]);
  return tray;
}

/** Publishes a table of so many bytes, and checks a read of it. */
async function expectRead(replica, bytes, version) {
  const rows = bytes / WIDTH;
  const table = randomRows(rows, WIDTH);
  const lookup = new Lookup(rows - 1, rows, WIDTH);
  const parts = [];
  const keep = (part) => parts.push(part);
  await replica.answer({ version, rows, bytes: table }, [lookup.encrypted], { onCommon: keep, onOwn: keep });
  expect(lookup.decode({ common: parts[0], own: parts[1] })).toEqual(lookup.rowOf(table));
}

test('runs that are sent at once share the tray, overflow into the pipe, and are all answered rightly', async () => {
  const tray = openTray();
  const put = vi.spyOn(tray, 'put');
  const worker = new WorkerProcess(WORKER, tray);
  await worker.call(requests.hello({ threads: 1, memoryMib: 512 }));
  const replica = new Replica(worker, { id: 1, scheme: 'matrix', width: WIDTH });
  const took = () => put.mock.results.splice(0).map(({ value }) => (value ? 'tray' : 'pipe'));
  took();

  await Promise.all([1, 2, 3].map((version) => expectRead(replica, (TRAY_BYTES * 3) / 8, version)));
  expect(took()).toEqual(['tray', 'tray', 'pipe']);
  await expectRead(replica, (TRAY_BYTES * 3) / 4, 4);
  await expectRead(replica, TRAY_BYTES, 5);
  await expectRead(replica, LEAST_TRAY_BYTES / 2, 6);
  expect(took().filter((way) => way === 'tray')).toHaveLength(1);

  worker.kill('the test is over');
  await worker.ended;
  expect(() => fstatSync(tray.descriptor)).toThrow('EBADF');
  // A worker that fails to start can have its tray closed twice.
  expect(() => tray.close()).not.toThrow();
});

test('without the folder there is no tray, and one that cannot be written to takes nothing', () => {
  expect(Tray.open(join(tmpdir(), 'sotto-no-such-folder'))).toBeUndefined();
  const tray = openTray();
  const run = [new Uint8Array(LEAST_TRAY_BYTES)];
  expect(tray.put(run, LEAST_TRAY_BYTES)).toBeDefined();
  closeSync(tray.descriptor);
  expect(tray.put(run, LEAST_TRAY_BYTES)).toBeUndefined();
});
