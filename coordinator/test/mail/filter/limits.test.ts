/** The ledger over days and in a cluster, and the limits on sockets and downloads. */
import { DAY_MS } from '@sotto/shared/contacts/chain';
import { FILTER_VERSION, filterRequests } from '@sotto/shared/mail/filter/frames';
import { CLOSE } from '@sotto/shared/wire/frames';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Downloads, PIECES_PER_DAY } from '../../../src/mail/filter/downloads.ts';
import { Ledger, VERDICTS_PER_KEY } from '../../../src/mail/filter/ledger.ts';
import { FilterSockets, SOCKET_LIMITS } from '../../../src/mail/filter/sockets.ts';
import { Accounts } from '../../../src/storage/accounts.ts';
import { openDatabase } from '../../../src/storage/database.ts';
import { localJournal } from '../../../src/storage/journal.ts';
import { notebook, testNats } from '../../cluster/support.ts';
import { scratch } from '../../support.ts';
import { range, rig, spamModel } from './support.ts';

const ACCOUNT = new Uint8Array(32).fill(7);

function ledgerOn(database, journal, quota) {
  new Accounts(database).add(ACCOUNT, 0);
  const ledger = new Ledger(database, journal, quota);
  return async (kind, day) => {
    const secret = await ledger.spend(ACCOUNT, kind, day * DAY_MS);
    return secret && Buffer.from(secret).toString('hex');
  };
}

test("a new day renews the quota but not a key's count, and a clock that is behind renews nothing", async () => {
  const database = openDatabase(scratch());
  onTestFinished(() => database.close());
  const spend = ledgerOn(database, localJournal, 1);
  const first = await spend('spam', 1);
  expect([await spend('spam', 1), await spend('spam', 0)]).toEqual([undefined, undefined]);
  const topics = await spend('topics', 1);
  expect(topics).not.toBe(first);
  for (const day of range(VERDICTS_PER_KEY - 1)) expect(await spend('spam', 2 + day)).toBe(first);
  expect([first, topics, undefined]).not.toContain(await spend('spam', 1000));
  expect(await spend('topics', 1000)).toBe(topics);
});

test('two nodes that race share one quota, and one count for each key', async () => {
  const nats = await testNats();
  const nodes = [await notebook(nats), await notebook(nats)];
  const spenders = nodes.map(({ database, cluster }) => ledgerOn(database, cluster.journal, 520));
  const uses = new Map();
  for (const _ of range(11)) {
    for (const secret of await Promise.all(range(50).map((at) => spenders[at % 2]('spam', 1))))
      uses.set(secret, (uses.get(secret) ?? 0) + 1);
  }
  expect(uses.get(undefined)).toBe(30);
  expect([...uses.values()].sort((a, b) => b - a)).toEqual([VERDICTS_PER_KEY, 30, 20]);
  expect(new Set(await Promise.all(spenders.map((spend) => spend('topics', 1)))).size).toBe(1);
});

test("an account's downloads are limited for a day", () => {
  const downloads = new Downloads();
  expect(downloads.take(ACCOUNT, PIECES_PER_DAY, 0)).toBe(true);
  expect(downloads.take(ACCOUNT, 1, DAY_MS - 1)).toBe(false);
  expect(downloads.take(new Uint8Array(32), 1, DAY_MS - 1)).toBe(true);
  expect(downloads.take(ACCOUNT, 1, DAY_MS)).toBe(true);
});

function socketsOn(provider) {
  const sockets = new FilterSockets({ provider, now: () => 0, crashed: expect.unreachable });
  onTestFinished(() => sockets.end(CLOSE.shutdown, ''));
  return () => {
    let replied = () => undefined;
    const transport = { queuedBytes: 0, send: () => replied(), close: vi.fn(() => replied()) };
    const listener = sockets.accept(transport);
    const ask = (request) =>
      new Promise((resolve) => {
        replied = resolve;
        listener.frame(filterRequests.encode(request));
      });
    return { transport, listener, ask, code: () => transport.close.mock.calls[0]?.[0] };
  };
}

const HELLO = { type: 'hello', version: FILTER_VERSION, ticket: '' };

test('sockets are limited in number, patience and pace', async () => {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  const open = socketsOn(rig().provider);
  const [idle, hasty, deaf, flooding, ...silent] = range(SOCKET_LIMITS.sockets).map(open);
  expect(open().code()).toBe(CLOSE.full);
  for (const { ask } of [idle, hasty, deaf]) await ask(HELLO);

  void hasty.ask({ type: 'status' });
  await hasty.ask({ type: 'status' });
  deaf.transport.queuedBytes = 1;
  await deaf.ask({ type: 'status' });
  for (const _ of range(5001)) flooding.listener.overhead();
  expect([hasty, deaf, flooding].map(({ code }) => code())).toEqual(new Array(3).fill(CLOSE.tooFast));

  vi.advanceTimersByTime(SOCKET_LIMITS.helloMs);
  expect([silent[0].code(), idle.code()]).toEqual([CLOSE.tooSlow, undefined]);
  vi.advanceTimersByTime(SOCKET_LIMITS.idleMs);
  expect(idle.code()).toBe(CLOSE.tooSlow);
});

test('a worker that ends takes its sessions with it, and another serves the next', async () => {
  const { provider, serve } = rig();
  await serve(spamModel());
  const open = socketsOn(provider);
  const fetching = async () => {
    const socket = open();
    for (const request of [HELLO, { type: 'begin', kind: 'spam' }, { type: 'piece', index: 0 }])
      await socket.ask(request);
    return socket;
  };
  const first = await fetching();
  process.kill(provider.native.pid, 'SIGKILL');
  await expect.poll(() => provider.native.pid).toBe(undefined);
  await first.ask({ type: 'piece', index: 0 });
  expect(first.code()).toBe(CLOSE.internal);
  expect((await fetching()).code()).toBe(undefined);
});
