/** Fits V8's garbage collector to a server whose traffic passes through short-lived buffers, in ticks. */
import { setFlagsFromString } from 'node:v8';

export function tuneHeap(): void {
  // Buffers count against the heap's limit, so with little headroom a few megabytes of traffic bring on a full
  // collection. Four times what is live is the most that V8 would choose by itself.
  setFlagsFromString('--heap-growing-percent=300');
}
