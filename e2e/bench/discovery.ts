/** Contact discovery against 2^20 registered numbers: a real server, and the real client in Chromium. */
import { ristretto255_oprf } from '@noble/curves/ed25519.js';
import { fetchFilter } from '@sotto/shared/discovery/compare';
import { entryOf } from '@sotto/shared/discovery/filter';
import { type PrfSuite, VALUE_BYTES } from '@sotto/shared/discovery/prf';
import { chunks } from '@sotto/shared/wire/formats';
import { loadPrf } from '@sotto/wasm';
import { percentile } from '../audio/percentile.ts';
import type { Checked, Order } from './discovery-page.ts';
import { privateReads } from './discovery-reads.ts';
import { numberOf, type Site, startSite } from './discovery-server.ts';
import { inChromium } from './in-chromium.ts';
import type { Benchmark, Figure } from './report.ts';

const REGISTERED = 2 ** 20;
/** For the other suites, whose online phase doesn't depend on it. */
const FEW_REGISTERED = 2 ** 12;
const BOOK = 1024;
const BATCHES = 16;
const MIB = 2 ** 20;

interface Bench {
  missed: number;
  measure(order: Order): Promise<Checked>;
}

/** Every second contact is registered, and those are spread over the whole directory. */
async function check(bench: Bench, site: Site, count: number): Promise<Checked> {
  const registered = site.values.length / VALUE_BYTES;
  const book = Array.from({ length: count }, (_, i) =>
    numberOf(i % 2 === 0 ? Math.floor((i * registered) / count) : registered + i),
  );
  const checked = await bench.measure({ socketUrl: site.socketUrl, ticket: site.ticket(), book });
  const expected = new Set(book.filter((_, i) => i % 2 === 0));
  if (checked.found.some((number) => !expected.has(number))) throw new Error('A check gave a false match');
  bench.missed += expected.size - checked.found.length;
  return checked;
}

/** The batches are blinded beforehand, and their proofs and values are checked afterwards. */
async function throughput(site: Site): Promise<number> {
  const [prf, { connection, terms }] = await Promise.all([loadPrf(), site.open()]);
  const batches = Array.from({ length: BATCHES }, (_, batch) => {
    const receiver = prf.receiver(terms.suite, terms.publicKey);
    const inputs = Array.from({ length: BOOK }, (_, i) => Buffer.from(numberOf(batch * BOOK + i)));
    return { receiver, message: receiver.begin(inputs) };
  });
  const before = site.cpuSeconds();
  const replies: Uint8Array[] = [];
  for (const { message } of batches)
    replies.push((await connection.ask({ type: 'evaluate', count: BOOK, message }, ['evaluated'])).message);
  const seconds = site.cpuSeconds() - before;
  connection.close();
  const values = batches.flatMap(({ receiver }, batch) => {
    const step = receiver.step(replies[batch] as Uint8Array);
    return 'values' in step ? step.values : [];
  });
  if (!Buffer.concat(values).equals(site.values.subarray(0, BATCHES * BOOK * VALUE_BYTES)))
    throw new Error('The oblivious values differ from those computed in the clear');
  return (BATCHES * BOOK) / seconds;
}

function nobleThroughput(): number {
  const { voprf } = ristretto255_oprf;
  const { secretKey, publicKey } = voprf.generateKeyPair();
  const blinded = Array.from({ length: 64 }, (_, i) => voprf.blind(Buffer.from(numberOf(i))).blinded);
  const before = process.cpuUsage();
  voprf.blindEvaluateBatch(secretKey, publicKey, blinded);
  const { user, system } = process.cpuUsage(before);
  return (1e6 * blinded.length) / (user + system);
}

/** It looks up every registered value in the filter as downloaded. */
async function filterMib(bench: Bench, site: Site): Promise<number> {
  const { connection, terms } = await site.open();
  const before = connection.bytes;
  const { filter } = await fetchFilter(connection, terms.epoch, undefined, () => undefined);
  connection.close();
  bench.missed += chunks(site.values, VALUE_BYTES).filter((value) => !filter.has(entryOf(value))).length;
  return (connection.bytes - before) / MIB;
}

