/** How much memory the server has to share out. */
import { totalmem } from 'node:os';

/** The machine's, or its cgroup's if that is less. */
export const usableMemoryBytes = (): number =>
  Math.min(totalmem(), process.constrainedMemory() || Number.POSITIVE_INFINITY);
