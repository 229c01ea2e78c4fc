/** The mail benchmark's server, which is `sotto serve` with one account, and a client whose bytes are counted. */
import { randomBytes } from 'node:crypto';
import { mkdirSync, renameSync, writeFileSync } from 'node:fs';
import type { Socket } from 'node:net';
import { dirname } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { memoryStorage } from '@sotto/coordinator/mail/filter/local';
import { modelPath } from '@sotto/coordinator/mail/filter/model-files';
import { Accounts } from '@sotto/coordinator/storage/accounts';
import { openDatabase } from '@sotto/coordinator/storage/database';
import { loadServerKey } from '@sotto/coordinator/storage/server-key';
import { SigningKey } from '@sotto/shared/keys';
import { FILTER_PATH, type FilterLine } from '@sotto/shared/mail/filter/api';
import { FilterClient } from '@sotto/shared/mail/filter/client';
import type { MailCrypto } from '@sotto/shared/mail/filter/crypto';
import { socketLine } from '@sotto/shared/mail/filter/line';
import type { Model } from '@sotto/shared/mail/filter/model';
import { encodeModel } from '@sotto/shared/mail/filter/model-file';
import { issueTicket } from '@sotto/shared/wire/ticket';
import { WebSocket } from 'ws';
import { Server } from '../support/server.ts';
import { cpuSeconds } from './cpu.ts';

const FLAGS = ['--no-echo', '--mail-filter-per-day', '100000', '--allowed-origins', 'http://localhost'];
const IDLE = { samples: 4, ms: 750 } as const;

export class MailRig {
  readonly server = new Server();
  readonly entries = new Map<string, Uint8Array>();
  readonly client: FilterClient;
  /** The client's present line. */
  line: FilterLine | undefined;
  readonly #secret = randomBytes(32);
  readonly #serverKey: Uint8Array;
  readonly #streams: Socket[] = [];

  constructor(crypto: MailCrypto) {
    const database = openDatabase(this.server.dataDir);
    new Accounts(database).add(new SigningKey(this.#secret).publicKey, Date.now());
    this.#serverKey = loadServerKey(database).publicKey;
    database.close();
    const connect = async (): Promise<FilterLine> => {
      const socket = new WebSocket(this.url).on('upgrade', (response) => this.#streams.push(response.socket));
      this.line = await socketLine(socket);
      return this.line;
    };
    const storage = memoryStorage(this.entries);
    this.client = new FilterClient({ crypto, connect, storage, ticket: () => this.ticket() });
  }

  get url(): string {
    return new URL(FILTER_PATH, this.server.url.replace('http', 'ws')).href;
  }

  ticket(): string {
    return issueTicket(this.#secret, this.#serverKey, 'mail', Date.now());
  }

  start(): Promise<void> {
    return this.server.resume(FLAGS);
  }

  install(model: Model): void {
    const path = modelPath(this.server.dataDir, model.kind);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(`${path}.new`, encodeModel(model));
    renameSync(`${path}.new`, path);
  }

  /** Up plus down on the TCP stream, and so with the WebSocket's framing. */
  async bytesOf(work: () => Promise<unknown>): Promise<number> {
    const read = (): number =>
      this.#streams.reduce((sum, stream) => sum + stream.bytesRead + stream.bytesWritten, 0);
    const before = read();
    await work();
    return read() - before;
  }

  /** What the client keeps of one kind of model. */
  storedBytes(kind: Model['kind']): number {
    return [...this.entries].reduce(
      (sum, [name, { length }]) => sum + (name.startsWith(`${kind}/`) ? length : 0),
      0,
    );
  }

  /** The processor time of the coordinator and of its workers, less the least that each was seen to use when idle. */
  async cpuMsOf(work: () => Promise<unknown>): Promise<{ coordinator: number; workers: number }> {
    const { pid, workerPids } = this.server;
    const read = (): [number, number, number] => [
      performance.now(),
      1000 * cpuSeconds(pid),
      1000 * workerPids.reduce((sum, worker) => sum + cpuSeconds(worker), 0),
    ];
    let start = read();
    const idleShare = [0, 1, 1] as [number, number, number];
    for (let sample = 0; sample < IDLE.samples; sample++) {
      await sleep(IDLE.ms);
      const now = read();
      for (const at of [1, 2] as const)
        idleShare[at] = Math.min(idleShare[at], (now[at] - start[at]) / (now[0] - start[0]));
      start = now;
    }
    await work();
    const end = read();
    const net = (at: 1 | 2): number => end[at] - start[at] - idleShare[at] * (end[0] - start[0]);
    return { coordinator: net(1), workers: net(2) };
  }

  stop(): Promise<void> {
    this.client.close();
    return this.server.stop();
  }
}
