/** Makes each round's queries, and hands what they fetch to whoever wanted it. The work is the same when nobody does. */
import { pack } from '../bytes.ts';
import { type Pir, pirSizes } from '../pir.ts';
import type { ReadShape } from '../reads/layout.ts';
import { PrivateRead } from '../reads/private-read.ts';
import { BacklogReader } from './backlog-reader.ts';
import type { Head } from './head.ts';
import { type MessageParcel, PATIENCE_ROUNDS } from './line.ts';
import { LiveReader } from './live-reader.ts';
import { Lookups } from './lookups.ts';
import type { News } from './news.ts';
import { backlogShape, type Duties, directoryShape, type MessagePlan, TUPLE_BYTES } from './plan.ts';
import type { Feed, Strictness } from './streams.ts';

export interface ReaderPorts {
  readonly pir: Pir;
  readonly head: Head;
  feeds(): readonly Feed[];
  nowMs(): number;
  stage(parcel: MessageParcel): void;
  pause(): Promise<void>;
}

interface Read {
  readonly query: Uint8Array;
  take(answer: Uint8Array): void;
  dispose(): void;
}

export class Reader {
  readonly lookups = new Lookups(() => this.#ports.pause());
  readonly #ports: ReaderPorts;
  readonly #live = new LiveReader();
  readonly #backlog: BacklogReader;
  /** By round, oldest first, the reads that await their answer. */
  readonly #rounds = new Map<number, Map<number, Read>>();

  constructor(ports: ReaderPorts) {
    this.#ports = ports;
    this.#backlog = new BacklogReader(ports.head);
  }

  async begin(plan: MessagePlan, duties: Duties, news: News, strict: Strictness | undefined): Promise<void> {
    const { stage, pause, nowMs } = this.#ports;
    const { round } = duties;
    const reads = new Map<number, Read>();
    this.#rounds.set(round, reads);
    for (const old of [...this.#rounds.keys()].slice(0, -PATIENCE_ROUNDS)) this.#abandon(old);
    for (const [slot, row] of news.rows) {
      this.#backlog.add({ slot, turn: undefined }, row, round * plan.roundMs, { ...plan, nowMs: nowMs() });
    }
    this.openRows();

    const makers = [
      (): Read => this.#readLive(plan, duties, news, strict),
      ...this.#backlogReads(plan, duties, strict),
      ...(duties.readsDirectory ? [(): Read => this.#readDirectory(plan, duties)] : []),
    ];
    for (const [index, make] of makers.entries()) {
      if (index > 0) await pause();
      if (this.#rounds.get(round) !== reads) return;
      const read = make();
      reads.set(index, read);
      stage({ kind: index, round, bytes: read.query });
    }
  }

  /** Without an answer, the query did not go out. */
  answer(round: number, index: number, answer: Uint8Array | undefined): void {
    const read = this.#rounds.get(round)?.get(index);
    this.#rounds.get(round)?.delete(index);
    if (answer) read?.take(answer);
    read?.dispose();
  }

  /** Call it when there may be new feeds. */
  openRows(): void {
    this.#backlog.open(this.#ports.feeds);
  }

  /** Erases all queries. */
  reset(): void {
    for (const round of this.#rounds.keys()) this.#abandon(round);
  }

  #abandon(round: number): void {
    for (const read of this.#rounds.get(round)?.values() ?? []) read.dispose();
    this.#rounds.delete(round);
  }

  #readLive(
    { scheme, roundMs }: MessagePlan,
    { round, liveRows }: Duties,
    { columns }: News,
    strict: Strictness | undefined,
  ): Read {
    const { pir, feeds } = this.#ports;
    const chosen = this.#live.choose(
      feeds(),
      { round, roundMs, columns },
      ({ turn }) => !strict || turn === strict.turn,
    );
    const wanted = chosen && chosen.row < liveRows ? chosen : undefined;
    const draft = pir.draft(scheme, TUPLE_BYTES);
    const query = draft.aim(wanted?.row ?? 0, liveRows);
    const { commonBytes } = pirSizes(scheme, { rows: liveRows, width: TUPLE_BYTES });
    return {
      query: pack([draft.key, query.selector]),
      take(answer) {
        const record = query.decode(answer.subarray(0, commonBytes), answer.subarray(commonBytes));
        if (wanted && feeds().includes(wanted.feed)) wanted.take(record);
      },
      dispose: () => query.dispose(),
    };
  }

  #backlogReads(plan: MessagePlan, { backlog }: Duties, strict: Strictness | undefined): (() => Read)[] {
    if (!backlog) return [];
    const { feeds, nowMs } = this.#ports;
    const { ages, times, reads, batched, timeMs } = backlog;
    const chosen = this.#backlog.choose(feeds(), backlog, plan.roundMs, strict?.cycle);
    return Array.from({ length: times }, (_, time) => (): Read => {
      const rows = chosen.slice(time * reads, (time + 1) * reads);
      const slots = [...new Set(rows.map(({ slot }) => slot))];
      return this.#readRecords(backlogShape(plan.scheme, ages.length, reads, batched), slots, (records) => {
        for (const row of rows) {
          const bytes = records.get(row.slot);
          if (bytes) this.#backlog.add(row, bytes, timeMs, { ...plan, nowMs: nowMs() });
          this.openRows();
        }
      });
    });
  }

  #readDirectory({ scheme }: MessagePlan, { directory }: Duties): Read {
    const lookup = this.lookups.next(directory);
    return this.#readRecords(directoryShape(scheme, directory), lookup ? [lookup.bucket] : [], (records) => {
      for (const cards of records.values()) lookup?.take(cards);
    });
  }

  #readRecords(
    shape: ReadShape,
    wanted: readonly number[],
    take: (records: Map<number, Uint8Array>) => void,
  ): Read {
    const read = new PrivateRead(this.#ports.pir, shape, wanted);
    return { query: read.query, take: (answer) => take(read.decode(answer)), dispose: () => read.dispose() };
  }
}
