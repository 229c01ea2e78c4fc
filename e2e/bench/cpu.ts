/** Processor time used by other processes. It reads Linux's /proc. */
import { readdirSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';

/** The kernel's own count, in nanoseconds, over all of the process's threads. */
export function cpuSeconds(pid: number): number {
  const nanoseconds = (thread: string): number => {
    try {
      return Number.parseInt(readFileSync(`/proc/${pid}/task/${thread}/schedstat`, 'utf8'), 10);
    } catch {
      return 0; // The thread has ended since it was listed.
    }
  };
  return readdirSync(`/proc/${pid}/task`).reduce((sum, thread) => sum + nanoseconds(thread), 0) / 1e9;
}

/** The percentage of one core that each group of processes uses over the next `ms`. */
export async function cpuPercent(groups: readonly (readonly number[])[], ms: number): Promise<number[]> {
  const read = (): number[] => groups.map((pids) => pids.reduce((sum, pid) => sum + cpuSeconds(pid), 0));
  const [before, startMs] = [read(), performance.now()];
  await sleep(ms);
  const seconds = (performance.now() - startMs) / 1000;
  return read().map((after, group) => (100 * (after - (before[group] ?? 0))) / seconds);
}
