/** A lending server with the real worker, and real helpers with the real kernel. Only time and the network are made up. */
import { randomBytes } from 'node:crypto';
import { fromHelper, toHelper } from '@sotto/shared/helpers/frames';
import { Helper } from '@sotto/shared/helpers/helper';
import { issueToken, readToken } from '@sotto/shared/helpers/token';
import { SigningKey } from '@sotto/shared/keys';
import { loadKernel } from '@sotto/wasm';
import { Registry } from 'prom-client';
import { expect, onTestFinished } from 'vitest';
import { readConfig } from '../../src/config.ts';
import { EPOCH_MS } from '../../src/helpers/desk.ts';
import { startLending } from '../../src/helpers/index.ts';
import { Accounts } from '../../src/storage/accounts.ts';
import { openDatabase } from '../../src/storage/database.ts';
import { localJournal } from '../../src/storage/journal.ts';
import { loadServerKey } from '../../src/storage/server-key.ts';
import { makePool } from '../pir/fixtures.ts';
import { scratch } from '../support.ts';

export const OFFER = { cpuPercent: 100, kbitPerSecond: 20_000, speed: 2 ** 23, memoryMib: 128 };

class Clock {
  now = 15_000_000 * EPOCH_MS;
  #timers = [];

  nowMs = () => this.now;

  setTimer = (delayMs, fire) => {
    const timer = { atMs: this.now + delayMs, fire };
    this.#timers.splice(this.#timers.findLastIndex(({ atMs }) => atMs > timer.atMs) + 1, 0, timer);
    return () => {
      timer.fire = undefined;
    };
  };

  /** Promises settle between one timer and the next. */
  async pass(ms) {
    const endMs = this.now + ms;
    while (this.#timers.at(-1)?.atMs <= endMs) {
      const { atMs, fire } = this.#timers.pop();
      this.now = atMs;
      fire?.();
      for (let turn = 0; turn < 8; turn++) await undefined;
    }
    this.now = endMs;
  }
}

export async function yard({ settings = {}, memoryMib } = {}) {
  const { pool, warnings } = makePool(1, undefined, memoryMib);
  const clock = new Clock();
  const database = openDatabase(scratch());
  const services = {
    config: readConfig({ threads: 1, ...settings }),
    database,
    journal: localJournal,
    serverKey: loadServerKey(database),
    accounts: new Accounts(database),
    pool,
    metrics: new Registry(),
    log: { warn: (details, text) => warnings.push(`${text} ${JSON.stringify(details)}`) },
    now: () => Math.floor(clock.now),
    crashed: (error) => expect.fail(error.stack),
  };
  const lending = startLending(services, clock);
  onTestFinished(async () => {
    await lending.close();
    database.close();
  });
  await pool.whenReady();

  function account() {
    const secret = randomBytes(32);
    const key = new SigningKey(secret).publicKey;
    services.accounts.add(key, services.now());
    return { secret, key, token: () => issueToken(secret, services.serverKey.publicKey, services.now()) };
  }

  /** Set `forge` to change its sums, and `delayMs` to slow what it sends. `orders` has every frame that it got. */
  async function helper({ token = account().token(), offer = {} } = {}) {
    const kernel = await loadKernel();
    const self = { forge: (sums) => sums, delayMs: 1, orders: [], view: undefined, closes: [] };
    let arrivalMs = 0;
    const core = new Helper(
      readToken(token),
      { ...OFFER, ...offer },
      {
        nowMs: clock.nowMs,
        setTimer: clock.setTimer,
        random: () => 0.5,
        connect(listener) {
          let payloadBytes = 0;
          const server = lending.accept({
            queuedBytes: 0,
            send(bytes) {
              if (payloadBytes > 0) {
                payloadBytes -= bytes.length;
                self.orders.at(-1).start ??= Buffer.from(bytes.subarray(0, 16)).toString('hex');
              } else {
                self.orders.push(toHelper.decode(bytes));
                payloadBytes = self.orders.at(-1).bytes ?? 0;
              }
              clock.setTimer(1, () => listener.frame(bytes));
            },
            close(code, reason) {
              self.closes.push([code, reason]);
              clock.setTimer(1, () => listener.closed(code, reason));
            },
          });
          const up = (arrive) => {
            arrivalMs = Math.max(arrivalMs, clock.now + self.delayMs);
            clock.setTimer(arrivalMs - clock.now, arrive);
          };
          self.inject = (frame) =>
            server.frame(frame instanceof Uint8Array ? frame : fromHelper.encode(frame));
          return { send: (bytes) => up(() => server.frame(bytes)), close: () => up(() => server.closed()) };
        },
        compute(command) {
          const result = kernel.run(command);
          if (result) core.computed({ ...result, sums: self.forge(result.sums) });
        },
        changed: (view) => {
          self.view = view;
        },
      },
    );
    self.stop = () => core.stop();
    await clock.pass(10);
    return self;
  }

  async function metric(name, labels = {}) {
    const { values } = await services.metrics.getSingleMetric(`sotto_helper_${name}`).get();
    const matches = (value) => Object.entries(labels).every(([key, label]) => value.labels[key] === label);
    return values.filter(matches).reduce((sum, { value }) => sum + value, 0);
  }

  /** A lent table beside a plain one with the same rows and queries. Every answer of the two must be equal. */
  function twinTables({ rows, width, queries, periodMs, name = 'voice' }) {
    const tables = [lending.table(name, 'matrix', width, periodMs), pool.table('matrix', width)];
    const probe = pool.table('matrix', 1);
    probe.addReader(1, () => undefined);
    const answers = [[], []];
    const waitedMs = [];
    let startMs = 0;
    let version = 0;
    const readers = Array.from({ length: queries }, (_, index) =>
      tables.map((table, side) =>
        table.addReader(1, ({ version, common, channels: [{ tag, own }] }) => {
          answers[side][index] =
            `${version} ${tag} ${Buffer.concat([common.subarray(0, 8), own]).toString('base64')}`;
          if (side === 0) waitedMs[index] = clock.now - startMs;
        }),
      ),
    );
    const replace = (index) => {
      const query = { rows, key: randomBytes(24_576), selector: randomBytes(4 * rows) };
      for (const reader of readers[index]) reader.setQuery(0, query, version + 1);
    };
    for (const index of readers.keys()) replace(index);

    /** Runs one period, and returns how long each reader waited. `midway` is called once the jobs are out. */
    async function tick({ height = rows, midway } = {}) {
      const bytes = randomBytes(height * width);
      startMs = clock.now;
      version++;
      const published = Promise.all(tables.map((table) => table.publish(version, bytes)));
      for (let step = 0; step < 12; step++) {
        // The worker serves requests in order, so time stands still while it works: for a check, then for settling.
        for (const _ of [1, 2]) await probe.publish(0, new Uint8Array(1));
        if (step === 0) midway?.();
        await clock.pass(periodMs / 12);
      }
      const [report] = await published;
      expect(report).toMatchObject({ answered: queries, skipped: 0 });
      expect(answers[0]).toEqual(answers[1]);
      expect(answers[0].every((answer) => answer.startsWith(`${version} `))).toBe(true);
      return [...waitedMs];
    }
    const ticks = async (count) => {
      for (let done = 0; done < count; done++) await tick();
    };
    return { tick, ticks, replace, table: tables[0], plain: tables[1] };
  }

  return { services, pool, warnings, clock, lending, account, helper, metric, twinTables };
}

export const ordersOf = ({ orders }, type) => orders.filter((order) => order.type === type);
