/**
 * This node's share of the cluster's rows, leased in blocks from the key-value store. A node seats no more clients
 * than it has leased rows, so everyone fits in every node's table. A dead node's leases expire.
 */
import { BUCKETS, type Stores, unlessTaken } from './stores.ts';

const STREAM = `KV_${BUCKETS.leases}`;
const MAX_BLOCKS = 128;
/** The share of all rows that a node holds ready for newcomers, while over a quarter are free. */
const SPARE_SHARE = 1 / 64;

const keyOf = (block: number): string => `rows.${block}`;

export class Leases {
  readonly #stores: Stores;
  readonly #maxRows: number;
  readonly #blockRows: number;
  /** Each block's revision. */
  readonly #held = new Map<number, number>();
  /** As last seen. */
  #free: number[] = [];
  #rows = 0;
  #freeRows = 0;
  #demand = 0;
  #busy: Promise<void> | undefined;

  constructor(stores: Stores, maxRows: number) {
    this.#stores = stores;
    this.#maxRows = maxRows;
    this.#blockRows = Math.ceil(maxRows / MAX_BLOCKS);
  }

  get rows(): number {
    return this.#rows;
  }

  /** The rows that this node has or could get. */
  get limit(): number {
    return this.#rows + this.#freeRows;
  }

  /** Says how many clients are here, seated or waiting. */
  want(demand: number): void {
    this.#demand = demand;
    if (this.#busy || !this.#stores.link.up || this.#rows >= this.#target || this.#free.length === 0) return;
    // The next renewal meets the same failure, and reports it.
    this.#inTurn(() => this.#acquire()).catch(() => undefined);
  }

  /** Call it several times in a lease's life. It also gives back what is no longer needed. */
  renew(): Promise<void> {
    return this.#inTurn(async () => {
      const { leases, link } = this.#stores;
      const renewals = [...this.#held].map(async ([block, revision]) => {
        this.#note(block, await unlessTaken(leases.update(keyOf(block), link.name, revision)));
      });
      await Promise.all(renewals);
      await this.#acquire();
      await this.#releaseOver(this.#target);
    });
  }

  releaseAll(): Promise<void> {
    return this.#inTurn(() => this.#releaseOver(0));
  }

  get #target(): number {
    return this.#demand + (this.#freeRows > this.#maxRows / 4 ? Math.floor(SPARE_SHARE * this.#maxRows) : 0);
  }

  async #inTurn(work: () => Promise<void>): Promise<void> {
    while (this.#busy) await this.#busy;
    const done = this.#stores.link.during(work());
    const release = (): void => {
      this.#busy = undefined;
    };
    this.#busy = done.then(release, release);
    await done;
  }

  async #acquire(): Promise<void> {
    const { leases, link, manager } = this.#stores;
    const prefix = `$KV.${BUCKETS.leases}.`;
    const { state } = await manager.streams.info(STREAM, { subjects_filter: `${prefix}rows.*` });
    const blocks = Array.from({ length: Math.ceil(this.#maxRows / this.#blockRows) }, (_, block) => block);
    this.#free = blocks.filter((block) => !state.subjects?.[prefix + keyOf(block)] && !this.#held.has(block));
    this.#count();
    while (this.#rows < this.#target && this.#free.length > 0) {
      // At random, so that nodes which grow together seldom ask for the same one.
      const [block = 0] = this.#free.splice(Math.floor(Math.random() * this.#free.length), 1);
      this.#note(block, await unlessTaken(leases.create(keyOf(block), link.name)));
    }
  }

  /** Deleting the message, and not the key, leaves no marker, and can't touch a lease that has since been taken. */
  async #releaseOver(rows: number): Promise<void> {
    const released: Promise<unknown>[] = [];
    for (const [block, revision] of this.#held) {
      if (this.#rows - this.#sizeOf(block) < rows) continue;
      this.#free.push(block);
      this.#note(block, undefined);
      released.push(this.#stores.manager.streams.deleteMessage(STREAM, revision, false));
    }
    await Promise.all(released);
  }

  #note(block: number, revision: number | undefined): void {
    if (revision === undefined) this.#held.delete(block);
    else this.#held.set(block, revision);
    this.#count();
  }

  #count(): void {
    const sum = (blocks: number[]): number => blocks.reduce((rows, block) => rows + this.#sizeOf(block), 0);
    this.#rows = sum([...this.#held.keys()]);
    this.#freeRows = sum(this.#free);
  }

  #sizeOf(block: number): number {
    return Math.min(this.#blockRows, this.#maxRows - block * this.#blockRows);
  }
}
