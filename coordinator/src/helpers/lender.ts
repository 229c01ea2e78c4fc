/** Answers one worker's share of a table with the help of volunteers. Whatever they do, the answers are the same. */
import type { EncryptedQuery } from '../pir/private-table.ts';
import type { Answerer, AnswerSink, Replica, Snapshot } from '../pir/replica.ts';
import { WorkerRefusal } from '../pir/worker-process.ts';
import { parseTimings, type Timings } from '../pir/worker-protocol.ts';
import {
  Costs,
  KEY_ROWS,
  networkMs,
  productsOf,
  resultBytesOf,
  rowBytesOf,
  stripeOf,
  turnaroundMs,
} from './costs.ts';
import { Deck, shuffled } from './deck.ts';
import { type Desk, EPOCH_MS } from './desk.ts';
import { type Job, Loan, type Verdict } from './loan.ts';
import { Planner } from './planner.ts';
import { lendingRequests, msOf } from './requests.ts';
import type { LentTable, Slice } from './slice.ts';

/** Besides one credit for each second that it covers, a result earns one for this much work. */
const PRODUCTS_PER_CREDIT = 1e8;

export interface LenderOptions extends LentTable {
  readonly threads: number;
  /** The percentage of the lent work that there must be time to redo. */
  readonly reservePercent: number;
}

/** The version in hand. */
interface Turn {
  readonly replica: Replica;
  readonly snapshot: Snapshot;
  readonly queries: readonly EncryptedQuery[];
  readonly sink: AnswerSink;
  readonly deck: Deck;
  readonly startMs: number;
}

export class Lender implements Answerer {
  readonly #costs: Costs;
  readonly #planner: Planner;
  readonly #labels: { readonly table: string };
  #replica: Replica | undefined;
  #previous: ReadonlySet<EncryptedQuery> | undefined;
  /** The epoch in which the worker had no room for lending. */
  #refusedEpoch = -1;

  constructor(
    private readonly desk: Desk,
    private readonly options: LenderOptions,
  ) {
    this.#costs = new Costs(options.periodMs, EPOCH_MS, options.threads);
    this.#planner = new Planner(desk, options, this.#costs);
    this.#labels = { table: options.name };
  }

