/** Starts the echo contact's process, restarts it, and passes invites to it. */
import { type ChildProcess, fork } from 'node:child_process';
import { once } from 'node:events';
import type { FastifyBaseLogger } from 'fastify';
import { ECHO_PROGRAM } from '../paths.ts';
import type { EchoRequest, EchoResponse, EchoSettings } from './messages.ts';

const RESTART_MS = 5000;
const MAX_PENDING = 32;

export class EchoSupervisor {
  readonly #log: FastifyBaseLogger;
  readonly #pending = new Map<number, (response: EchoResponse | undefined) => void>();
  #child: ChildProcess | undefined;
  #restart: NodeJS.Timeout | undefined;
  #nextId = 0;

  constructor(log: FastifyBaseLogger) {
    this.#log = log;
  }

  start(settings: EchoSettings): void {
    const child = fork(ECHO_PROGRAM, [JSON.stringify(settings)], { execArgv: [] });
    this.#child = child;
    child.on('message', (response: EchoResponse) => this.#settle(response.id, response));
    child.on('error', (error) => this.#log.warn({ err: error }, 'the echo contact could not be reached'));
    child.on('exit', (code, signal) => {
      for (const id of this.#pending.keys()) this.#settle(id, undefined);
      if (this.#child !== child) return;
      this.#child = undefined;
      this.#log.warn({ code, signal }, 'the echo contact stopped, and will be restarted');
      this.#restart = setTimeout(() => this.start(settings), RESTART_MS);
    });
  }

  /** Resolves to nothing if the echo is down or too busy. */
  accept(invite: string): Promise<EchoResponse | undefined> {
    const child = this.#child;
    if (!child?.connected || this.#pending.size >= MAX_PENDING) return Promise.resolve(undefined);
    const request: EchoRequest = { id: this.#nextId++, invite };
    child.send(request);
    return new Promise((resolve) => this.#pending.set(request.id, resolve));
  }

  async stop(): Promise<void> {
    const child = this.#child;
    this.#child = undefined;
    clearTimeout(this.#restart);
    if (child?.kill()) await once(child, 'exit');
  }

  #settle(id: number, response: EchoResponse | undefined): void {
    this.#pending.get(id)?.(response);
    this.#pending.delete(id);
  }
}
