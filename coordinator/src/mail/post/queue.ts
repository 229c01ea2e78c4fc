/** Runs tasks one at a time, in order, and refuses them when too many wait. */

export class TaskQueue {
  readonly #what: string;
  readonly #limit: number;
  #last: Promise<unknown> = Promise.resolve();
  #length = 0;

  /** `what` does the tasks, and is named in the refusal. */
  constructor(what: string, limit: number) {
    this.#what = what;
    this.#limit = limit;
  }

  async run<Result>(task: () => Promise<Result>): Promise<Result> {
    if (this.#length >= this.#limit) throw new Error(`${this.#limit} tasks already wait for ${this.#what}`);
    this.#length++;
    const result = this.#last.then(task).finally(() => this.#length--);
    this.#last = result.then(
      () => undefined,
      () => undefined,
    );
    return result;
  }
}