  answer(
    replica: Replica,
    snapshot: Snapshot,
    queries: readonly EncryptedQuery[],
    sink: AnswerSink,
  ): Promise<Timings> {
    const startMs = this.desk.timers.nowMs();
    const planner = this.#planner;
    if (replica !== this.#replica) {
      this.#replica = replica;
      planner.closed.length = 0;
      for (const slice of planner.slices) slice.dropSecret();
    }
    if (this.desk.volunteers.size === 0 || this.desk.epoch === this.#refusedEpoch) {
      this.rest();
      return this.#answerPlainly(replica, snapshot, queries, sink);
    }
    const current = new Set(queries);
    const previous = this.#previous;
    if (previous)
      this.#costs.countQueries(queries.filter((query) => !previous.has(query)).length, queries.length);
    this.#previous = current;
    planner.plan({ rows: snapshot.rows, queries: queries.length });
    this.#forgetClosed();
    if (planner.slices.size === 0) return this.#answerPlainly(replica, snapshot, queries, sink);
    return this.#lend({
      replica,
      snapshot,
      queries,
      sink,
      startMs,
      deck: new Deck(current, KEY_ROWS + snapshot.rows),
    });
  }

  rest(): void {
    this.#previous = undefined;
    this.#planner.closeAll();
    this.#forgetClosed();
  }

  close(): void {
    this.#replica = undefined;
    this.rest();
  }

  #forgetClosed(): void {
    const replica = this.#replica;
    for (const id of this.#planner.closed.splice(0)) {
      // It fails only if the worker or its table is gone, and the slice with it.
      replica?.process.call(lendingRequests.closeSlice(replica.spec.id, id)).catch(() => undefined);
    }
  }

  async #answerPlainly(
    replica: Replica,
    snapshot: Snapshot,
    queries: readonly EncryptedQuery[],
    sink: AnswerSink,
  ): Promise<Timings> {
    const timings = await replica.answer(snapshot, queries, sink);
    this.#costs.timeProduct(
      queries.length * (KEY_ROWS + snapshot.rows) * this.options.width,
      timings.productMs,
    );
    return timings;
  }

  /** Fills the seats that have come free, and says which slices have a job. Large ones choose first. */
  #assign({ deck, snapshot, startMs }: Turn): Job[] {
    const jobs: Job[] = [];
    for (const isLarge of [true, false]) {
      const slices = [...shuffled([...this.#planner.slices].filter((slice) => slice.isLarge === isLarge))];
      if (slices.length > 0) deck.claim(slices);
      for (const slice of slices) {
        const stripe = stripeOf(slice.range, snapshot.rows, this.options.width);
        if (!slice.turns.take(startMs)) continue;
        if (slice.isBusy) {
          this.#planner.late(slice, 1);
          continue;
        }
        const pays = !isLarge || this.#costs.savingMs(stripe, slice.taken) > 0;
        // A large slice has time for about the usual number of new queries ahead of its rows. The rest follow them.
        const loads = pays
          ? deck.deal(slice, isLarge ? 1.5 * this.#costs.churn * slice.taken + 4 : slice.target)
          : 0;
        slice.updateHelper();
        if (pays && slice.taken > 0) jobs.push({ slice, stripe, seats: slice.taken, loads });
        else if (isLarge) this.#grow(deck, { slice, stripe, loads });
      }
    }
    return jobs;
  }

  #grow(deck: Deck, { slice, stripe, loads }: Omit<Job, 'seats'>): void {
    deck.deal(slice, this.#planner.loadsLeft(slice, stripe, loads));
    slice.updateHelper();
  }

  /** Everything up to the first `await` is sent to the worker at once, so that no slot changes hands meanwhile. */
  async #lend(turn: Turn): Promise<Timings> {
    const { replica, snapshot, queries, sink } = turn;
    const jobs = this.#assign(turn);
    const isLarge = jobs.some(({ slice }) => slice.isLarge);
    // Small slices hold up only the queries that they seat. Large ones hold up all alike.
    const seated = new Set(isLarge ? undefined : jobs.flatMap(({ slice }) => [...slice.queries]));
    const places: Record<'lent' | 'direct', number[]> = { lent: [], direct: [] };
    for (const [place, query] of queries.entries())
      places[isLarge || seated.has(query) ? 'lent' : 'direct'].push(place);
    const at = (some: readonly number[]): EncryptedQuery[] =>
      some.map((place) => queries[place] as EncryptedQuery);
    const giving =
      (some: readonly number[]): AnswerSink['onOwn'] =>
      (own, index) =>
        sink.onOwn(own, some[index] as number);

    const loan = new Loan(replica, snapshot, queries.length);
    const direct = this.#answerPlainly(replica, snapshot, at(places.direct), {
      onCommon: (common) => sink.onCommon(common),
      onOwn: giving(places.direct),
    });
    // A slice grows only once its job has been described to the worker.
    const updates = [...this.#planner.slices].flatMap((slice) => slice.workerUpdate(replica));
    const replies = jobs.map((job) => loan.run(job, () => job.slice.isLarge && this.#grow(turn.deck, job)));
    const updated = updates.map((request) => loan.call(request));
    const slots = at(places.lent).map((query) => replica.slotOf(query));
    const ids = jobs.map(({ slice }) => slice.id);
    const lent = jobs.length > 0 ? loan.call(lendingRequests.lend(replica.spec.id, ids, slots)) : undefined;

    // Until the worker has agreed to all of this, its check could fail an honest result.
    const ready = Promise.all([direct, lent, Promise.all(updated)]);
    try {
      const [verdicts, [timings, ownShare, upkeep]] = await Promise.all([
        this.#collect(turn, loan, jobs, replies, ready),
        ready,
      ]);
      const recoveryMs = lent ? await loan.settle(slots.length, giving(places.lent)) : 0;
      const upkeepMs = upkeep.reduce((sum, done) => sum + (done.length > 0 ? msOf(done) : 0), 0);
      const checkMs = this.#account(jobs, verdicts, upkeepMs, recoveryMs);
      const ownMs = ownShare ? parseTimings(ownShare).productMs : 0;
      return { prepareMs: timings.prepareMs, productMs: timings.productMs + ownMs + checkMs + recoveryMs };
    } catch (error) {
      // If the worker could not do the plain part either, that is the shard's to deal with.
      for (const slice of this.#planner.slices) slice.dropSecret();
      const timings = await direct.catch((cause: unknown) => {
        if (cause instanceof WorkerRefusal) this.rest();
        throw cause;
      });
      if (!(error instanceof WorkerRefusal)) throw error;
      this.desk.services.log.warn(
        { cause: error.message },
        'a worker refused to lend, so helpers rest for this epoch',
      );
      this.#refusedEpoch = this.desk.epoch;
      this.rest();
      const stale = at(places.lent).filter((query) => !replica.holds(query));
      const again = replica.answer(snapshot, at(places.lent), {
        onCommon: () => undefined,
        onOwn: giving(places.lent),
      });
      for (const query of stale) replica.drop(query);
      return { prepareMs: timings.prepareMs, productMs: timings.productMs + (await again).productMs };
    }
  }

  /** Waits for each result until the deadline, and has it checked as soon as it is here. */
  async #collect(
    { startMs }: Turn,
    loan: Loan,
    jobs: readonly Job[],
    replies: readonly ReturnType<Loan['run']>[],
    ready: Promise<unknown>,
  ): Promise<Verdict[]> {
    const { timers } = this.desk;
    const products = jobs.reduce((sum, { stripe, seats }) => sum + productsOf(stripe, seats), 0);
    this.#planner.reserveMs = (this.#costs.redoMs(products) * this.options.reservePercent) / 100;
    const deadlineMs = this.#planner.deadlineMs(jobs.some(({ slice }) => slice.isLarge));
    let cancel = (): void => undefined;
    const deadline = new Promise<'missed'>((resolve) => {
      cancel = timers.setTimer(Math.max(0, startMs + deadlineMs - timers.nowMs()), () => resolve('missed'));
    });
    const judged = jobs.map(async (job, index) => {
      const reply = await Promise.race([replies[index] ?? deadline, deadline]);
      const { slice, stripe, seats, loads } = job;
      const pace = (timers.nowMs() - startMs) / turnaroundMs(slice.volunteer.offer, stripe, seats, loads);
      await ready;
      const verdict = await loan.judge(job, reply);
      if (verdict.outcome === 'accepted') this.#planner.onTime(slice, pace);
      else if (verdict.outcome === 'late') this.#planner.late(slice, pace);
      else if (verdict.outcome === 'rejected' && reply !== 'malformed') this.desk.bar(slice.volunteer);
      return verdict;
    });
    return Promise.all(judged).finally(cancel);
  }

  /** Gives credit and keeps the metrics. Returns the workers' time for checks and their upkeep. */
  #account(jobs: readonly Job[], verdicts: readonly Verdict[], upkeepMs: number, recoveryMs: number): number {
    const { metrics, records } = this.desk;
    const labels = this.#labels;
    let [checkMs, sparedMs] = [upkeepMs, 0];
    for (const [index, { slice, stripe, seats }] of jobs.entries()) {
      const { outcome, checkMs: ms } = verdicts[index] as Verdict;
      const products = productsOf(stripe, seats);
      checkMs += ms;
      sparedMs -= networkMs(rowBytesOf(stripe), resultBytesOf(stripe, seats), 1);
      metrics.lent.inc(labels, products);
      metrics.results.inc({ ...labels, outcome });
      if (outcome === 'rejected') metrics.rejected.inc(labels, products);
      if (outcome !== 'accepted') metrics.recovered.inc(labels, products);
      else {
        sparedMs += this.#costs.workMs(products);
        this.#costs.timeCheck(stripe, seats, ms);
        records.earn(
          slice.volunteer.account,
          this.options.periodMs + (1000 * products) / PRODUCTS_PER_CREDIT,
        );
      }
    }
    for (const slice of this.#planner.slices) sparedMs -= networkMs(takeLoaded(slice), 0, 0);
    metrics.checkSeconds.inc(labels, checkMs / 1000);
    metrics.recoverySeconds.inc(labels, recoveryMs / 1000);
    metrics.savedSeconds.inc(labels, (sparedMs - checkMs) / 1000);
    return checkMs;
  }
}

function takeLoaded(slice: Slice): number {
  const bytes = slice.loadedBytes;
  slice.loadedBytes = 0;
  return bytes;
}
