/**
 * A mail that is arriving. Its chunks are copied into blocks, since the sender chooses their size, and a list of tiny
 * ones would take many times the memory that the budget has counted.
 */
import { joinInTurns, TURN_BYTES } from '../turns.ts';
import type { Hold } from './budget.ts';

export class Gathering {
  readonly #hold: Hold;
  #blocks: Uint8Array[] | undefined = [];
  #bytes = 0;

  constructor(hold: Hold) {
    this.#hold = hold;
  }

  get bytes(): number {
    return this.#bytes;
  }

  /** False if there is no room, and then the whole mail is dropped. */
  add(chunk: Uint8Array): boolean {
    for (let at = 0; this.#blocks && at < chunk.length; ) {
      const used = this.#bytes % TURN_BYTES;
      if (used === 0 && !this.#grow()) return false;
      const piece = chunk.subarray(at, at + TURN_BYTES - used);
      this.#blocks.at(-1)?.set(piece, used);
      at += piece.length;
      this.#bytes += piece.length;
    }
    return this.#blocks !== undefined;
  }

  drop(): void {
    this.#blocks = undefined;
    this.#hold.release();
  }

  /** Gives the mail once, or nothing if it was dropped. Its room stays taken until the hold is released. */
  async finish(): Promise<Uint8Array | undefined> {
    const blocks = this.#blocks?.map((block, index) => block.subarray(0, this.#bytes - index * TURN_BYTES));
    this.#blocks = undefined;
    return blocks && joinInTurns(blocks);
  }

  #grow(): boolean {
    if (this.#hold.take(TURN_BYTES)) this.#blocks?.push(new Uint8Array(TURN_BYTES));
    else this.drop();
    return this.#blocks !== undefined;
  }
}
