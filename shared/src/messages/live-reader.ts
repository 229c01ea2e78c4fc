/** Finds the labels of this client's feeds in the live table, and chooses the one tuple to read. */
import { ByteReader } from '../bytes.ts';
import type { Column } from './news.ts';
import { LABEL_BYTES, LATE_ROUNDS, LIVE_ROUNDS } from './plan.ts';
import { DELAY_ROUNDS, type Feed, least, readHint, type Urgency } from './streams.ts';
import { type TupleKeys, tupleKeys, unwrap } from './tuple.ts';

interface Expected {
  readonly feed: Feed;
  readonly timeMs: number;
  readonly keys: TupleKeys | undefined;
  read: boolean;
}

interface Sighting {
  readonly row: number;
  readonly expected: Expected;
  readonly urgency: Urgency;
}

export interface LiveRead {
  readonly feed: Feed;
  readonly row: number;
  take(record: Uint8Array): void;
}

export class LiveReader {
  readonly #expected = new WeakMap<Feed, Expected[]>();
  /** The round since which each feed has had something worth reading, and no read. */
  readonly #waitingSince = new WeakMap<Feed, number>();

  /** Only a feed that is `eligible` gets the read. */
  choose(
    feeds: readonly Feed[],
    { round, roundMs, columns }: { round: number; roundMs: number; columns: readonly Column[] },
    eligible: (feed: Feed) => boolean,
  ): LiveRead | undefined {
    const sightings = this.#find(feeds, round, roundMs, columns);
    const waiting = new Set(sightings.map(({ expected }) => expected.feed));
    for (const feed of feeds) {
      if (!waiting.has(feed)) this.#waitingSince.delete(feed);
      else if (!this.#waitingSince.has(feed)) this.#waitingSince.set(feed, round);
    }
    // Among equals the first is the oldest, which leaves the table soonest.
    const chosen = least(
      sightings.filter(({ expected }) => eligible(expected.feed)),
      ({ expected, urgency }) => (this.#waitingSince.get(expected.feed) ?? round) + DELAY_ROUNDS[urgency],
    );
    if (!chosen) return undefined;
    const { row, expected } = chosen;
    this.#waitingSince.set(expected.feed, round + 1);
    return {
      row,
      feed: expected.feed,
      take(record) {
        const plain = expected.keys && !expected.read && unwrap(expected.keys, record);
        if (!plain) return;
        expected.read = true;
        expected.feed.take(plain, expected.timeMs);
      },
    };
  }

  #find(feeds: readonly Feed[], round: number, roundMs: number, columns: readonly Column[]): Sighting[] {
    const byTag = new Map<number | undefined, Expected>();
    for (const feed of feeds) {
      const known = this.#expected.get(feed) ?? [];
      const all = Array.from({ length: LIVE_ROUNDS + LATE_ROUNDS }, (_, age): Expected => {
        const timeMs = (round - age) * roundMs;
        return (
          known.find((old) => old.timeMs === timeMs) ?? {
            feed,
            timeMs,
            keys: tupleKeys(feed.stream, timeMs),
            read: false,
          }
        );
      });
      this.#expected.set(feed, all);
      for (const expected of all) if (!expected.read) byTag.set(expected.keys?.tag, expected);
    }

    const sightings: Sighting[] = [];
    let row = 0;
    for (const { labels } of columns) {
      const input = new ByteReader(labels);
      for (const end = row + labels.length / LABEL_BYTES; row < end; row++) {
        const [tag, hint] = [input.u32(), input.u16()];
        const expected = byTag.get(tag);
        byTag.delete(tag);
        const urgency =
          expected?.keys && expected.feed.want(readHint(hint ^ expected.keys.mask), expected.timeMs);
        if (urgency) sightings.push({ row, expected, urgency });
      }
    }
    // The rows' order is the server's to choose, and so decides nothing.
    return sightings.sort(
      ({ expected: a }, { expected: b }) =>
        a.timeMs - b.timeMs || feeds.indexOf(a.feed) - feeds.indexOf(b.feed),
    );
  }
}
