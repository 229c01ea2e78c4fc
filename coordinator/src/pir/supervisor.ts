/** Keeps one worker running: restarts it at once when it ends, and backs off only if it keeps ending. */

import { Tray } from './tray.ts';
import { WorkerProcess, WorkerRefusal } from './worker-process.ts';
import { type Resources, requests } from './worker-protocol.ts';

/** A worker that lived this long was not in a crash loop. */
const STABLE_MS = 2000;
/** How many short lives in a row are restarted without delay. */
const FREE_RESTARTS = 3;
const FIRST_DELAY_MS = 100;
const LONGEST_DELAY_MS = 5000;
/** Loading the program can be slow on a cold disk or a busy machine. */
const START_PATIENCE_MS = 8000;

export interface Log {
  warn(obj: object, msg: string): void;
}

export interface SupervisorEvents {
  /** The worker has answered its greeting, and is `process` now. It holds no tables. */
  onReady(): void;
  /** `started` is false if the worker ended without ever answering. */
  onEnded(cause: string, started: boolean): void;
}

export class Supervisor {
  #current: WorkerProcess | undefined;
  #ready = false;
  #shortLives = 0;
  #restart: NodeJS.Timeout | undefined;
  #closed = false;

  constructor(
    private readonly executable: string,
    private readonly resources: Resources,
    private readonly events: SupervisorEvents,
  ) {
    this.#start();
  }

  /** The worker, while it is running and has answered. */
  get process(): WorkerProcess | undefined {
    return this.#ready ? this.#current : undefined;
  }

  get pid(): number | undefined {
    return this.#current?.pid;
  }

  async close(): Promise<void> {
    this.#closed = true;
    this.#ready = false;
    clearTimeout(this.#restart);
    this.#current?.kill('the pool was closed');
    await this.#current?.ended;
  }

  #start(): void {
    const startedAt = performance.now();
    const tray = Tray.open();
    let worker: WorkerProcess;
    try {
      worker = new WorkerProcess(this.executable, tray);
    } catch (error) {
      tray?.close();
      // `spawn` throws for some causes, such as a lack of memory, and emits an event for others.
      queueMicrotask(() => this.#onEnded((error as Error).message, 0));
      return;
    }
    this.#current = worker;
    void worker.ended.then((cause) => this.#onEnded(cause, performance.now() - startedAt));
    worker.call(requests.hello(this.resources), { extraPatienceMs: START_PATIENCE_MS }).then(
      () => {
        if (this.#closed) return;
        this.#ready = true;
        this.events.onReady();
      },
      (error: Error) => {
        if (error instanceof WorkerRefusal) worker.kill(error.message);
      },
    );
  }

  #onEnded(cause: string, livedMs: number): void {
    const started = this.#ready;
    this.#current = undefined;
    this.#ready = false;
    if (this.#closed) return;
    this.#shortLives = started && livedMs >= STABLE_MS ? 0 : this.#shortLives + 1;
    const excess = this.#shortLives - FREE_RESTARTS;
    if (excess <= 0) this.#start();
    else {
      const delayMs = Math.min(FIRST_DELAY_MS * 2 ** (excess - 1), LONGEST_DELAY_MS);
      this.#restart = setTimeout(() => this.#start(), delayMs);
    }
    this.events.onEnded(cause, started);
  }
}
