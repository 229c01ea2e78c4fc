/** Times the object server's own worker on one core, over a column of 8,192 titles, and checks what it returns. */
import { execFileSync } from 'node:child_process';
import { createCipheriv, randomBytes, randomInt } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { VIDEO_WORKER_PROGRAM } from '@sotto/coordinator/paths';
import { PassWorker } from '@sotto/coordinator/video/objects/pass-worker';
import { splitRow, vectorOf, xor } from '@sotto/shared/video/shares';

export const TITLES = 8192;
/** The column is then 512 MiB. A pass's time grows in step with the chunk. */
export const CHUNK_BYTES = 65_536;
export const BATCH = 1024;
const STREAMED_BATCHES = [1, 2, 4, 8, 16, 64, 256, BATCH];
const ROUNDS = 3;
const SINGLES_PER_ROUND = 8;

export interface PassTimes {
  readonly memoryBytesPerSecond: number;
  /** Both count the bytes that the shares choose, which for one viewer are all that it reads. */
  readonly unbatchedBytesPerSecond: number;
  readonly batchedBytesPerSecond: number;
  /** By the size of the batch, for a column that is mapped afresh from the file cache, as a large library's are. */
  readonly streamedSeconds: ReadonlyMap<number, number>;
}

const chosenBy = (vector: Uint8Array): number[] =>
  Array.from({ length: TITLES }, (_, row) => row).filter((row) => ((vector[row >> 3] ?? 0) >> (row & 7)) & 1);

class Column {
  readonly #bytes: Buffer;
  readonly #path: string;

  constructor(dir: string) {
    const noise = createCipheriv('aes-128-ctr', randomBytes(16), Buffer.alloc(16));
    this.#bytes = noise.update(Buffer.alloc(TITLES * CHUNK_BYTES));
    this.#path = join(dir, 'bench.columns');
    writeFileSync(this.#path, this.#bytes, { flush: true });
  }

  /**
   * Serves both shares of some reads, `viewers` at a time, and gives the best pass. Every pair must give its chunk. That
   * would miss an error common to both, so one reply is also worked out in full.
   */
  async time(worker: PassWorker, viewers: number, reads: number): Promise<{ seconds: number; rate: number }> {
    const rows = Array.from({ length: reads }, () => randomInt(TITLES));
    const vectors = rows.flatMap((row) => splitRow(row, TITLES).map((share) => vectorOf(share, TITLES)));
    const replies: Buffer[] = [];
    let best = { seconds: 0, rate: 0 };
    for (let first = 0; first < vectors.length; first += viewers) {
      const batch = vectors.slice(first, first + viewers);
      const pass = await worker.pass(
        { path: this.#path, rows: TITLES, chunkBytes: CHUNK_BYTES, column: 0 },
        batch,
      );
      replies.push(...pass.replies.map((pieces) => Buffer.concat(pieces)));
      const rate =
        (batch.reduce((sum, vector) => sum + chosenBy(vector).length, 0) * CHUNK_BYTES) / pass.seconds;
      if (rate > best.rate) best = { seconds: pass.seconds, rate };
    }
    const reply = (index: number): Buffer => replies[index] as Buffer;
    const paired = rows.every((row, read) =>
      this.#chunk(row).equals(xor(reply(2 * read), reply(2 * read + 1))),
    );
    const probe = randomInt(vectors.length);
    if (!paired || !this.#sum(vectors[probe] as Uint8Array).equals(reply(probe))) {
      throw new Error(`a pass for ${viewers} viewers gave a wrong reply`);
    }
    return best;
  }

  #chunk(row: number): Buffer {
    return this.#bytes.subarray(row * CHUNK_BYTES, (row + 1) * CHUNK_BYTES);
  }

  #sum(vector: Uint8Array): Buffer {
    const sum = new Int32Array(CHUNK_BYTES / 4);
    for (const row of chosenBy(vector)) {
      const words = new Int32Array(this.#bytes.buffer, this.#chunk(row).byteOffset, sum.length);
      for (let at = 0; at < sum.length; at++) sum[at] = (sum[at] as number) ^ (words[at] as number);
    }
    return Buffer.from(sum.buffer);
  }
}

function memoryBytesPerSecond(): number {
  const program = join(dirname(VIDEO_WORKER_PROGRAM), 'sotto-memory-peak');
  return Number(execFileSync(program, [`${(TITLES * CHUNK_BYTES) / 2 ** 20}`], { encoding: 'utf8' }));
}

/** The three rates take turns, and each is its best, so that a passing disturbance favours none. */
export async function timePasses(dir: string): Promise<PassTimes> {
  const column = new Column(dir);
  const kept = new PassWorker({ executable: VIDEO_WORKER_PROGRAM, threads: 1 });
  const streaming = new PassWorker({ executable: VIDEO_WORKER_PROGRAM, threads: 1, keptMib: 0 });
  try {
    let [memory, unbatched, batched] = [0, 0, 0];
    for (let round = 0; round < ROUNDS; round++) {
      batched = Math.max(batched, (await column.time(kept, BATCH, BATCH / 2)).rate);
      memory = Math.max(memory, memoryBytesPerSecond());
      unbatched = Math.max(unbatched, (await column.time(kept, 1, SINGLES_PER_ROUND / 2)).rate);
    }
    const streamedSeconds = new Map<number, number>();
    for (const viewers of STREAMED_BATCHES) {
      streamedSeconds.set(viewers, (await column.time(streaming, viewers, viewers)).seconds);
    }
    return {
      memoryBytesPerSecond: memory,
      unbatchedBytesPerSecond: unbatched,
      batchedBytesPerSecond: batched,
      streamedSeconds,
    };
  } finally {
    await Promise.all([kept.close(), streaming.close()]);
  }
}
