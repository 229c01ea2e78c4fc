/** Runs asynchronous work one piece at a time, in the order it was asked for. */

/** A failure goes to its own caller, and doesn't stop later work. Callers bound how much may wait. */
export class Turns {
  #last: Promise<unknown> = Promise.resolve();

  /** Resolves once all work so far has ended, however it did. */
  get settled(): Promise<unknown> {
    return this.#last;
  }

  /** `cleanUp` runs within the same turn, whether or not `work` fails. */
  run<T>(work: () => Promise<T> | T, cleanUp?: () => unknown): Promise<T> {
    const worked = this.#last.then(work);
    const done = cleanUp ? worked.finally(cleanUp) : worked;
    this.#last = done.catch(() => undefined);
    return done;
  }
}
