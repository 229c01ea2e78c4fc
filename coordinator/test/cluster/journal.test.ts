/** The journal on the real NATS server: one order, each change once, and bounded on both sides. */
import { cpSync, readdirSync, rmSync } from 'node:fs';
import Sqlite from 'better-sqlite3';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Outdated } from '../../src/cluster/index.ts';
import { OUTBOX_LIMITS } from '../../src/cluster/outbox.ts';
import { compact } from '../../src/cluster/snapshots.ts';
import { JOURNAL, journalInfo, readCharter } from '../../src/cluster/stores.ts';
import { MAX_CHANGE_BYTES } from '../../src/storage/journal.ts';
import { scratch } from '../support.ts';
import { eventually, notebook, testNats, testStores, testWire } from './support.ts';

const numbered = (prefix, count) => Array.from({ length: count }, (_, index) => `${prefix}${index}`);

test("nodes that start together apply everyone's changes in one order, across a crash of NATS", async () => {
  const nats = await testNats();
  const nodes = await Promise.all([notebook(nats), notebook(nats), notebook(nats)]);
  expect(new Set(nodes.map(({ key }) => key)).size).toBe(1);

  const writes = nodes.map((node, index) => numbered(`${index}:`, 1500).map((text) => node.write(text)));
  await writes[0][0];
  await nats.halt('SIGKILL');
  await nats.resume();
  const ids = await Promise.all(writes.map((own) => Promise.all(own)));

  for (const node of nodes) await eventually(() => node.notes().length).toBe(4500);
  const notes = nodes[0].notes();
  for (const [index, node] of nodes.entries()) {
    expect(node.notes()).toEqual(notes);
    expect(notes.filter((text) => text.startsWith(`${index}:`))).toEqual(numbered(`${index}:`, 1500));
    expect(ids[index].map((id) => notes[id - 1])).toEqual(numbered(`${index}:`, 1500));
  }
});

test('a batch whose receipt is lost is sent again, and stored once', async () => {
  const nats = await testNats();
  const wire = await testWire(nats);
  const [a, b] = [await notebook(wire), await notebook(nats)];
  wire.passes = (direction) => direction === 'up';
  const written = a.write('once');
  await eventually(b.notes).toEqual(['once']);

  // The retry gets through before the change can come back.
  wire.mend();
  let retried = false;
  wire.passes = (_direction, chunk) => {
    retried ||= chunk.includes(`PUB ${JOURNAL.subject}`);
    return retried || !chunk.includes('CONSUMER.CREATE');
  };
  await eventually(() => retried).toBe(true);
  await b.write('then');
  wire.mend();
  await written;
  await a.write('last');
  expect(a.notes()).toEqual(['once', 'then', 'last']);
});

test('a change that throws is refused everywhere, and a restart goes on from its place', async () => {
  const nats = await testNats();
  const [a, b] = [await notebook(nats), await notebook(nats)];
  const outcomes = await Promise.allSettled(['one', 'refuse', 'two'].map((text) => a.write(text)));
  expect(outcomes.map(({ value, reason }) => value ?? reason.message)).toEqual([
    1,
    'this note is refused',
    2,
  ]);
  await eventually(b.notes).toEqual(['one', 'two']);

  await b.close();
  await a.write('three');
  expect((await notebook(nats, { data: b.data })).notes()).toEqual(['one', 'two', 'three']);
});

