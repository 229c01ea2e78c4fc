/** A coordinator and its clients in one process, on virtual time. Only the clock and the network are made up. */
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Switchboard } from '@sotto/coordinator/calls/switchboard';
import { Hub } from '@sotto/coordinator/connections/hub';
import { WORKER_PROGRAM } from '@sotto/coordinator/paths';
import { WorkerPool } from '@sotto/coordinator/pir/pool';
import { Accounts } from '@sotto/coordinator/storage/accounts';
import { type Database, openDatabase } from '@sotto/coordinator/storage/database';
import { loadServerKey } from '@sotto/coordinator/storage/server-key';
import type { Pir } from '@sotto/shared/pir';
import { PROFILES, type Profile } from '@sotto/shared/plan';
import { loadPir } from '@sotto/wasm';
import { Person, type PersonOptions } from './person.ts';
import { seededRandom, VirtualTime } from './virtual-time.ts';

export interface WorldOptions {
  readonly seed?: number;
  readonly profile?: Profile;
  readonly minRows?: number;
  readonly maxRows?: number;
  readonly startMs?: number;
}

const NOON = Date.UTC(2027, 0, 15, 12);

export class World {
  readonly time: VirtualTime;
  readonly random: () => number;
  readonly profile: Profile;
  readonly pir: Pir;
  readonly #options: WorldOptions;
  readonly #pool = new WorkerPool({ size: 1, executable: WORKER_PROGRAM });
  readonly #dataDir = mkdtempSync(join(tmpdir(), 'sotto-'));
  readonly #database: Database = openDatabase(this.#dataDir);
  #server: { readonly hub: Hub; stop(): void } | undefined;

  private constructor(options: WorldOptions, pir: Pir) {
    this.#options = options;
    this.time = new VirtualTime(options.startMs ?? NOON);
    this.random = seededRandom(options.seed ?? 1);
    this.profile = options.profile ?? PROFILES.talk;
    this.pir = pir;
  }

  static async create(options: WorldOptions = {}): Promise<World> {
    const world = new World(options, await loadPir());
    await world.#pool.whenReady();
    world.startServer();
    return world;
  }

  /** Absent while the server is down. */
  get hub(): Hub | undefined {
    return this.#server?.hub;
  }

  startServer(): void {
    const { profile, time } = this;
    const { minRows = 8, maxRows = 256 } = this.#options;
    const now = (): number => time.nowMs;
    const table = this.#pool.table(profile.scheme, profile.mailboxBytes);
    const hub = new Hub({
      serverKey: loadServerKey(this.#database),
      accounts: new Accounts(this.#database),
      service: new Switchboard({ profile, minRows, maxRows, table, now }),
      now,
      crashed(error) {
        throw error;
      },
    });
    const { tickMs } = profile;
    const stopClock = time.every(
      tickMs,
      () => hub.tick(Math.round(now() / tickMs)),
      tickMs - (now() % tickMs),
    );
    const stop = (): void => {
      stopClock();
      hub.shutDown();
      table.close();
    };
    this.#server = { hub, stop };
  }

  stopServer(): void {
    this.#server?.stop();
    this.#server = undefined;
  }

  /** A new user, who starts to connect. */
  arrive(name: string, options: PersonOptions = {}): Person {
    return new Person(this, name, options);
  }

  /** A new user, who is online once this resolves. */
  async person(name: string, options: PersonOptions = {}): Promise<Person> {
    const person = this.arrive(name, options);
    await this.time.until(`connection for ${name}`, () => person.online && person.engine.view.bound);
    return person;
  }

  async close(): Promise<void> {
    this.stopServer();
    await this.#pool.close();
    this.#database.close();
    rmSync(this.#dataDir, { recursive: true, force: true });
  }
}
