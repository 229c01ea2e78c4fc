/** The provider's cryptography, in a worker of its own that starts when it is first needed. */
import { PIECE_CIPHERTEXTS, pieceValues } from '@sotto/shared/mail/filter/layout';
import type { LinearModel, Model } from '@sotto/shared/mail/filter/model';
import { WORKER_PROGRAM } from '../../paths.ts';
import { WorkerLost, WorkerProcess } from '../../pir/worker-process.ts';
import { frame, requests } from '../../pir/worker-protocol.ts';

const RequestType = {
  encrypt: 32,
  pairSpam: 33,
  pairTopics: 34,
  spam: 35,
  beginTopic: 36,
  finishTopic: 37,
  closeSession: 38,
} as const;

/** It holds no model, and about 150 KB for each connection. */
const RESOURCES = { threads: 1, memoryMib: 512 } as const;
/** No request takes long, but the worker gives way to those of the calls. */
const PATIENCE = { extraPatienceMs: 10_000 } as const;

/** One connection's transfers. Its calls reject with `WorkerRefusal` for a client's fault, or `WorkerLost`. */
export class NativeSession {
  readonly #worker: WorkerProcess;
  readonly #id: number;

  constructor(worker: WorkerProcess, id: number) {
    this.#worker = worker;
    this.#id = id;
  }

  encrypt(seed: Uint8Array, model: LinearModel, piece: number): Promise<Uint8Array> {
    const values = new Uint8Array(pieceValues(model, piece).buffer);
    return this.#worker.call(frame(RequestType.encrypt, [piece * PIECE_CIPHERTEXTS], seed, values), PATIENCE);
  }

  pair(kind: Model['kind'], hello: Uint8Array): Promise<Uint8Array> {
    return this.#call(kind === 'spam' ? RequestType.pairSpam : RequestType.pairTopics, hello);
  }

  /** Gives the garbled circuit. */
  spam(seed: Uint8Array, sum: Uint8Array, request: Uint8Array): Promise<Uint8Array> {
    return this.#call(RequestType.spam, seed, sum, request);
  }

  /** Gives the request for the client's circuit. */
  beginTopic(seed: Uint8Array, sums: Uint8Array): Promise<Uint8Array> {
    return this.#call(RequestType.beginTopic, seed, sums);
  }

  /** Gives the topic, which a cheating client can make any number. */
  async finishTopic(circuit: Uint8Array): Promise<number> {
    return (await this.#call(RequestType.finishTopic, circuit)).readUInt32LE();
  }

  close(): void {
    // It fails only if the worker is gone, and the session with it.
    this.#call(RequestType.closeSession).catch(() => undefined);
  }

  #call(type: number, ...tails: Uint8Array[]): Promise<Buffer> {
    return this.#worker.call(frame(type, [this.#id], ...tails), PATIENCE);
  }
}

export class NativeProvider {
  readonly #lost: (cause: string) => void;
  #worker: WorkerProcess | undefined;
  #sessions = 0;
  #closed = false;

  /** `lost` is told if the worker ends by itself. Its sessions then fail, and the next one starts another. */
  constructor(lost: (cause: string) => void = () => undefined) {
    this.#lost = lost;
  }

  get pid(): number | undefined {
    return this.#worker?.pid;
  }

  session(): NativeSession {
    if (this.#closed) throw new WorkerLost('the filter was closed');
    this.#worker ??= this.#start();
    return new NativeSession(this.#worker, this.#sessions++ >>> 0);
  }

  async close(): Promise<void> {
    this.#closed = true;
    this.#worker?.kill('the filter was closed');
    await this.#worker?.ended;
  }

  #start(): WorkerProcess {
    const worker = new WorkerProcess(WORKER_PROGRAM);
    worker.call(requests.hello(RESOURCES), PATIENCE).catch((error: Error) => worker.kill(error.message));
    void worker.ended.then((cause) => {
      this.#worker = undefined;
      if (!this.#closed) this.#lost(cause);
    });
    return worker;
  }
}
