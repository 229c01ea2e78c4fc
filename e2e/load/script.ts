/** What a made-up client sends in each tick: a fresh mailbox, and a fresh token and real query in each round. */
import { randomBytes } from 'node:crypto';
import { Uplink } from '@sotto/shared/connection/uplink';
import { split } from '@sotto/shared/datagrams/pieces';
import type { Pir, Query, QueryDraft } from '@sotto/shared/pir';
import { PHASE, type Plan, phaseOf, queryRoundOf, roundOf, TOKEN_BYTES } from '@sotto/shared/plan';
import { clientFrames } from '@sotto/shared/wire/codec';
import type { ClientFrame } from '@sotto/shared/wire/frames';
import { framed } from './socket.ts';

/** An answer that is later than this can no longer be checked, and counts as missed. */
const KEPT_MS = 10_000;

export interface Aim<Target> {
  readonly row: number;
  readonly target: Target;
}

/** One tick's frames, ready to send. */
export interface Turn {
  /** For the WebSocket: all of them, and all but the upload. */
  readonly all: Buffer;
  readonly reliable: Buffer;
  /** The upload, for a data channel. */
  readonly datagrams: readonly Uint8Array[];
}

/** The upload is the first of `frames`. */
function turnOf(tick: number, frames: readonly ClientFrame[]): Turn {
  const [upload = new Uint8Array(), ...others] = frames.map(clientFrames.encode);
  const reliable = framed(others);
  return { all: Buffer.concat([framed([upload]), reliable]), reliable, datagrams: split(tick, upload) };
}

/** One client may follow a script of its own, or any number may share one. */
export class Script<Target> {
  /** By tick, and by round. */
  readonly mailboxes = new Map<number, Buffer>();
  readonly tokens = new Map<number, Buffer>();
  readonly queries = new Map<number, { readonly query: Query; readonly target: Target }>();
  readonly #pir: Pir;
  readonly #aim: () => Aim<Target>;
  readonly #uplink = new Uplink();
  readonly #drafts = new Map<number, QueryDraft>();
  #latest: { readonly tick: number; readonly frames: ClientFrame[]; readonly turn: Turn } | undefined;

  constructor(pir: Pir, aim: () => Aim<Target>) {
    this.#pir = pir;
    this.#aim = aim;
  }

  /** Ticks must not decrease, nor skip. A client's first key piece catches up on all that were due before. */
  turn(plan: Plan, tick: number, first: boolean): Turn {
    if (this.#latest?.tick !== tick) {
      const frames = this.#frames(plan, tick);
      this.#latest = { tick, frames, turn: turnOf(tick, frames) };
    }
    if (!first) return this.#latest.turn;
    const whole = (frame: ClientFrame): ClientFrame => {
      if (frame.type !== 'key') return frame;
      const piece = this.#draft(plan, frame.round).key.subarray(0, frame.offset + frame.piece.length);
      return { ...frame, offset: 0, piece };
    };
    return turnOf(tick, this.#latest.frames.map(whole));
  }

  /** Makes the next key now, instead of when its first piece is due. */
  draftAhead(plan: Plan, tick: number): void {
    this.#draft(plan, queryRoundOf(plan, tick) + 1);
  }

  /** Aims this round's query now, instead of when its selector is due. */
  aim(plan: Plan, round: number): void {
    if (this.queries.has(round)) return;
    const { row, target } = this.#aim();
    const query = this.#draft(plan, round).aim(Math.min(row, plan.queryRows - 1), plan.queryRows);
    this.queries.set(round, { query, target });
    this.#uplink.stage({ kind: 'selector', at: round, bytes: query.selector });
  }

  dispose(): void {
    for (const draft of this.#drafts.values()) draft.dispose();
    for (const { query } of this.queries.values()) query.dispose();
  }

  #frames(plan: Plan, tick: number): ClientFrame[] {
    const [round, phase] = [roundOf(plan, tick), phaseOf(plan, tick)];
    const mailbox = randomBytes(plan.mailboxBytes);
    this.mailboxes.set(tick, mailbox);
    this.#uplink.stage({ kind: 'mailbox', at: tick, bytes: mailbox });
    if (phase === PHASE.token) {
      const token = randomBytes(TOKEN_BYTES);
      this.tokens.set(round, token);
      this.#uplink.stage({ kind: 'token', at: round, bytes: token });
    }
    this.#draft(plan, queryRoundOf(plan, tick));
    if (phase === PHASE.query) this.aim(plan, round);

    const oldest = tick - Math.ceil(KEPT_MS / plan.tickMs);
    forget(this.mailboxes, oldest);
    forget(this.tokens, round - 1);
    forget(this.#drafts, round, (draft) => draft.dispose());
    forget(this.queries, roundOf(plan, oldest) - plan.channels - 1, ({ query }) => query.dispose());
    return this.#uplink.frames(plan, tick).frames;
  }

  #draft(plan: Plan, round: number): QueryDraft {
    let draft = this.#drafts.get(round);
    if (!draft) {
      draft = this.#pir.draft(plan.scheme, plan.mailboxBytes);
      this.#drafts.set(round, draft);
      this.#uplink.stage({ kind: 'key', at: round, bytes: draft.key });
    }
    return draft;
  }
}

function forget<Value>(kept: Map<number, Value>, oldest: number, dispose?: (value: Value) => void): void {
  for (const [at, value] of kept) {
    if (at >= oldest) return;
    dispose?.(value);
    kept.delete(at);
  }
}