async function defaultSuite(bench: Bench, site: Site): Promise<Figure[]> {
  const [mib, perSecond] = [await filterMib(bench, site), await throughput(site)];
  const checks: Checked[] = [];
  for (let run = 0; run < 3; run++) checks.push(await check(bench, site, BOOK));
  const median = (figure: (checked: Checked) => number): number => percentile(checks.map(figure), 50);
  const [large, small] = [await check(bench, site, 10_000), await check(bench, site, 16)];
  if (small.route !== 'private read') throw new Error(`16 contacts were compared by ${small.route}`);
  return [
    {
      name: 'contactsPerCoreSecond',
      value: perSecond,
      atLeast: 6000,
      meaning: 'Coordinator and worker, with proofs and the quota (Signal asked for 1,600)',
    },
    {
      name: 'contactsPerCoreSecondNoble',
      value: nobleThroughput(),
      meaning: "The same arithmetic by noble's VOPRF in Node",
    },
    {
      name: 'onlineSeconds1024',
      value: median((c) => c.onlineSeconds),
      atMost: 2,
      meaning: 'In Chromium, from connecting to the last value (paper: 2.92)',
    },
    {
      name: 'checkSeconds1024',
      value: median((c) => c.seconds),
      meaning: 'The same, with downloading the filter',
    },
    {
      name: 'bytesPerContact',
      value: median((c) => c.bytes.online) / BOOK,
      atMost: 70,
      meaning: 'Online, up plus down (paper: about 6,000)',
    },
    {
      name: 'filterMibPerMillion',
      value: mib,
      atMost: 4.3,
      meaning: 'As downloaded, for 2^20 entries (paper: 4.19)',
    },
    { name: 'onlineSeconds10000', value: large.onlineSeconds, meaning: '10,000 contacts in Chromium' },
    {
      name: 'bytesPerContact10000',
      value: large.bytes.online / 10_000,
      meaning: 'They are padded to 10,240',
    },
    {
      name: 'compareMib16',
      value: small.bytes.filter / MIB,
      meaning: '16 contacts read this filter privately',
    },
    { name: 'setupPerCoreSecond', value: site.setupPerSecond, meaning: "Registered identifiers' values" },
    {
      name: 'startSeconds',
      value: site.startSeconds,
      meaning: "The server's start, with 2^20 entries to load",
    },
  ];
}

async function otherSuite(bench: Bench, site: Site, label: string): Promise<Figure[]> {
  (await site.open()).connection.close();
  const before = site.cpuSeconds();
  const { onlineSeconds, bytes } = await check(bench, site, BOOK);
  const perSecond = BOOK / (site.cpuSeconds() - before);
  return [
    {
      name: `onlineSeconds1024${label}`,
      value: onlineSeconds,
      meaning: 'With base transfers and their extension',
    },
    { name: `bytesPerContact${label}`, value: bytes.online / BOOK, meaning: 'Likewise' },
    { name: `contactsPerCoreSecond${label}`, value: perSecond, meaning: 'The server, over that one check' },
    {
      name: `setupPerCoreSecond${label}`,
      value: site.setupPerSecond,
      meaning: "Registered identifiers' values",
    },
  ];
}

export const run: Benchmark = (progress) =>
  inChromium('discovery-page.ts', async (measure: (order: Order) => Promise<Checked>) => {
    const bench = { missed: 0, measure };
    async function at(
      suite: PrfSuite,
      count: number,
      work: (site: Site) => Promise<Figure[]>,
    ): Promise<Figure[]> {
      progress(`Registering ${count} numbers under ${suite}`);
      const site = await startSite(suite, count);
      progress('Checking address books');
      return work(site).finally(() => site.stop());
    }
    const figures = [
      ...(await at('voprf', REGISTERED, (site) => defaultSuite(bench, site))),
      ...(await at('naor-reingold', FEW_REGISTERED, (site) => otherSuite(bench, site, 'NaorReingold'))),
      ...(await at('lowmc', FEW_REGISTERED, (site) => otherSuite(bench, site, 'LowMc'))),
    ];
    progress('Reading a filter of 2^26 entries privately');
    const reads = await privateReads();
    const meaning = 'Registered numbers not found: of all 2^20 in the filter, and in every check';
    return [
      { name: 'missed', value: bench.missed + reads.missed, atMost: 0, meaning },
      ...figures,
      ...reads.figures,
    ];
  });
