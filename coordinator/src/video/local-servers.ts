/** Runs both object servers beside the coordinator, for trying films out. One operator then sees both shares. */
import { type ChildProcess, fork } from 'node:child_process';
import { once } from 'node:events';
import type { FastifyBaseLogger } from 'fastify';
import type { Config } from '../config.ts';
import { OperatorError } from '../errors.ts';
import { CLI_PROGRAM } from '../paths.ts';
import { selfSignedPath } from '../tls.ts';

const RESTART_MS = 2000;

function tlsFlags({ tls, dataDir }: Config): string[] {
  if (tls.kind === 'none') return [];
  const [cert, key] =
    tls.kind === 'files' ? [tls.certPath, tls.keyPath] : Array(2).fill(selfSignedPath(dataDir));
  return ['--tls-cert', cert, '--tls-key', key];
}

export class LocalObjectServer {
  /** The one wished for, until it listens. It takes a free one if that is in use. */
  port: number;
  readonly #flags: readonly string[];
  readonly #log: FastifyBaseLogger;
  #child: ChildProcess | undefined;
  #restart: NodeJS.Timeout | undefined;

  /** `index` is 0 or 1. They take the two ports after the coordinator's. */
  constructor(index: number, library: string, config: Config, log: FastifyBaseLogger) {
    this.port = config.port === 0 ? 0 : (config.port + 1 + index) % 2 ** 16;
    this.#log = log;
    this.#flags = [
      ...['--library', library, '--host', config.host, '--log-level', config.logLevel],
      ...['--threads', '1', '--max-per-address', `${config.maxPerAddress}`],
      ...tlsFlags(config),
    ];
  }

  /** Resolves once it listens. It ends with this process, even one that is killed. */
  async start(): Promise<void> {
    const env = Object.fromEntries(
      Object.entries(process.env).filter(([name]) => !name.startsWith('SOTTO_')),
    );
    const args = ['video', 'serve', '--supervised', '--port', `${this.port}`, ...this.#flags];
    const child = fork(CLI_PROGRAM, args, { execArgv: [], env });
    this.#child = child;
    this.port = await new Promise<number>((resolve, reject) => {
      child.once('message', resolve).on('error', reject);
      child.once('exit', (code, signal) => {
        reject(new OperatorError('a local object server could not start; its own message is above'));
        if (this.#child !== child) return;
        this.#log.warn({ code, signal }, 'a local object server stopped');
        this.#restart = setTimeout(() => this.start().catch(() => undefined), RESTART_MS);
      });
    });
  }

  async stop(): Promise<void> {
    const child = this.#child;
    this.#child = undefined;
    clearTimeout(this.#restart);
    if (child?.kill()) await once(child, 'exit');
  }
}
