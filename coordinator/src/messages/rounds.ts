/** The steps of a message round. All clients are treated alike, as the server can't tell whose tuples are real. */
import { DAY_MS } from '@sotto/shared/contacts/chain';
import { messageServerFrames } from '@sotto/shared/messages/frames';
import {
  type BacklogReads,
  knockRounds,
  LIVE_ROUNDS,
  type MessagePlan,
  PACE,
  RETENTION_DAYS,
  ROUND_STEPS,
  STEP,
  WHOLE_BACKLOG_ROWS,
} from '@sotto/shared/messages/plan';
import type { LiveTable } from './live-table.ts';
import type { PostStore } from './post-store.ts';
import type { Shelves } from './shelves.ts';
import type { Visitor } from './visitor.ts';

export interface RoundsOptions {
  readonly plan: MessagePlan;
  readonly store: PostStore;
  readonly live: LiveTable;
  readonly shelves: Shelves;
  readonly visitors: ReadonlySet<Visitor>;
  now(): number;
  /** The database has refused a change. */
  failed(error: unknown): void;
}

export class Rounds {
  readonly #options: RoundsOptions;
  #lastTick = 0;
  #closedRound = 0;
  #announcedRound = 0;
  #expiredRound = 0;
  #failing = false;

  constructor(options: RoundsOptions) {
    this.#options = options;
  }

  /** The last that was announced. */
  get round(): number {
    return this.#announcedRound;
  }

  /** A tick is a sixteenth of a round. Steps whose tick was skipped are made up for. */
  async step(tick: number): Promise<void> {
    const round = Math.floor(tick / ROUND_STEPS);
    const [from, to] = [this.#lastTick - round * ROUND_STEPS, tick % ROUND_STEPS];
    this.#lastTick = tick;
    if (round > this.#closedRound) {
      this.#closedRound = round;
      await this.#store(round);
    } else if (round > this.#announcedRound && to >= STEP.announce) {
      this.#announcedRound = round;
      this.#announce(round);
    } else if (STEP.answers.some((step) => from < step && step <= to)) {
      await this.#options.live.answer();
    }
  }

  /** Tells a client what the server holds of its own. */
  confirm(visitor: Visitor): void {
    visitor.send({
      type: 'stored',
      failing: this.#failing,
      labels: this.#options.store.backlog.labels(visitor.slot),
    });
  }

  async #store(round: number): Promise<void> {
    const { store, visitors, now, failed } = this.#options;
    const depositors = [...visitors].filter(({ held }) => held.deposit);
    const changes = (['deposit', 'knock'] as const).map((kind) => {
      const entries = [...visitors].flatMap(({ held }) => held[kind] ?? []);
      for (const { held } of visitors) held[kind] = undefined;
      return store.add(kind, entries);
    });
    if (round - this.#expiredRound >= PACE.normal.backlog) {
      this.#expiredRound = round;
      changes.push(store.expire(Math.floor(now()) - RETENTION_DAYS * DAY_MS));
    }
    const failure = (await Promise.allSettled(changes)).find((result) => result.status === 'rejected');
    if (failure && !this.#failing) failed(failure.reason);
    if (failure || depositors.length > 0) this.#failing = failure !== undefined;
    for (const visitor of depositors) this.confirm(visitor);
  }

  #announce(round: number): void {
    const { store, live, shelves, visitors, now } = this.#options;
    live.turn(round);
    const due = [...visitors].filter((visitor) => visitor.takeTurn('visit', round, visitor.pace.visit));
    if (due.length === 0) return;
    const { slots } = store;
    const directory = shelves.directory(round);
    const newcomers = due.filter(({ newcomer }) => newcomer).length;
    const backlog = slots > WHOLE_BACKLOG_ROWS ? shelves.backlog(round, now(), newcomers) : undefined;
    const knockPeriod = knockRounds(live.rows / LIVE_ROUNDS);
    const knockFrames = new Map<number, Uint8Array>();

    for (const visitor of due) {
      const { told, pace, peer } = visitor;
      const knocks =
        knockFrames.get(told.knocks) ??
        messageServerFrames.encode({ type: 'knocks', entries: store.knocks.since(told.knocks) });
      knockFrames.set(told.knocks, knocks);
      told.knocks = store.knocks.serial;
      for (const frame of [...live.labelsAfter(told.round), knocks]) peer.send(frame, 'reliable');

      let reads: BacklogReads | undefined;
      if (visitor.takeTurn('backlog', round, pace.backlog)) {
        reads = backlog?.[visitor.newcomer ? 'burst' : 'standing'];
        if (!backlog) this.#sendChangedRows(visitor);
      }
      const knock = visitor.takeTurn('knock', round, knockPeriod);
      const readsDirectory = visitor.takeTurn('directory', round, pace.directory);
      visitor.assign({ round, liveRows: live.rows, slots, directory, knock, readsDirectory, backlog: reads });
    }
  }

  #sendChangedRows(visitor: Visitor): void {
    const { store, now } = this.#options;
    for (let slot = 0; slot < store.slots; slot++) {
      const changedMs = store.backlog.changedMs(slot);
      if (slot === visitor.slot || changedMs === undefined || changedMs < visitor.told.backlogMs) continue;
      visitor.send({ type: 'row', slot, row: store.backlog.copy(slot, 1) });
    }
    visitor.told.backlogMs = now();
  }
}
