/** The server's capacity at work: it measures the machine, hands out places, follows the ticks, and exports metrics. */
import type { Server } from 'node:http';
import { availableParallelism } from 'node:os';
import { performance } from 'node:perf_hooks';
import type { PirScheme } from '@sotto/shared/pir';
import { Counter, Histogram, type Registry } from 'prom-client';
import type { Config } from '../config.ts';
import { usableMemoryBytes } from '../memory.ts';
import { addGauge } from '../operations/metrics.ts';
import type { PublishReport } from '../pir/private-table.ts';
import type { Log } from '../pir/supervisor.ts';
import { ChannelQuota } from './channel-quota.ts';
import { Governor } from './governor.ts';
import { measureSpeed } from './measure.ts';
import { loadOf, type Machine, REFERENCE_SPEED, type Speed } from './model.ts';
import { type Place, Places } from './places.ts';
import { Ramp } from './ramp.ts';
import { boundSockets } from './strangers.ts';

export interface Admission {
  /** See `Places.take`. */
  take(account: string, claimPriority?: () => boolean): Place | undefined;
  readonly channels: Pick<ChannelQuota, 'take'>;
  /** Gets the cost of each voice tick that had anyone to answer. */
  measured(cost: PublishReport): void;
  /** A voice tick's last answer has left, so long after the tick closed. */
  finished(afterMs: number, queryRows: number): void;
}

export interface AdmissionOptions {
  readonly config: Config;
  readonly metrics: Registry;
  readonly log: Log & { info(fields: object, message: string): void };
  readonly server: Server;
}

const TICK_SECONDS = [0.005, 0.01, 0.02, 0.04, 0.08, 0.12, 0.16, 0.24, 0.36, 0.48, 1, 2.4];
/** A tick with more arrivals than this is busy with handshakes, which says nothing of what the crowd will cost. */
const RUSH_PER_SECOND = 200;
/** A process measures itself once. */
const SPEEDS = new Map<PirScheme, Promise<Speed>>();

export async function startAdmission({ config, metrics, log, server }: AdmissionOptions): Promise<Admission> {
  const { scheme, tickMs } = config.profile;
  const measuring = SPEEDS.get(scheme) ?? measureSpeed(scheme);
  SPEEDS.set(scheme, measuring);
  const speed = await measuring.catch((error: unknown) => {
    log.warn({ err: error }, "Can't measure this machine's speed, so the capacity starts from a guess");
    return REFERENCE_SPEED;
  });
  const machine = machineOf(config);
  const threads = Math.min(machine.cores, config.workers * config.threads);
  const governor = new Governor({ ...config, machine, speed });
  log.info({ users: governor.limit, byMemory: governor.byMemory, speed }, 'capacity');
  const ramp = new Ramp(config.profile);
  const limit = (): number =>
    Math.min(governor.limit, Math.max(governor.floor, ramp.limit(governor.unbounded)));
  const places = new Places(limit);
  const channels = new ChannelQuota(() => governor.channelLimit);
  boundSockets(server, governor.byMemory);

  const registers = [metrics];
  let busyShare = 0;
  addGauge(metrics, 'sotto_users_online', 'Accounts with a connection.', () => places.taken);
  addGauge(
    metrics,
    'sotto_users_waiting',
    'Accounts with priority that wait for a place.',
    () => places.waiting,
  );
  addGauge(metrics, 'sotto_capacity_users', 'How many accounts may be online now.', limit);
  addGauge(metrics, 'sotto_data_channels', 'Clients whose voice may go by UDP.', () => channels.taken);
  addGauge(
    metrics,
    'sotto_capacity_data_channels',
    'How many there is time for now.',
    () => governor.channelLimit,
  );
  addGauge(
    metrics,
    'sotto_capacity_memory_users',
    'How many the memory and --max-users allow.',
    () => governor.byMemory,
  );
  addGauge(
    metrics,
    'sotto_tick_busy_ratio',
    'How busy the cores or the event loop were in the last tick.',
    () => busyShare,
  );
  const ticks = new Histogram({
    name: 'sotto_tick_seconds',
    help: "From a voice tick's close to its last answer.",
    buckets: TICK_SECONDS,
    registers,
  });
  const counter = (name: string, help: string, label: string): Counter =>
    new Counter({ name, help, labelNames: [label], registers });
  const work = counter('sotto_tick_worker_seconds_total', "The workers' time on voice ticks.", 'step');
  const answers = counter('sotto_tick_answers_total', 'Voice answers that were due.', 'outcome');
  const refusals = new Counter({
    name: 'sotto_capacity_refusals_total',
    help: 'Connections refused because every place was taken.',
    registers,
  });

  let loop = performance.eventLoopUtilization();
  let workerShare = 0;
  /** Those who wait for a row, or only send messages, hold a place but put no load on a tick. */
  let served = 0;
  let takenBefore = 0;
  return {
    take(account, claimPriority) {
      const place = places.take(account, claimPriority);
      if (!place) refusals.inc();
      return place;
    },
    channels,
    measured({ prepareMs, productMs, answered, skipped }) {
      work.inc({ step: 'prepare' }, prepareMs / 1000);
      work.inc({ step: 'product' }, productMs / 1000);
      answers.inc({ outcome: 'answered' }, answered);
      answers.inc({ outcome: 'skipped' }, skipped);
      served = answered + skipped;
      workerShare = (prepareMs + productMs) / tickMs;
    },
    finished(afterMs, queryRows) {
      const before = loop;
      loop = performance.eventLoopUtilization();
      // A tick that ends in time may only have been waiting, for helpers or for a cluster's rows.
      const overrun = afterMs > tickMs ? 1 : 0;
      const loopCores = performance.eventLoopUtilization(loop, before).utilization || 0;
      busyShare = Math.max(overrun, loadOf({ workerCores: workerShare * threads, loopCores }, machine.cores));
      ticks.observe(Math.max(0, afterMs) / 1000);
      const isRush = places.taken - takenBefore > (RUSH_PER_SECOND * tickMs) / 1000;
      ramp.observe(places.taken, afterMs);
      governor.follow(queryRows);
      governor.observe(served, channels.taken, isRush ? undefined : busyShare);
      [workerShare, served, takenBefore] = [0, 0, places.taken];
      channels.enforce();
      places.advance();
    },
  };
}

function machineOf({ workers, threads, workerMemoryMib }: Config): Machine {
  const memoryBytes = usableMemoryBytes();
  return {
    // The event loop can have a core beside the workers' threads.
    cores: Math.min(availableParallelism(), workers * threads + 1),
    memoryBytes,
    workerBytes: workerMemoryMib === undefined ? memoryBytes / 2 : workers * workerMemoryMib * 2 ** 20,
  };
}
