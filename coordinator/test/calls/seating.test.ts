/** Rows under random joins and leaves. */
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Seating } from '../../src/calls/seating.ts';

const LIMITS = { minRows: 4, maxRows: 50, channels: 3 };

class Hall {
  seating = new Seating(LIMITS);
  people = [];
  round = 0;
  /** The rows that each channel's query covers. */
  queries = Array(LIMITS.channels).fill(LIMITS.minRows);
  /** Where listeners found each holder in the last rounds. */
  found = [];

  setCrowd(size, pick) {
    while (this.people.length < size) this.people.push({});
    while (this.people.length > size)
      this.seating.release(this.people.splice(pick % this.people.length, 1)[0]);
  }

  passRound() {
    const { seating } = this;
    seating.enter(++this.round);
    const waiting = this.people.filter((person) => !seating.seats.has(person) && !seating.seat(person));
    this.found = [new Map(seating.seats), ...this.found].slice(0, LIMITS.channels + 1);
    seating.review(this.round, waiting.length);

    const { rows, queryRows } = seating.capacity;
    const used = [...seating.seats.values()].flatMap(({ row, mirror }) =>
      mirror === undefined ? [row] : [row, mirror],
    );
    expect(new Set(used).size, 'no row is shared').toBe(used.length);
    expect(Math.max(...used)).toBeLessThan(rows);
    expect(rows).toBeGreaterThanOrEqual(LIMITS.minRows);
    expect(queryRows).toBeLessThanOrEqual(LIMITS.maxRows);
    expect(Math.min(...this.queries), 'every standing query covers the table').toBeGreaterThanOrEqual(rows);
    const strayed = this.found.flatMap((seats) =>
      [...seats].filter(([person, { row }]) => {
        const now = seating.seats.get(person);
        return now && now.row !== row && now.mirror !== row;
      }),
    );
    expect(strayed, 'a recent row still leads to its holder').toEqual([]);
    this.queries[this.round % LIMITS.channels] = queryRows;
  }
}

test('rows stay apart and reachable, everyone is seated in the end, and an empty table shrinks', () => {
  const change = fc.tuple(fc.nat(LIMITS.maxRows), fc.nat(), fc.integer({ min: 1, max: 20 }));
  const property = fc.property(fc.array(change, { minLength: 4 }), (changes) => {
    const hall = new Hall();
    for (const [size, pick, rounds] of changes) {
      hall.setCrowd(size, pick);
      for (let i = 0; i < rounds; i++) hall.passRound();
    }
    for (let i = 0; i < 15; i++) hall.passRound();
    expect(hall.seating.seats.size).toBe(hall.people.length);
    hall.setCrowd(0, 0);
    for (let i = 0; i < 30; i++) hall.passRound();
    expect(hall.seating.capacity).toEqual({ rows: 4, queryRows: 4 });
  });
  fc.assert(property, { seed: 5, numRuns: 60 });
});
