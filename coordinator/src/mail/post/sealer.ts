/** Hands parsing and OpenPGP to a thread of their own, which is started when needed and ended when idle or stuck. */
import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import { SEALER_PROGRAM } from '../../paths.ts';
import { joinInTurns } from '../turns.ts';
import { TaskQueue } from './queue.ts';
import { PostRefusal } from './refusal.ts';
import type { JobReply, JobRequest, Jobs } from './sealer-thread.ts';

export const MAX_SEALER_JOBS = 256;
export const SEALER_JOB_MS = 60_000;
const IDLE_MS = 300_000;
const HEAP_MIB = 1024;

export class Sealer {
  readonly #queue = new TaskQueue('the thread that encrypts mail', MAX_SEALER_JOBS);
  readonly #jobMs: number;
  #thread: { readonly worker: Worker; readonly ended: AbortController } | undefined;
  #idle: NodeJS.Timeout | undefined;
  #closed = false;

  constructor(jobMs = SEALER_JOB_MS) {
    this.#jobMs = jobMs;
  }

  /** Rejects with a `PostRefusal` if the input is at fault, and otherwise if the thread is busy, stuck or dead. */
  run<Job extends keyof Jobs>(job: Job, ...args: Parameters<Jobs[Job]>): ReturnType<Jobs[Job]> {
    return this.#queue.run(async () => {
      // Posting a mail would copy it all in one turn.
      const mail = args[0] instanceof Uint8Array ? await joinInTurns([args[0]]) : undefined;
      const reply = await this.#ask({ job, args: [mail ?? args[0], ...args.slice(1)] }, mail?.buffer);
      if ('problem' in reply) throw new PostRefusal(reply.problem, reply.message);
      return reply.result;
    }) as ReturnType<Jobs[Job]>;
  }

  close(): void {
    this.#closed = true;
    this.#end();
  }

  async #ask(request: JobRequest, handedOver?: ArrayBuffer): Promise<JobReply> {
    if (this.#closed) throw new Error('the server is stopping');
    clearTimeout(this.#idle);
    this.#thread ??= this.#start();
    const { worker, ended } = this.#thread;
    const deadline = setTimeout(() => this.#end(), this.#jobMs);
    try {
      worker.postMessage(request, handedOver ? [handedOver] : []);
      const [reply] = await once(worker, 'message', { signal: ended.signal });
      return reply as JobReply;
    } catch (error) {
      const { code } = ((error as Error).cause ?? error) as NodeJS.ErrnoException;
      const cause = typeof code === 'string' ? code : 'it took too long, or the server is stopping';
      throw new Error(`the thread that encrypts mail was ended: ${cause}`);
    } finally {
      clearTimeout(deadline);
      this.#idle = setTimeout(() => this.#end(), IDLE_MS).unref();
    }
  }

  #start(): { worker: Worker; ended: AbortController } {
    const worker = new Worker(SEALER_PROGRAM, {
      execArgv: [],
      resourceLimits: { maxOldGenerationSizeMb: HEAP_MIB },
    });
    worker.on('error', (error) => {
      if (this.#thread?.worker === worker) this.#end(error);
    });
    return { worker, ended: new AbortController() };
  }

  #end(reason?: unknown): void {
    this.#thread?.ended.abort(reason);
    void this.#thread?.worker.terminate();
    this.#thread = undefined;
  }
}
