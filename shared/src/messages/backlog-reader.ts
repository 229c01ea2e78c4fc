/** Chooses which rows of the backlog to read, and opens them. That is how a message from someone offline arrives. */
import { ByteReader } from '../bytes.ts';
import { MAX_SKEW_MS } from '../connection/messages.ts';
import { DAY_MS } from '../contacts/chain.ts';
import { chunks } from '../wire/formats.ts';
import type { Head } from './head.ts';
import { type BacklogReads, LIVE_ROUNDS, leastAgeRounds, PACE, RETENTION_DAYS, TUPLE_BYTES } from './plan.ts';
import { type Feed, readingTurn } from './streams.ts';
import { tupleKeys, unwrap } from './tuple.ts';

/** A row may hold the key to more of itself, or to a row read before it. So the last ones are kept. */
const KEPT_ROWS = 32;

interface Row {
  readonly records: readonly { readonly timeMs: number; readonly record: Uint8Array }[];
  /** It has all that was stored before this. */
  readonly asOfMs: number;
  /** In strict scheduling, whose read it was. */
  readonly turn: number | undefined;
  readonly openedFor: WeakSet<Feed>;
}

export interface RowRead {
  readonly slot: number;
  readonly turn: number | undefined;
}

export class BacklogReader {
  readonly #head: Head;
  readonly #rows = new Map<number, Row>();
  readonly #askedMs = new WeakMap<Feed, number>();

  constructor(head: Head) {
    this.#head = head;
  }

  /** The rows for these reads, most urgent first. `cycle` is given in strict scheduling. */
  choose(
    feeds: readonly Feed[],
    { timeMs, ages, times, reads }: BacklogReads,
    roundMs: number,
    cycle?: number,
  ): RowRead[] {
    const readAtMs: Head['readAtMs'] = {};
    const ranked = feeds
      .filter(({ slot }) => ages[slot])
      .map((feed) => {
        const ageRounds = leastAgeRounds(ages[feed.slot] ?? 0);
        const lastMs = this.#head.readAtMs[feed.id] ?? 0;
        const changed = timeMs - ageRounds * roundMs > lastMs;
        readAtMs[feed.id] = changed ? lastMs : Math.max(lastMs, margined(timeMs, roundMs));
        // Those who are online repeat themselves in the live table. Rows that seem unchanged are read when there is time.
        const rank = changed ? Number(ageRounds < LIVE_ROUNDS - 1) : 2;
        return { feed, rank, askedMs: Math.max(this.#askedMs.get(feed) ?? 0, changed ? lastMs : 0) };
      })
      .sort((a, b) => a.rank - b.rank || a.askedMs - b.askedMs)
      .map(({ feed }) => feed);
    this.#head.readAtMs = readAtMs;

    const period = Math.floor(timeMs / roundMs / PACE.normal.backlog);
    const chosen: RowRead[] = [];
    for (let read = 0; read < times * reads; read++) {
      const turn = cycle && (readingTurn(period, cycle) + read) % cycle;
      const fits = (feed: Feed): boolean => turn === undefined || feed.turn === turn;
      const slot = ranked.find(
        (feed) => fits(feed) && !chosen.some((row) => row.slot === feed.slot && row.turn === turn),
      )?.slot;
      if (slot === undefined) continue;
      chosen.push({ slot, turn });
      for (const feed of ranked) if (feed.slot === slot && fits(feed)) this.#askedMs.set(feed, timeMs);
    }
    return chosen;
  }

  /** Takes a row that was current at `timeMs`. Then call `open`. */
  add(
    { slot, turn }: RowRead,
    row: Uint8Array,
    timeMs: number,
    { roundMs, nowMs }: { roundMs: number; nowMs: number },
  ): void {
    const records = chunks(row, TUPLE_BYTES)
      .map((record) => ({ timeMs: new ByteReader(record).u48(), record }))
      .filter(
        (tuple) =>
          tuple.timeMs < nowMs + 2 * MAX_SKEW_MS && tuple.timeMs > nowMs - (RETENTION_DAYS + 1) * DAY_MS,
      )
      .sort((a, b) => a.timeMs - b.timeMs);
    this.#rows.delete(slot);
    this.#rows.set(slot, {
      records,
      asOfMs: margined(Math.min(timeMs, nowMs), roundMs),
      turn,
      openedFor: new WeakSet(),
    });
    for (const old of [...this.#rows.keys()].slice(0, -KEPT_ROWS)) this.#rows.delete(old);
  }

  /** Shows each feed the kept rows that it has not seen, also those feeds that come of it. */
  open(feeds: () => readonly Feed[]): void {
    for (let more = true; more; ) {
      more = false;
      for (const feed of feeds()) {
        const row = this.#rows.get(feed.slot);
        if (!row || row.openedFor.has(feed) || (row.turn ?? feed.turn) !== feed.turn) continue;
        row.openedFor.add(feed);
        this.#head.readAtMs[feed.id] = row.asOfMs;
        for (const { timeMs, record } of row.records) {
          const keys = tupleKeys(feed.stream, timeMs);
          const plain = keys && unwrap(keys, record);
          if (plain) feed.take(plain, timeMs);
          more ||= plain !== undefined;
        }
        // A feed may have ended with what it took.
        if (more) break;
      }
    }
  }
}

/** A tuple can be stored a little after its round, or later on one node than on another. */
const margined = (timeMs: number, roundMs: number): number => timeMs - LIVE_ROUNDS * roundMs;
