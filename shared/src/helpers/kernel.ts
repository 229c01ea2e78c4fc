/** What a helper's connection asks of whatever does its arithmetic. These are plain data, and can cross to a Worker. */

export type KernelCommand =
  | { readonly type: 'open'; readonly slice: number; readonly width: number; readonly seats: number }
  | { readonly type: 'close'; readonly slice: number }
  /** No words empty the seat. */
  | { readonly type: 'seat'; readonly slice: number; readonly seat: number; readonly words: Uint8Array }
  | {
      readonly type: 'rows';
      readonly slice: number;
      readonly first: number;
      readonly count: number;
      readonly values: Uint8Array;
    }
  | { readonly type: 'finish'; readonly slice: number; readonly bytes: number; readonly ticket: number };

export interface KernelResult {
  readonly ticket: number;
  readonly sums: Uint8Array;
}

export interface Kernel {
  /** Only `finish` has a result. */
  run(command: KernelCommand): KernelResult | undefined;
}

const SAMPLE = { slice: 0, width: 128, seats: 24, rows: 512 } as const;
const SAMPLE_MS = 1;
const MEASURING_MS = 60;

/**
 * The kernel's speed, rounded down to a power of two. It is that of the best of many short runs, which other work
 * on the device hardly moves. Even so, measure only when no call can be on.
 */
export function measureSpeed(kernel: Kernel, nowMs: () => number): number {
  const { slice, width, seats, rows } = SAMPLE;
  kernel.run({ type: 'open', slice, width, seats });
  for (let seat = 0; seat < seats; seat++)
    kernel.run({ type: 'seat', slice, seat, words: new Uint8Array(4 * rows) });
  const command = {
    type: 'rows',
    slice,
    first: 0,
    count: rows,
    values: new Uint8Array(rows * width),
  } as const;
  let best = 2 ** 12;
  for (const endMs = nowMs() + MEASURING_MS; nowMs() < endMs; ) {
    const startMs = nowMs();
    let runs = 0;
    for (; runs === 0 || nowMs() - startMs < SAMPLE_MS; runs++) kernel.run(command);
    best = Math.max(best, (runs * seats * rows * width) / (nowMs() - startMs));
  }
  kernel.run({ type: 'close', slice });
  return 2 ** Math.floor(Math.log2(best));
}
