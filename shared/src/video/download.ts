/** Runs a `Schedule` against the two object servers, on whatever network, clock and timer it is handed. */
import { type Catalogue, rowCount } from './catalogue.ts';
import { chunkUrl, encodeChunkRequest } from './chunk-request.ts';
import { type DownloadProgress, type Read, Schedule } from './schedule.ts';
import { type Share, splitRow, xor } from './shares.ts';

/** A reply that takes longer counts as lost. */
export const REPLY_TIMEOUT_MS = 10_000;

/** All that the object servers learn. */
export interface DownloadPlan {
  readonly generation: string;
  readonly quality: number;
  readonly rows: number;
  readonly columns: number;
  readonly chunkBytes: number;
  /** Above 0 it hints at the title's length. Column 0 is fetched in any case. */
  readonly fromColumn: number;
}

export function planOf(
  catalogue: Catalogue,
  generation: string,
  quality: number,
  fromColumn = 0,
): DownloadPlan {
  const chunkBytes = catalogue.qualities[quality]?.chunkBytes;
  if (chunkBytes === undefined) throw new RangeError(`The catalogue has no quality ${quality}`);
  return {
    generation,
    quality,
    rows: rowCount(catalogue),
    columns: catalogue.columns,
    chunkBytes,
    fromColumn,
  };
}

export interface DownloadHost {
  /** The coordinator's wall clock, as near as is known. An error costs only the sharing of passes. */
  now(): number;
  /** Returns a function that cancels the timer. */
  setTimer(delayMs: number, fire: () => void): () => void;
  /** Never rejects. Gives nothing unless a reply of exactly `replyBytes` came within `REPLY_TIMEOUT_MS`. */
  post(url: string, body: Uint8Array<ArrayBuffer>, replyBytes: number): Promise<Uint8Array | undefined>;
}

/** What it does, or throws, changes no request. It must be quick, and take as long for padding as for film. */
export interface DownloadListener {
  /** Comes once for each column, out of order, and unchecked: give it to `openChunk`. */
  chunk(column: number, chunk: Uint8Array<ArrayBuffer>): void;
  progress?(progress: DownloadProgress): void;
  /** One of the two above threw. */
  failed?(error: unknown): void;
}

export interface DownloadOptions {
  readonly plan: DownloadPlan;
  /** The secret. */
  readonly row: number;
  readonly origins: readonly [string, string];
}

export interface RunningDownload {
  /** Resolves at the padded end, or on `stop`, when the state is still `running`. */
  readonly finished: Promise<DownloadProgress>;
  /** The servers see this, so call it only when the user chooses to leave. */
  stop(): void;
}

export function runDownload(
  { plan, row, origins }: DownloadOptions,
  host: DownloadHost,
  listener: DownloadListener,
): RunningDownload {
  const { generation, quality, rows, chunkBytes } = plan;
  const schedule = new Schedule(plan.columns, plan.fromColumn);
  let shares = splitRow(row, rows);
  let cancelTimer = (): void => {};
  let stopped = false;
  let finish: (progress: DownloadProgress) => void;
  const finished = new Promise<DownloadProgress>((resolve) => {
    finish = resolve;
  });

  function stop(): void {
    stopped = true;
    cancelTimer();
    finish(schedule.progress);
  }

  function tell(act: () => void): void {
    try {
      act();
    } catch (error) {
      listener.failed?.(error);
    }
  }

  function report(): void {
    const { progress } = schedule;
    tell(() => listener.progress?.(progress));
    if (progress.state !== 'running') stop();
  }

  async function send(read: Read): Promise<void> {
    const { column, slot } = read;
    const post = (origin: string, share: Share): Promise<Uint8Array | undefined> =>
      host.post(
        chunkUrl(origin, column),
        encodeChunkRequest({ generation, quality, column, slot, share }),
        chunkBytes,
      );
    const replies = Promise.all([post(origins[0], shares[0]), post(origins[1], shares[1])]);
    shares = splitRow(row, rows);
    const [one, other] = await replies;
    if (stopped) return;
    schedule.settle(read, [one !== undefined, other !== undefined]);
    if (one && other) tell(() => listener.chunk(column, xor(one, other)));
    report();
  }

  function tick(): void {
    for (const read of schedule.due(host.now())) void send(read);
    cancelTimer = host.setTimer(Math.max(1, Math.ceil(schedule.deadlineMs - host.now())), tick);
    if (schedule.progress.state !== 'running') report();
  }

  tick();
  return { finished, stop };
}
