/** Collects what the server tells everyone between a client's rounds. However much comes, it holds a bounded amount. */
import { FormatError } from '../bytes.ts';
import type { MessageServerFrame } from './frames.ts';
import {
  KNOCK_ENTRY_BYTES,
  LABEL_BYTES,
  LIVE_ROUNDS,
  MAX_KNOCK_ENTRIES,
  WHOLE_BACKLOG_ROWS,
} from './plan.ts';

export const MAX_LIVE_ROWS: number = 2 ** 20;
/** A client that skips a round keeps the knocks of up to this many. */
const KNOCK_FRAMES = 4;

export interface Column {
  readonly round: number;
  readonly labels: Uint8Array;
}

export interface News {
  /** The live table's labels, oldest round first. */
  readonly columns: readonly Column[];
  /** Rows of a small backlog, by slot. */
  readonly rows: ReadonlyMap<number, Uint8Array>;
  readonly knocks: readonly Uint8Array[];
}

type NewsFrame = Extract<MessageServerFrame, { type: 'column' | 'row' | 'knocks' }>;

export class NewsDesk {
  #columns: Column[] = [];
  #rows = new Map<number, Uint8Array>();
  #knocks: Uint8Array[] = [];

  receive(frame: NewsFrame): void {
    if (frame.type === 'column') {
      checkEntries('labels', frame.labels, LABEL_BYTES, MAX_LIVE_ROWS);
      this.#columns = [...this.#columns, frame].slice(-LIVE_ROUNDS);
    } else if (frame.type === 'knocks') {
      checkEntries('knocks', frame.entries, KNOCK_ENTRY_BYTES, MAX_KNOCK_ENTRIES);
      this.#knocks = [...this.#knocks, frame.entries].slice(-KNOCK_FRAMES);
    } else if (frame.slot < WHOLE_BACKLOG_ROWS) {
      this.#rows.set(frame.slot, frame.row);
    } else {
      throw new FormatError(`row ${frame.slot} came whole, and only the first ${WHOLE_BACKLOG_ROWS} may`);
    }
  }

  take(): News {
    const news = { columns: this.#columns, rows: this.#rows, knocks: this.#knocks };
    this.#rows = new Map();
    this.#knocks = [];
    return news;
  }
}

function checkEntries(what: string, bytes: Uint8Array, size: number, most: number): void {
  if (bytes.length % size !== 0 || bytes.length > most * size) {
    throw new FormatError(`${bytes.length} bytes of ${what}, expected up to ${most} of ${size} bytes each`);
  }
}
