/** A coordinator and its clients in one process, on virtual time. Only the clock and the network are made up. */
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Switchboard } from '@sotto/coordinator/calls/switchboard';
import { Hub } from '@sotto/coordinator/connections/hub';
import type { Service } from '@sotto/coordinator/connections/service';
import { listingsOf, openDirectory } from '@sotto/coordinator/discovery/index';
import { PostOffice } from '@sotto/coordinator/messages/post-office';
import { WORKER_PROGRAM } from '@sotto/coordinator/paths';
import { WorkerPool } from '@sotto/coordinator/pir/pool';
import type { PrivateTable } from '@sotto/coordinator/pir/private-table';
import { Accounts } from '@sotto/coordinator/storage/accounts';
import { type Database, openDatabase } from '@sotto/coordinator/storage/database';
import { localJournal } from '@sotto/coordinator/storage/journal';
import { loadServerKey } from '@sotto/coordinator/storage/server-key';
import { TUPLE_BYTES } from '@sotto/shared/messages/plan';
import type { Pir } from '@sotto/shared/pir';
import { PROFILES, type Profile } from '@sotto/shared/plan';
import { clientFrames, serverFrames } from '@sotto/shared/wire/codec';
import type { ClientFrame, ServerFrame } from '@sotto/shared/wire/frames';
import { loadPir } from '@sotto/wasm';
import type { Socket } from './link.ts';
import { Person, type PersonOptions } from './person.ts';
import { type PostDown, type PostUp, postDown, postUp } from './post-frames.ts';
import { seededRandom, VirtualTime } from './virtual-time.ts';

export interface WorldOptions {
  readonly seed?: number;
  readonly profile?: Profile;
  readonly minRows?: number;
  readonly maxRows?: number;
  readonly startMs?: number;
  /** With these the server and its people have messages too. */
  readonly messages?: { readonly roundMs: number; readonly batchFromRows?: number };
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
  readonly database: Database = openDatabase(this.#dataDir);
  readonly directory = openDirectory(this.database);
  /** What the server's database has refused. */
  readonly storageFailures: unknown[] = [];
  readonly #reads = new Set<Promise<unknown>>();
  #server: { readonly calls: Hub; readonly messages: Hub | undefined; stop(): void } | undefined;

  private constructor(options: WorldOptions, pir: Pir) {
    this.#options = options;
    this.time = new VirtualTime(options.startMs ?? NOON);
    this.random = seededRandom(options.seed ?? 1);
    this.profile = options.profile ?? PROFILES.talk;
    this.pir = pir;
    if (options.messages) this.time.settle = () => this.#settle();
  }

  static async create(options: WorldOptions = {}): Promise<World> {
    const world = new World(options, await loadPir());
    await world.#pool.whenReady();
    world.startServer();
    return world;
  }

  get callSocket(): Socket<ClientFrame, ServerFrame> {
    return { time: this.time, clientFrames, serverFrames, hub: () => this.#server?.calls };
  }

  /** Absent in a world without messages. */
  get messageSocket(): Socket<PostUp, PostDown> | undefined {
    const codecs = { clientFrames: postUp, serverFrames: postDown };
    return this.#options.messages && { time: this.time, ...codecs, hub: () => this.#server?.messages };
  }

  startServer(): void {
    const { profile, time } = this;
    const { minRows = 8, maxRows = 256 } = this.#options;
    const now = (): number => time.nowMs;
    const { database } = this;
    const accounts = new Accounts(database);
    const table = this.#pool.table(profile.scheme, profile.mailboxBytes);
    const stops = [(): void => table.close()];
    const serve = (service: Service): Hub => {
      const { tickMs } = service;
      const hub = new Hub({
        serverKey: loadServerKey(database),
        accounts,
        service,
        now,
        crashed(error) {
          throw error;
        },
      });
      const stopClock = time.every(
        tickMs,
        () => hub.tick(Math.round(now() / tickMs)),
        tickMs - (now() % tickMs),
      );
      stops.unshift(stopClock, () => hub.shutDown());
      return hub;
    };

    const { messages } = this.#options;
    const office =
      messages &&
      new PostOffice({
        plan: { scheme: profile.scheme, roundMs: messages.roundMs },
        batchFromRows: messages.batchFromRows,
        database,
        journal: localJournal,
        listings: listingsOf(this.directory),
        liveTable: this.#pool.table(profile.scheme, TUPLE_BYTES),
        tables: (scheme, width) => this.#watched(this.#pool.table(scheme, width)),
        now,
        removeAccount: (key) => accounts.remove(key),
        failed: (error) => this.storageFailures.push(error),
      });
    if (office) stops.push(() => office.shutDown());
    this.#server = {
      calls: serve(new Switchboard({ profile, minRows, maxRows, table, now })),
      messages: office && serve(office),
      stop() {
        for (const stop of stops) stop();
      },
    };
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
    await Promise.all([this.#pool.close(), this.directory.close()]);
    this.database.close();
    rmSync(this.#dataDir, { recursive: true, force: true });
  }

  #watched(table: PrivateTable): PrivateTable {
    const readOnce = table.readOnce.bind(table);
    table.readOnce = (query) => {
      const answer = readOnce(query);
      const done: Promise<unknown> = answer.catch(() => undefined).then(() => this.#reads.delete(done));
      this.#reads.add(done);
      return answer;
    };
    return table;
  }

  /** Saves and one-shot reads take no virtual time, so that a run replays. */
  async #settle(): Promise<void> {
    for (;;) {
      await new Promise((resolve) => process.nextTick(resolve));
      if (this.#reads.size === 0) return;
      await Promise.all(this.#reads);
    }
  }
}
