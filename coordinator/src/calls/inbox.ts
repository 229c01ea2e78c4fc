/** Checks one client's frames against the plan, and holds what they carry until its tick. */
import { expectLength, FormatError } from '@sotto/shared/bytes';
import { PHASE, type Profile, roundMs, roundTimeMs, tickTimeMs, voiceSizes } from '@sotto/shared/plan';
import type { Beat, ClientFrame, FrameOf } from '@sotto/shared/wire/frames';
import type { EncryptedQuery } from '../pir/private-table.ts';

/** No honest client sends further ahead of a tick than this. It bounds what an inbox can hold. */
const MAX_AHEAD_MS = 5000;

export interface InboxOptions {
  readonly profile: Profile;
  readonly joinedAtMs: number;
  /** A query may cover up to this many rows, since it can be on its way while the table shrinks. */
  readonly maxRows: number;
  query(round: number, query: EncryptedQuery): void;
}

/** The longest frame that an honest client sends, with room for its header. */
export function maxFrameBytes(profile: Profile, maxRows: number): number {
  const { keyBytes, selectorBytes } = voiceSizes(profile, maxRows);
  return Math.max(keyBytes, selectorBytes, profile.mailboxBytes) + 64;
}

export class Inbox {
  readonly #options: InboxOptions;
  readonly #profile: Profile;
  readonly #uploads = new Map<number, Uint8Array>();
  readonly #tokens = new Map<number, Uint8Array>();
  #closedTick = 0;
  #newest: Pick<Beat, 'uploadTick' | 'slackMs'> = { uploadTick: 0, slackMs: 0 };
  #tokenRound = 0;
  #queryRound = 0;
  #key: { readonly round: number; readonly bytes: Uint8Array; filled: number } | undefined;

  constructor(options: InboxOptions) {
    this.#options = options;
    this.#profile = options.profile;
  }

  /** What the client needs to know of its own timing. */
  get newest(): Pick<Beat, 'uploadTick' | 'slackMs'> {
    return this.#newest;
  }

  /** Throws a `FormatError` for a frame that no honest client would send. */
  receive(frame: ClientFrame, nowMs: number): void {
    if (frame.type === 'upload') this.#upload(frame, nowMs);
    else if (frame.type === 'token') this.#token(frame, nowMs);
    else if (frame.type === 'key') this.#keyPiece(frame, nowMs);
    else if (frame.type === 'selector') this.#selector(frame, nowMs);
    else throw new FormatError(`a second ${frame.type} frame`);
  }

  /** The upload for `tick`, or else one that came too late for the tick before. Each is used once at most. */
  takeMailbox(tick: number): Uint8Array | undefined {
    const mailbox = this.#uploads.get(tick) ?? this.#uploads.get(tick - 1);
    dropThrough(this.#uploads, tick);
    this.#closedTick = tick;
    return mailbox;
  }

  takeToken(round: number): Uint8Array | undefined {
    const token = this.#tokens.get(round);
    dropThrough(this.#tokens, round);
    return token;
  }

  /** Uploads are lossy, so they may come twice, out of order or far too late without anyone being at fault. */
  #upload({ tick, mailbox }: FrameOf<'upload'>, nowMs: number): void {
    expectLength('the mailbox', mailbox, this.#profile.mailboxBytes);
    const dueMs = tickTimeMs(this.#profile, tick);
    this.#checkTime(`tick ${tick}`, dueMs, nowMs);
    if (tick <= this.#newest.uploadTick) return;
    this.#newest = { uploadTick: tick, slackMs: dueMs - nowMs };
    if (tick >= this.#closedTick) this.#uploads.set(tick, copy(mailbox));
  }

  #token({ round, token }: FrameOf<'token'>, nowMs: number): void {
    if (round <= this.#tokenRound)
      throw new FormatError(`a token for round ${round} after ${this.#tokenRound}`);
    this.#checkTime(`round ${round}`, roundTimeMs(this.#profile, round), nowMs);
    this.#tokenRound = round;
    this.#tokens.set(round, copy(token));
  }

  #keyPiece({ round, offset, piece }: FrameOf<'key'>, nowMs: number): void {
    if (this.#key?.round !== round) {
      if (round <= this.#queryRound)
        throw new FormatError(`a key for round ${round} after ${this.#queryRound}`);
      // A key starts out a round before its query.
      this.#checkTime(`round ${round}`, this.#queryTimeMs(round), nowMs + roundMs(this.#profile));
      this.#queryRound = round;
      this.#key = { round, bytes: new Uint8Array(voiceSizes(this.#profile, 1).keyBytes), filled: 0 };
    }
    const key = this.#key;
    if (offset !== key.filled) throw new FormatError(`a key piece at byte ${offset}, expected ${key.filled}`);
    if (offset + piece.length > key.bytes.length) {
      throw new FormatError(`the key has ${offset + piece.length} bytes, expected ${key.bytes.length}`);
    }
    key.bytes.set(piece, offset);
    key.filled += piece.length;
  }

  #selector({ round, rows, selector }: FrameOf<'selector'>, nowMs: number): void {
    const key = this.#key;
    if (key?.round !== round || key.filled < key.bytes.length) {
      throw new FormatError(`a selector for round ${round} before the whole of its key`);
    }
    this.#checkTime(`round ${round}`, this.#queryTimeMs(round), nowMs);
    const most = this.#options.maxRows;
    if (rows < 1 || rows > most) throw new FormatError(`a query for ${rows} rows, expected 1 to ${most}`);
    expectLength('the selector', selector, voiceSizes(this.#profile, rows).selectorBytes);
    this.#key = undefined;
    this.#options.query(round, { rows, key: key.bytes, selector: copy(selector) });
  }

  #queryTimeMs(round: number): number {
    return roundTimeMs(this.#profile, round) + tickTimeMs(this.#profile, PHASE.query);
  }

  /** With rounds that only increase, this holds a client to one token and one query a round. */
  #checkTime(what: string, dueMs: number, nowMs: number): void {
    if (dueMs > nowMs + MAX_AHEAD_MS) throw new FormatError(`${what} is too far ahead`);
    if (dueMs < this.#options.joinedAtMs - this.#profile.tickMs) {
      throw new FormatError(`${what} is from before this connection`);
    }
  }
}

/** A frame's fields are views of a socket's buffer, which they would keep alive. */
const copy = (view: Uint8Array): Uint8Array => new Uint8Array(view);

function dropThrough(held: Map<number, Uint8Array>, last: number): void {
  for (const key of held.keys()) if (key <= last) held.delete(key);
}
