/** Closes ticks on the wall clock's multiples of the tick length, so that they line up across restarts. */

/** Ticks only increase. After a stall the missed ones are skipped. Returns a function that stops the clock. */
export function startClock(tickMs: number, close: (tick: number) => void): () => void {
  let last = Math.floor(Date.now() / tickMs);
  let timer: NodeJS.Timeout | undefined;
  let immediate: NodeJS.Immediate | undefined;

  const wait = (): void => {
    // Timers run before sockets are read. Going round the loop once more takes in the uploads that wait there.
    const due = (): void => {
      immediate = setImmediate(fire);
    };
    timer = setTimeout(due, Math.min(tickMs, (last + 1) * tickMs - Date.now()));
  };
  const fire = (): void => {
    const tick = Math.floor(Date.now() / tickMs);
    const fresh = tick > last;
    last = Math.max(last, tick);
    wait();
    if (fresh) close(tick);
  };

  wait();
  return () => {
    clearTimeout(timer);
    clearImmediate(immediate);
  };
}
