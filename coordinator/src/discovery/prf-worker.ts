/** The worker process that does the PRFs' arithmetic. It starts when it is first needed, and again after it has ended. */
import { joinInputs, PRF_SUITES, readStep, splitValues } from '@sotto/shared/discovery/prf';
import { WORKER_PROGRAM } from '../paths.ts';
import { WorkerProcess } from '../pir/worker-process.ts';
import { frame, type Request, requests } from '../pir/worker-protocol.ts';
import type { Key } from './epochs.ts';

const TYPE = { openKey: 64, closeKey: 65, evaluate: 66, begin: 67, step: 68, closeSession: 69 } as const;
const RESOURCES = { threads: 1, memoryMib: 1024 } as const;
/** No batch takes a tenth of this. */
const PATIENCE_MS = 30_000;
/** The one that serves, and the next. */
const MAX_OPEN_KEYS = 2;

/** The server's side of one connection. */
export interface PrfSession {
  /** A count above 0 starts a batch. Rejects with a `PrfError` for what no honest client sends, which ends the session. */
  step(count: number, message: Uint8Array): Promise<{ readonly last: boolean; readonly bytes: Uint8Array }>;
  close(): void;
}

interface Life {
  readonly process: WorkerProcess;
  /** By epoch, each key's public half. */
  readonly keys: Map<number, Promise<Uint8Array>>;
}

const call = ({ process }: Life, request: Request): Promise<Buffer> =>
  process.call(request, { extraPatienceMs: PATIENCE_MS });
/** If it fails, so does the next request that is waited for. */
const tell = (life: Life, request: Request): void => void call(life, request).catch(() => undefined);

export class PrfWorker {
  #life: Life | undefined;
  #sessions = 0;
  #closed = false;

  get pid(): number | undefined {
    return this.#life?.process.pid;
  }

  async publicKey(key: Key): Promise<Uint8Array> {
    return this.#open(this.#live(), key);
  }

  /** The PRF in the clear, of up to a batch of identifiers. */
  async evaluate(key: Key, identifiers: readonly string[]): Promise<Uint8Array[]> {
    const life = this.#live();
    await this.#open(life, key);
    const inputs = joinInputs(identifiers.map((identifier) => Buffer.from(identifier)));
    return splitValues(await call(life, frame(TYPE.evaluate, [key.epoch], inputs)));
  }

  /** It fails for good if the worker ends, since its state was there. */
  session(key: Key): PrfSession {
    const life = this.#live();
    const id = this.#sessions++ % 2 ** 32;
    return {
      step: async (count, message) => {
        const [, , result] = await Promise.all([
          this.#open(life, key),
          count > 0 && call(life, frame(TYPE.begin, [id, key.epoch, count])),
          call(life, frame(TYPE.step, [id], message)),
        ]);
        return readStep(result);
      },
      close: () => tell(life, frame(TYPE.closeSession, [id])),
    };
  }

  async close(): Promise<void> {
    this.#closed = true;
    this.#life?.process.kill('discovery was closed');
    await this.#life?.process.ended;
  }

  #live(): Life {
    if (this.#closed) throw new Error('Discovery is closed');
    if (this.#life) return this.#life;
    const life = { process: new WorkerProcess(WORKER_PROGRAM), keys: new Map() };
    this.#life = life;
    call(life, requests.hello(RESOURCES)).catch((error: Error) => life.process.kill(error.message));
    void life.process.ended.then(() => {
      this.#life = undefined;
    });
    return life;
  }

  #open(life: Life, { epoch, suite, seed }: Key): Promise<Uint8Array> {
    const known = life.keys.get(epoch);
    if (known) return known;
    for (const old of [...life.keys.keys()].sort((a, b) => b - a).slice(MAX_OPEN_KEYS - 1)) {
      life.keys.delete(old);
      tell(life, frame(TYPE.closeKey, [old]));
    }
    const opened = call(life, frame(TYPE.openKey, [epoch, PRF_SUITES[suite].code], seed));
    life.keys.set(epoch, opened);
    opened.catch(() => life.keys.delete(epoch));
    return opened;
  }
}