test('a node that cannot apply a change stops there, and skips nothing', async () => {
  const nats = await testNats();
  const [a, full] = [await notebook(nats), await notebook(nats)];
  full.database.pragma(`max_page_count = ${full.database.pragma('page_count', { simple: true })}`);
  const long = 'x'.repeat(400_000);
  await a.write(long);
  expect((await full.cluster.failed).message).toMatch(/can't apply message 1 .* disk is full/);
  expect(full.cluster.ready).toBe(false);
  await expect(full.write('more')).rejects.toThrow('the journal is closed');
  await full.close();
  const older = await notebook(nats, { data: full.data });
  expect(older.notes()).toEqual([long]);

  await a.cluster.journal.register('novelty', () => undefined)(new Uint8Array());
  expect((await older.cluster.failed).message).toMatch(/"novelty", is from another version/);
});

test("a broken constraint is a refusal, but a failure that may be one machine's stops that node", async () => {
  const nats = await testNats();
  const [a, b] = [await notebook(nats), await notebook(nats)];
  const [twice] = [a, b].map(({ cluster, database }) =>
    cluster.journal.register('twice', () => database.exec("INSERT INTO notes VALUES (1, ''), (1, '')")),
  );
  await expect(twice(new Uint8Array())).rejects.toThrow('UNIQUE constraint failed');

  b.cluster.journal.register('large', () => {
    throw new RangeError('Array buffer allocation failed');
  });
  await a.cluster.journal.register('large', () => undefined)(new Uint8Array());
  expect((await b.cluster.failed).message).toMatch(/can't apply message 2 .* allocation failed/);
  expect(b.cluster.journal.sequence).toBe(1);
});

test('while NATS is away, changes wait up to a bound and for a minute', async () => {
  const nats = await testNats();
  const node = await notebook(nats);
  await nats.halt();
  await eventually(() => node.warnings.join()).toMatch(/link to NATS is down/);
  const room = OUTBOX_LIMITS.bytes / MAX_CHANGE_BYTES;
  const waiting = Promise.allSettled(numbered('', room).map((text) => node.write(text, MAX_CHANGE_BYTES)));
  await expect(node.write('more')).rejects.toThrow(`${room} changes of ${OUTBOX_LIMITS.bytes} bytes already`);

  const later = vi.spyOn(performance, 'now').mockReturnValue(performance.now() + OUTBOX_LIMITS.patienceMs);
  const reasons = (await waiting).map(({ reason }) => reason.message);
  later.mockRestore();
  expect(new Set(reasons)).toEqual(
    new Set(['the journal has not confirmed a change: the link to NATS is down']),
  );
  await nats.resume();
  await node.write('after');
  expect(node.notes()).toEqual(['after']);
});

test('a node that stops stores its last changes, and does not wait long for a NATS that is away', async () => {
  const nats = await testNats();
  const [a, b] = [await notebook(nats), await notebook(nats)];
  await Promise.allSettled([a.write('last words'), a.close()]);
  await eventually(b.notes).toEqual(['last words']);
  await nats.halt();
  b.cluster.leaving();
  await expect(b.write('unheard')).rejects.toThrow('this node is stopping');
});

test('a full journal is trimmed behind a snapshot, from which new and absent nodes catch up', async () => {
  const nats = await testNats();
  const [stores, wire] = [await testStores(nats), await testWire(nats)];
  const [a, absent] = [await notebook(nats), await notebook(wire)];
  await stores.manager.streams.update(JOURNAL.stream, { max_bytes: 1_000_000 });
  wire.cut();

  // Half as much again as fits, so the last ones have to wait for the node's own compaction.
  const texts = numbered('note ', 15);
  for (const text of texts) await a.write(text, 100_000);
  for (let more = 0; more < 12; more++) {
    await compact(stores, a.database);
    await expect(a.write('refuse', 100_000)).rejects.toThrow('refused');
  }
  expect((await readCharter(stores)).snapshot.position).toBeGreaterThan(15);
  expect((await journalInfo(stores)).state.first_seq).toBeGreaterThan(15);
  await eventually(async () => (await stores.snapshots.list()).length).toBe(2);

  wire.mend();
  expect(await absent.cluster.failed).toBeInstanceOf(Outdated);
  await absent.close();
  for (const settings of [{ data: absent.data }, {}]) {
    const node = await notebook(nats, settings);
    expect([node.key, node.notes()]).toEqual([a.key, texts]);
    expect(readdirSync(node.data).filter((name) => name.startsWith('sotto.db.'))).toEqual([]);
  }
});

test('if NATS loses the end of the journal, a node that had applied it sets its data aside', async () => {
  const nats = await testNats();
  const [a, b] = [await notebook(nats), await notebook(nats)];
  await a.write('kept');
  await b.close();
  await nats.halt();
  const earlier = scratch();
  cpSync(nats.storeDir, earlier, { recursive: true });
  await nats.resume();
  await a.write('lost');
  // As a backup would, this keeps SQLite's log from being folded into the database.
  const reader = new Sqlite(a.database.name, { readonly: true });
  onTestFinished(() => void reader.close());
  reader.exec('BEGIN; SELECT * FROM notes');
  await a.close();

  await nats.halt();
  rmSync(nats.storeDir, { recursive: true });
  cpSync(earlier, nats.storeDir, { recursive: true });
  await nats.resume();
  await (await notebook(nats, { data: b.data })).write('in its place');
  const back = await notebook(nats, { data: a.data });
  expect(back.notes()).toEqual(['kept', 'in its place']);
  const kept = new Sqlite(/its own is kept as (.*sotto.db.replaced-\d+)/.exec(back.warnings.join())[1]);
  onTestFinished(() => void kept.close());
  expect(kept.prepare('SELECT text FROM notes ORDER BY id').pluck().all()).toEqual(['kept', 'lost']);
});

test('if NATS loses everything, the first node to start again founds the cluster with its data', async () => {
  const nats = await testNats();
  const nodes = [await notebook(nats), await notebook(nats)];
  await nodes[0].write('kept');
  await nats.halt();
  rmSync(nats.storeDir, { recursive: true });
  await nats.resume();
  for (const node of nodes) {
    expect(await node.cluster.failed).toBeInstanceOf(Outdated);
    await node.close();
    const again = await notebook(nats, { data: node.data });
    expect([again.key, again.notes()]).toEqual([node.key, ['kept']]);
  }
});
