/**
 * Checks what a server saw on a real client's message socket.
 *
 * The server gives each account its turns at different rounds, so two traces can't be laid side by side. Instead each
 * is held to what the server's own announcements prescribe, which is a function of nothing secret.
 */
import {
  type MessageClientFrame,
  messageClientFrames,
  messageServerFrames,
  READ_PIECE_BYTES,
} from '@sotto/shared/messages/frames';
import { asksOf, type Duties, KNOCK_BYTES, TUPLE_BYTES } from '@sotto/shared/messages/plan';
import type { PirScheme } from '@sotto/shared/pir';

/** A starved process, or a lost connection, can leave a round unfinished. */
const MAX_UNFINISHED = { share: 0.25, inARow: 3 } as const;

interface Round {
  readonly atMs: number;
  readonly due: readonly string[];
  readonly sent: string[];
}

function describe(frame: MessageClientFrame): string {
  const fields = Object.entries(frame).map(([name, value]) =>
    value instanceof Uint8Array ? `${name}=${value.length} bytes` : `${name}=${value}`,
  );
  return fields.sort().join(' ');
}

function prescribed(scheme: PirScheme, duties: Duties): MessageClientFrame[] {
  const { round } = duties;
  const frames = asksOf(scheme, duties).flatMap(({ queryBytes }, index) =>
    Array.from({ length: Math.ceil(queryBytes / READ_PIECE_BYTES) }, (_, at): MessageClientFrame => {
      const piece = new Uint8Array(Math.min(READ_PIECE_BYTES, queryBytes - at * READ_PIECE_BYTES));
      return { type: 'read', round, index, piece };
    }),
  );
  frames.push({ type: 'deposit', round: round + 1, tuple: new Uint8Array(TUPLE_BYTES) });
  if (duties.knock) frames.push({ type: 'knock', round: round + 1, knock: new Uint8Array(KNOCK_BYTES) });
  return frames;
}

/** The opening exchange has frames of another format. */
function attempt<T>(decode: () => T): T | undefined {
  try {
    return decode();
  } catch {
    return undefined;
  }
}

export class MessageTrace {
  readonly #rounds = new Map<number, Round>();
  /** All that belongs to no round. */
  readonly #events: { readonly atMs: number; readonly what: string }[] = [];
  #scheme: PirScheme | undefined;

  event(what: string): void {
    this.#events.push({ atMs: Date.now(), what });
  }

  fromServer(bytes: Uint8Array): void {
    const frame = attempt(() => messageServerFrames.decode(bytes));
    if (frame?.type === 'welcome') this.#scheme = frame.plan.scheme;
    if (frame?.type !== 'duties' || !this.#scheme) return;
    const due = prescribed(this.#scheme, frame.duties).map(describe);
    this.#rounds.set(frame.duties.round, { atMs: Date.now(), due, sent: [] });
  }

  fromClient(bytes: Uint8Array): void {
    const frame = attempt(() => messageClientFrames.decode(bytes));
    const round =
      frame && 'round' in frame && this.#rounds.get(frame.round - (frame.type === 'read' ? 0 : 1));
    if (round) round.sent.push(describe(frame));
    else this.event(`${frame?.type ?? `frame ${bytes[0]}`} of ${bytes.length} bytes`);
  }

  /** How many rounds began between two times. */
  countRounds(fromMs: number, toMs: number): number {
    return this.#roundsIn(fromMs, toMs).length;
  }

  /** Every way in which this trace departs from what was prescribed, or from an idle client's events, in words. */
  departures(idle: MessageTrace, fromMs: number, toMs: number): string[] {
    const [x, y] = [idle, this].map((trace) =>
      trace.#events.flatMap(({ atMs, what }) => (atMs >= fromMs && atMs <= toMs ? [what] : [])).join('; '),
    );
    const found = x === y ? [] : [`events: ${x} against ${y}`];
    const rounds = this.#roundsIn(fromMs, toMs);
    let [unfinished, inARow] = [0, 0];
    for (const { due, sent } of rounds) {
      const at = sent.findIndex((frame, place) => frame !== due[place]);
      if (at >= 0) found.push(`${due[at] ?? 'nothing'} was due, and ${sent[at]} came`);
      inARow = sent.length < due.length ? inARow + 1 : 0;
      if (inARow > 0) unfinished++;
      if (inARow === MAX_UNFINISHED.inARow + 1) found.push(`${inARow} rounds in a row were unfinished`);
    }
    if (unfinished > MAX_UNFINISHED.share * rounds.length)
      found.push(`${unfinished} of ${rounds.length} rounds were unfinished`);
    return found.map((departure) => `messages: ${departure}`);
  }

  #roundsIn(fromMs: number, toMs: number): Round[] {
    return [...this.#rounds.values()].filter(({ atMs }) => atMs >= fromMs && atMs <= toMs);
  }
}
