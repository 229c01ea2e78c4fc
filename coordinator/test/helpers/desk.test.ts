import { SigningKey } from '@sotto/shared/keys';
import { CLOSE } from '@sotto/shared/wire/frames';
import { expect, onTestFinished, test, vi } from 'vitest';
import { WAITING } from '../../src/calls/switchboard.ts';
import { Places } from '../../src/capacity/places.ts';
import { DESK_LIMITS } from '../../src/helpers/desk.ts';
import { Volunteer } from '../../src/helpers/volunteer.ts';
import { Rig } from '../connections/rig.ts';
import { yard } from './yard.ts';

/** Each result earns 60 credits. */
const SLOW = { rows: 16, width: 32, queries: 8, periodMs: 60_000 };

test('connections that prove nothing are bounded, and keep nobody out', async () => {
  const world = await yard();
  const before = await world.helper();
  const closed = [];
  for (let index = 0; index < DESK_LIMITS.opening + 2; index++)
    world.lending.accept({ queuedBytes: 0, send: () => undefined, close: () => closed.push(index) });
  expect(closed).toEqual([0, 1]);
  const after = await world.helper();
  expect([before.view.status, after.view.status]).toEqual(['helping', 'helping']);
});

test('unsent bytes are bounded for each helper and in all, whatever rate is claimed', async () => {
  const world = await yard();
  const reports = vi.spyOn(Volunteer.prototype, 'report');
  onTestFinished(() => reports.mockRestore());
  const helpers = [];
  while (helpers.length < 5) helpers.push(await world.helper({ offer: { kbitPerSecond: 1_000_000 } }));
  const volunteers = [...reports.mock.contexts];
  const payload = new Uint8Array(2 ** 20);
  const queue = (index, mib) => {
    for (let count = 0; count < mib; count++)
      volunteers[index].send({ type: 'seat', slice: 0, seat: 0, bytes: payload.length }, payload);
  };
  const closes = () => helpers.map((helper) => helper.closes[0]?.[0]);
  queue(0, 224);
  for (const [index, mib] of [150, 180, 150].entries()) queue(index + 1, mib);
  expect(closes()).toEqual([CLOSE.tooSlow, undefined, undefined, undefined, undefined]);
  queue(4, 100);
  expect(closes()).toEqual([CLOSE.tooSlow, undefined, CLOSE.tooSlow, undefined, undefined]);
});

test('a removed account loses its helpers and its record, but not a bar or a revocation', async () => {
  const world = await yard();
  const { accounts, database, now } = world.services;
  const [plain, barred, revoked] = [world.account(), world.account(), world.account()];
  const helpers = [];
  for (const account of [plain, barred, revoked])
    helpers.push(await world.helper({ token: account.token() }));
  await world.twinTables(SLOW).ticks(2);
  const records = () =>
    database.prepare('SELECT account_key, credit FROM helper_accounts ORDER BY barred_until_ms').raw().all();
  expect(records().map(([, credit]) => credit > 0)).toEqual([true, true, true]);
  const restrict = (column, { key }) =>
    database
      .prepare(`UPDATE helper_accounts SET ${column} = ? WHERE account_key = ?`)
      .run(now() + 60_000, key);
  restrict('barred_until_ms', barred);
  restrict('revoked_until_ms', revoked);

  for (const { key } of [plain, barred, revoked]) await accounts.remove(key);
  await new Promise(setImmediate);
  expect(helpers[0].closes).toEqual([[CLOSE.closed, 'the account is not known']]);
  await world.clock.pass(40_000);
  expect(records()).toEqual([revoked, barred].map(({ key }) => [Buffer.from(key), 0]));
});

test('credit from checked work gets an account into a full server ahead of others', async () => {
  const world = await yard();
  const [earner, other] = [world.account(), world.account()];
  await world.helper({ token: earner.token() });
  const table = world.twinTables(SLOW);
  const calls = new Rig({
    admission: new Places(() => 1),
    line: { claimPriority: world.lending.claimPriority, notice: WAITING },
  });
  const join = ({ secret }) => calls.join(new SigningKey(secret));
  const holder = calls.join();
  expect(join(earner).closed.code).toBe(CLOSE.full);

  await table.ticks(10);
  const waiting = join(earner);
  expect([waiting.closed, waiting.got('welcome').length]).toEqual([undefined, 0]);
  holder.leave();
  expect(join(other).closed.code).toBe(CLOSE.full);
  await calls.pass();
  expect(waiting.got('welcome')).toHaveLength(1);
});
