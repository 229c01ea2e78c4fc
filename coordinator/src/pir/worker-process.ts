/** One run of the worker program: matches replies to requests, and kills the process if it hangs. */

import { type ChildProcessByStdio, spawn } from 'node:child_process';
import type { Readable, Writable } from 'node:stream';
import type { Tray } from './tray.ts';
import { type Reply, ReplyParser, ReplyType, type Request } from './worker-protocol.ts';

/** How long a worker may be silent over even the smallest request. */
const BASE_PATIENCE_MS = 1500;
/** The slowest that a live worker is expected to take in a request. */
const SLOWEST_BYTES_PER_MS = 20_000;
const STDERR_TAIL_CHARS = 2000;

/** The worker is alive, but would not do what was asked. */
export class WorkerRefusal extends Error {
  override readonly name: string = 'WorkerRefusal';
}

/** The request would have passed the worker's memory limit. The worker still has all else that it was given. */
export class WorkerFull extends WorkerRefusal {
  override readonly name: string = 'WorkerFull';
}

/** The process ended before it replied. */
export class WorkerLost extends Error {
  override readonly name = 'WorkerLost';
}

export interface CallOptions {
  /** How much longer than usual this request may keep the worker silent. */
  readonly extraPatienceMs?: number;
  /** It may be held back for the rest of this turn of the event loop, to share a write with others. */
  readonly mayWait?: boolean;
  /** If this throws, the worker counts as broken and is killed. */
  readonly onPart?: (body: Buffer) => void;
  /** Unlike the rejection, this comes before any reply to a later request. */
  readonly onFull?: (error: WorkerFull) => void;
}

interface Call {
  readonly bytes: number;
  readonly patienceMs: number;
  readonly onPart: CallOptions['onPart'];
  readonly onFull: CallOptions['onFull'];
  /** It is the last of a run in the tray. */
  endsRun: boolean;
  resolve(body: Buffer): void;
  reject(error: Error): void;
}

export class WorkerProcess {
  /** Resolves, with the cause, once the process is gone. */
  readonly ended: Promise<string>;
  readonly #child: ChildProcessByStdio<Writable, Readable, Readable>;
  readonly #parser = new ReplyParser();
  /** Sent and not yet finished. The worker replies in order. */
  readonly #calls: Call[] = [];
  /** The pieces of the latest calls, which have yet to be written. */
  #unsent: Uint8Array[] = [];
  #unsentBytes = 0;
  #backlogBytes = 0;
  #watchdog: NodeJS.Timeout | undefined;
  #stderr = '';
  /** Why the process is being killed, or has ended. */
  #cause: string | undefined;

  /** It takes over `tray`. */
  constructor(
    executable: string,
    private readonly tray?: Tray,
  ) {
    const child = spawn(executable, [], {
      stdio: ['pipe', 'pipe', 'pipe', tray?.descriptor ?? 'ignore'],
    }) as ChildProcessByStdio<Writable, Readable, Readable>;
    this.#child = child;
    child.on('error', (error) => this.kill(error.message));
    this.ended = new Promise((resolve) => {
      child.once('close', (code, signal) => resolve(this.#onClose(code, signal)));
    });
    // A broken pipe means that the process is ending, and `close` will say why.
    child.stdin.on('error', () => {});
    child.stdout.on('error', (error) => this.kill(error.message));
    child.stdout.on('data', (chunk: Buffer) => this.#onData(chunk));
    child.stderr.setEncoding('utf8').on('data', (text: string) => {
      this.#stderr = (this.#stderr + text).slice(-STDERR_TAIL_CHARS);
    });
  }

  get pid(): number | undefined {
    return this.#child.pid;
  }

  /** The size of all unfinished requests. Callers use it to bound what they queue. */
  get backlogBytes(): number {
    return this.#backlogBytes;
  }

  /** Resolves with the body of the `done` reply. Rejects with WorkerRefusal or WorkerLost. */
  call(
    request: Request,
    { extraPatienceMs = 0, mayWait, onPart, onFull }: CallOptions = {},
  ): Promise<Buffer> {
    if (this.#cause !== undefined) return Promise.reject(new WorkerLost(this.#cause));
    return new Promise((resolve, reject) => {
      const bytes = request.reduce((sum, piece) => sum + piece.length, 0);
      const patienceMs = BASE_PATIENCE_MS + bytes / SLOWEST_BYTES_PER_MS + extraPatienceMs;
      this.#backlogBytes += bytes;
      const call = { bytes, patienceMs, onPart, onFull, endsRun: false, resolve, reject };
      if (this.#calls.push(call) === 1) this.#watch();
      if (mayWait && this.#unsent.length === 0) setImmediate(() => this.#flush());
      this.#unsent.push(...request);
      this.#unsentBytes += bytes;
      if (!mayWait) this.#flush();
    });
  }

  /** A worker holds nothing that can't be rebuilt, so there is no gentler way to stop one. */
  kill(cause: string): void {
    this.#cause ??= cause;
    if (this.#child.pid !== undefined) this.#child.kill('SIGKILL');
  }

  #flush(): void {
    const [pieces, bytes, last] = [this.#unsent, this.#unsentBytes, this.#calls.at(-1)];
    this.#unsent = [];
    this.#unsentBytes = 0;
    if (!last || pieces.length === 0 || this.#cause !== undefined) return;
    const standIn = this.tray?.put(pieces, bytes);
    last.endsRun = standIn !== undefined;
    const { stdin } = this.#child;
    stdin.cork();
    for (const piece of standIn ?? pieces) stdin.write(piece);
    stdin.uncork();
  }

  #onData(chunk: Buffer): void {
    if (this.#cause !== undefined) return;
    try {
      for (const reply of this.#parser.push(chunk)) this.#onReply(reply);
    } catch (error) {
      this.kill(`it broke the protocol: ${(error as Error).message}`);
    }
    this.#watch();
  }

  #onReply({ type, body }: Reply): void {
    const call = this.#calls[0];
    if (!call) throw new Error('it replied without a request');
    if (type === ReplyType.part && call.onPart) {
      call.onPart(body);
      return;
    }
    if (type === ReplyType.done) call.resolve(body);
    else if (type === ReplyType.error) call.reject(new WorkerRefusal(body.toString()));
    else if (type === ReplyType.full) {
      const error = new WorkerFull(body.toString());
      call.onFull?.(error);
      call.reject(error);
    } else throw new Error(`it sent an unexpected reply of type ${type}`);
    this.#calls.shift();
    this.#backlogBytes -= call.bytes;
    if (call.endsRun) this.tray?.release();
  }

  /** Restarts the wait for the oldest request. */
  #watch(): void {
    clearTimeout(this.#watchdog);
    this.#watchdog = undefined;
    const call = this.#calls[0];
    if (!call) return;
    // If it was this process that stalled, the worker may only be waiting for its pipes to be served.
    // So the wait is two timers in a row, and a stall can't use up both without a turn at the pipes.
    this.#watchdog = setTimeout(() => {
      this.#watchdog = setTimeout(
        () => this.kill(`it was silent for ${Math.round(call.patienceMs)} ms`),
        call.patienceMs / 2,
      );
    }, call.patienceMs / 2);
  }

  #onClose(code: number | null, signal: NodeJS.Signals | null): string {
    clearTimeout(this.#watchdog);
    this.tray?.close();
    this.#cause ??= signal ? `it was killed by ${signal}` : `it exited with status ${code}`;
    const cause = this.#stderr ? `${this.#cause} (${this.#stderr.trim()})` : this.#cause;
    for (const call of this.#calls.splice(0)) call.reject(new WorkerLost(cause));
    return cause;
  }
}
