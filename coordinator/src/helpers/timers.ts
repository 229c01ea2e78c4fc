/** Node's clock and timers, for helpers and for the server that waits on them. */
import type { Timers } from '@sotto/shared/helpers/outbox';

export const nodeTimers: Timers = {
  nowMs: () => performance.now(),
  setTimer(delayMs, fire) {
    let immediate: NodeJS.Immediate | undefined;
    // Timers run before sockets are read. Going round the loop once more takes in the results that wait there.
    const timer = setTimeout(() => {
      immediate = setImmediate(fire);
    }, delayMs);
    return () => {
      clearTimeout(timer);
      clearImmediate(immediate);
    };
  },
};
