/** The servers under test: the built command, on loopback, with every feature on and nowhere to send mail to. */
import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { createInterface } from 'node:readline';
import { json } from 'node:stream/consumers';
import { openDirectory } from '@sotto/coordinator/discovery/index';
import { modelPath } from '@sotto/coordinator/mail/filter/model-files';
import { openDatabase } from '@sotto/coordinator/storage/database';
import { makeCurrent, writeGeneration } from '@sotto/coordinator/video/library/generation';
import type { PrfSuite } from '@sotto/shared/discovery/prf';
import { encodeModel } from '@sotto/shared/mail/filter/model-file';
import type { PirScheme } from '@sotto/shared/pir';
import { CLI } from '../../support/server.ts';
import { MODELS } from '../models.ts';
import { phoneNumbers } from '../parties.ts';
import { inTime } from '../trial.ts';

export const HOST = '127.0.0.1';
export const DOMAIN = 'example.org';
export const FILMS = { titles: 3, columns: 6 } as const;

export interface Variant {
  readonly scheme: PirScheme;
  readonly suite: PrfSuite;
  /** Only a large directory can be read privately. */
  readonly listed: number;
}

/** A seed picks one in turn. */
export const VARIANTS: readonly Variant[] = [
  { scheme: 'matrix', suite: 'voprf', listed: 16 },
  { scheme: 'fastpir', suite: 'naor-reingold', listed: 16 },
  { scheme: 'matrix', suite: 'lowmc', listed: 2 ** 18 },
];

/** A server's warnings are findings too, except those that a client may rightly cause. */
const EXPECTED = /another origin|not in --trusted-proxies/;

class Program {
  readonly faults: string[] = [];
  readonly #child: ChildProcessWithoutNullStreams;
  readonly #ended: Promise<unknown>;
  #banner = '';
  #stopping = false;

  constructor(args: readonly string[]) {
    // No setting may come from the environment: one could name a real relay or cluster.
    this.#child = spawn(process.execPath, [CLI, ...args, '--host', HOST, '--port', '0', '--threads', '1'], {
      env: {},
    });
    process.once('exit', () => this.#child.kill());
    this.#child.stdout.on('data', (text) => {
      this.#banner += text;
    });
    createInterface(this.#child.stderr).on('line', (line) => EXPECTED.test(line) || this.faults.push(line));
    this.#ended = once(this.#child, 'close').then(([code, signal]) => {
      if (code !== 0 || !this.#stopping) this.faults.push(`sotto ${args[0]} ended with ${code ?? signal}`);
    });
  }

  /** The port that its banner gives. */
  async port(pattern: RegExp): Promise<number> {
    while (!pattern.test(this.#banner)) {
      await inTime('starting', Promise.race([once(this.#child.stdout, 'data'), this.#ended]));
      if (this.#child.exitCode !== null) throw new Error(this.faults.join('\n'));
    }
    return Number(pattern.exec(this.#banner)?.[1]);
  }

  async stop(): Promise<void> {
    this.#stopping = true;
    this.#child.kill();
    await inTime('stopping', this.#ended).finally(() => this.#child.kill('SIGKILL'));
  }
}

export interface Stage extends Variant {
  readonly ports: Readonly<Record<'web' | 'objects' | 'smtp' | 'metrics', number>>;
  readonly generation: string;
  /** The last verification code that was sent to each number. */
  readonly codes: ReadonlyMap<string, string>;
  /** Takes what the servers have logged since the last call. */
  faults(): string[];
}

async function publishFilms(library: string): Promise<string> {
  const titles = Array.from({ length: FILMS.titles }, (_, index) => ({
    id: `0000000${index}`,
    name: `Title ${index}`,
    description: '',
    poster: new Uint8Array(),
    subtitles: [],
    key: new Uint8Array(16),
    parts: [{ durationMs: 1000, pieces: () => [{ start: 0, bytes: Uint8Array.of(index) }] }],
  }));
  const qualities = [{ name: 'low', chunkBytes: 4096 }];
  const source = { sequence: 1, publishedAtMs: 0, columns: FILMS.columns, qualities, titles };
  const generation = await writeGeneration(library, source);
  await makeCurrent(library, generation);
  return generation;
}

async function fillData(data: string, { suite, listed }: Variant): Promise<void> {
  const database = openDatabase(data);
  const directory = openDirectory(database, suite);
  await directory.import(phoneNumbers(listed).map((identifier) => ({ identifier })));
  await directory.close();
  database.close();
  for (const model of Object.values(MODELS)) {
    mkdirSync(dirname(modelPath(data, model.kind)), { recursive: true });
    writeFileSync(modelPath(data, model.kind), encodeModel(model));
  }
}

/** Gives what the servers logged and `play` did not take. They have stopped by then. */
export async function onStage(variant: Variant, play: (stage: Stage) => Promise<void>): Promise<string[]> {
  const dir = mkdtempSync(join(tmpdir(), 'sotto-fuzz-'));
  const [data, library] = [join(dir, 'data'), join(dir, 'films')];
  const codes = new Map<string, string>();
  const webhook = createServer(async (request, response) => {
    const { to, code } = (await json(request)) as { to: string; code: string };
    codes.set(to, code);
    response.writeHead(204).end();
  });
  const programs: Program[] = [];
  const faults = (): string[] => programs.flatMap((program) => program.faults.splice(0));
  try {
    await once(webhook.listen(0, HOST), 'listening');
    const generation = await publishFilms(library);
    await fillData(data, variant);
    const settings = {
      data,
      library,
      pir: variant.scheme,
      'discovery-suite': variant.suite,
      'sms-webhook': `http://${HOST}:${(webhook.address() as AddressInfo).port}`,
      'verify-codes-per-day': 100_000,
      'mail-domain': DOMAIN,
      'mail-port': 0,
      'metrics-port': 0,
      'message-round-ms': 480,
      'min-users': 64,
    };
    const flags = Object.entries(settings).flatMap(([name, value]) => [`--${name}`, `${value}`]);
    const [coordinator, objects] = [
      new Program(['serve', ...flags]),
      new Program(['video', 'serve', '--library', library]),
    ];
    programs.push(coordinator, objects);
    const ports = {
      web: await coordinator.port(/ready at \S+:(\d+)/),
      smtp: await coordinator.port(/received on port (\d+)/),
      metrics: await coordinator.port(/metrics on port (\d+)/),
      objects: await objects.port(/ready at \S+:(\d+)/),
    };
    await play({ ...variant, ports, generation, codes, faults });
  } finally {
    webhook.close().closeAllConnections();
    await Promise.all(programs.map((program) => program.stop()));
    rmSync(dir, { recursive: true, force: true, maxRetries: 5 });
  }
  return faults();
}
