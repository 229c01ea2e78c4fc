/** NATS servers, relays and nodes that last as long as a test. */
import { FormatError } from '@sotto/shared/bytes';
import { Registry } from 'prom-client';
import { expect, onTestFinished } from 'vitest';
import { joinCluster } from '../../src/cluster/index.ts';
import { Link } from '../../src/cluster/link.ts';
import { openStores } from '../../src/cluster/stores.ts';
import { readConfig } from '../../src/config.ts';
import { openDatabase } from '../../src/storage/database.ts';
import { loadServerKey } from '../../src/storage/server-key.ts';
import { scratch } from '../support.ts';
import { Nats } from './nats.ts';
import { Relay } from './relay.ts';

/** The timeout only catches a hang. */
export const eventually = (read) => expect.poll(read, { timeout: 60_000, interval: 20 });

export async function testNats(...options) {
  const nats = await Nats.start(...options);
  onTestFinished(() => nats.stop());
  return nats;
}

/** A way to NATS that can be cut. */
export async function testWire(nats) {
  const relay = await Relay.start(nats.port);
  onTestFinished(() => relay.stop());
  return Object.assign(relay, { url: `nats://127.0.0.1:${relay.port}` });
}

/** The cluster's stores, as an operator's tools would reach them. */
export async function testStores({ url }) {
  const link = await Link.open({ servers: [url] });
  onTestFinished(() => link.close());
  return openStores(link);
}

/** A node without sockets or workers. Its one feature is a list of notes, in which "refuse" throws half way. */
export async function notebook(nats, settings = {}) {
  const config = readConfig({ data: scratch(), nats: nats ? [nats.url] : [], tickMs: 60, ...settings });
  const membership = await joinCluster(config);
  const database = openDatabase(config.dataDir);
  const warnings = [];
  const warn = (...parts) => warnings.push(JSON.stringify(parts));
  const cluster = membership.attach({ database, log: { warn, error: warn }, metrics: new Registry() });
  let closed: Promise<unknown> | undefined;
  const close = () => {
    closed ??= cluster.close().then(() => database.close());
    return closed;
  };
  onTestFinished(close);

  database.exec('CREATE TABLE IF NOT EXISTS notes (id INTEGER PRIMARY KEY, text TEXT)');
  const submit = cluster.journal.register('note', (change) => {
    const text = Buffer.from(change).toString().trimEnd();
    const { lastInsertRowid } = database.prepare('INSERT INTO notes (text) VALUES (?)').run(text);
    if (text === 'refuse') throw new FormatError('this note is refused');
    return lastInsertRowid;
  });
  await cluster.start();
  return {
    data: config.dataDir,
    key: Buffer.from(loadServerKey(database).publicKey).toString('hex'),
    cluster,
    database,
    warnings,
    close,
    write: (text, bytes = 0) => submit(Buffer.from(text.padEnd(bytes))),
    notes: () => database.prepare('SELECT text FROM notes ORDER BY id').pluck().all(),
  };
}
