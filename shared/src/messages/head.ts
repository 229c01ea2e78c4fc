/** The record that is saved before every deposit: the user's choices, and what this device has sent and read. */
import { Refusal } from '../errors.ts';
import { MESSAGES_VERSION, type Records } from './store.ts';
import type { Mode } from './view.ts';

export const HEAD_KEY = 'head';

/** A tuple of our own that the server's row may still hold. */
export interface Deposit {
  readonly label: number;
  readonly timeMs: number;
  readonly sourceId: string;
  readonly seq: number | undefined;
}

export interface Head {
  readonly version: typeof MESSAGES_VERSION;
  mode: Mode;
  strict: boolean;
  /** The server refuses a device with a lower one than it has seen. */
  generation: number;
  /** `imported`: the sessions in these records may be stale. `retired`: the identity has left this device. */
  standing: 'active' | 'imported' | 'retired';
  /** No label is made for this round or an earlier one. */
  usedMs: number;
  deposits: Deposit[];
  /** For each feed, the time up to which its sender's row has been read. */
  readAtMs: Record<string, number>;
  /** Knocks from before this have been tried. */
  knocksTriedMs: number;
}

function checkedHead(stored: unknown): Head {
  if (stored === undefined) {
    const choices = { mode: 'calls', strict: false, generation: 0, standing: 'active' } as const;
    return { version: MESSAGES_VERSION, ...choices, usedMs: 0, deposits: [], readAtMs: {}, knocksTriedMs: 0 };
  }
  const version = (stored as { version?: unknown } | null)?.version;
  if (version === MESSAGES_VERSION) return stored as Head;
  throw new Refusal(
    typeof version === 'number' && version > MESSAGES_VERSION
      ? 'These messages were saved by a newer version of Sotto. Update Sotto to open them; nothing was changed.'
      : 'The saved messages are damaged, and were left as they are.',
  );
}

export const loadHead = (records: Records): Head => checkedHead(records.loaded<unknown>(HEAD_KEY)[0]);

/**
 * Marks the records of an export, so that the device which starts with them supersedes all others.
 * `replaced` is the head that the device had, which may be the same identity's.
 */
export function takeOver(records: Map<string, unknown>, nowMs: number, replaced?: unknown): void {
  const head = checkedHead(records.get(HEAD_KEY));
  const generation = Math.max(head.generation + 1, Math.floor(nowMs));
  const usedMs = Math.max(head.usedMs, checkedHead(replaced).usedMs, nowMs);
  records.set(HEAD_KEY, {
    ...head,
    generation,
    usedMs,
    standing: 'imported',
    deposits: [],
    readAtMs: {},
  } satisfies Head);
}
