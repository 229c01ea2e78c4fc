/** Checks one client's frames against the plan, and holds what they carry until its tick. */
import { expectLength, FormatError } from '@sotto/shared/bytes';
import { PHASE, type Profile, roundMs, roundTimeMs, tickTimeMs, voiceSizes } from '@sotto/shared/plan';
import type { ClientFrame, FrameOf } from '@sotto/shared/wire/frames';
import type { EncryptedQuery } from '../pir/private-table.ts';

/** No honest client sends further ahead of a tick than this. It bounds what an inbox can hold. */
const MAX_AHEAD_MS = 5000;

export interface InboxOptions {
  readonly profile: Profile;
  readonly joinedAtMs: number;
  /** A query may cover up to this many rows, since it can be on its way while the table shrinks. */
  readonly maxRows: number;
  /** If it returns true, it is done with the query's bytes, which are then overwritten. */
  query(round: number, query: EncryptedQuery): boolean;
}

/** The longest frame that an honest client sends, with room for its header. */
export function maxFrameBytes(profile: Profile, maxRows: number): number {
  const { keyBytes, selectorBytes } = voiceSizes(profile, maxRows);
  return Math.max(keyBytes, selectorBytes, profile.mailboxBytes) + 64;
}

interface Upload {
  tick: number;
  readonly mailbox: Uint8Array;
}

export class Inbox {
  /** What the client needs to know of its own timing, as in a beat. */
  uploadTick = 0;
  slackMs = 0;
  readonly #options: InboxOptions;
  readonly #profile: Profile;
  /** Oldest first. There is usually one at most. */
  readonly #uploads: Upload[] = [];
  /** The upload last taken, and the one before it, whose memory is used again. */
  #taken: Upload | undefined;
  #spare: Upload | undefined;
  readonly #tokens = new Map<number, Uint8Array>();
  #closedTick = 0;
  #tokenRound = 0;
  #queryRound = 0;
  /** Holds each round's key in turn. `#keyFilled` is absent between a selector and the next key. */
  #key: Uint8Array | undefined;
  #keyFilled: number | undefined;

  constructor(options: InboxOptions) {
    this.#options = options;
    this.#profile = options.profile;
  }

  /** Throws a `FormatError` for a frame that no honest client would send. */
  receive(frame: ClientFrame, nowMs: number): void {
    if (frame.type === 'upload') this.#upload(frame, nowMs);
    else if (frame.type === 'token') this.#token(frame, nowMs);
    else if (frame.type === 'key') this.#keyPiece(frame, nowMs);
    else if (frame.type === 'selector') this.#selector(frame, nowMs);
    else throw new FormatError(`a second ${frame.type} frame`);
  }

  /**
   * The upload for `tick`, or else one that came too late for the tick before. Each is used once at most, and its
   * bytes last until the next call.
   */
  takeMailbox(tick: number): Uint8Array | undefined {
    this.#closedTick = tick;
    this.#spare ??= this.#taken;
    this.#taken = undefined;
    while (this.#uploads[0] && this.#uploads[0].tick <= tick) this.#taken = this.#uploads.shift();
    return this.#taken && this.#taken.tick >= tick - 1 ? this.#taken.mailbox : undefined;
  }

  takeToken(round: number): Uint8Array | undefined {
    const token = this.#tokens.get(round);
    for (const held of this.#tokens.keys()) if (held <= round) this.#tokens.delete(held);
    return token;
  }

  /** Uploads are lossy, so they may come twice, out of order or far too late without anyone being at fault. */
  #upload({ tick, mailbox }: FrameOf<'upload'>, nowMs: number): void {
    expectLength('the mailbox', mailbox, this.#profile.mailboxBytes);
    const dueMs = tickTimeMs(this.#profile, tick);
    this.#checkTime('tick', tick, dueMs, nowMs);
    if (tick <= this.uploadTick) return;
    this.uploadTick = tick;
    this.slackMs = dueMs - nowMs;
    if (tick < this.#closedTick) return;
    const upload = this.#spare ?? { tick, mailbox: new Uint8Array(mailbox.length) };
    this.#spare = undefined;
    upload.tick = tick;
    upload.mailbox.set(mailbox);
    this.#uploads.push(upload);
  }

  #token({ round, token }: FrameOf<'token'>, nowMs: number): void {
    if (round <= this.#tokenRound)
      throw new FormatError(`a token for round ${round} after ${this.#tokenRound}`);
    this.#checkTime('round', round, roundTimeMs(this.#profile, round), nowMs);
    this.#tokenRound = round;
    // A frame's fields are views of a socket's buffer, which they would keep alive.
    this.#tokens.set(round, new Uint8Array(token));
  }

  #keyPiece({ round, offset, piece }: FrameOf<'key'>, nowMs: number): void {
    if (this.#keyFilled === undefined || round !== this.#queryRound) {
      if (round <= this.#queryRound)
        throw new FormatError(`a key for round ${round} after ${this.#queryRound}`);
      // A key starts out a round before its query.
      this.#checkTime('round', round, this.#queryTimeMs(round), nowMs + roundMs(this.#profile));
      this.#queryRound = round;
      this.#keyFilled = 0;
    }
    this.#key ??= new Uint8Array(voiceSizes(this.#profile, 1).keyBytes);
    if (offset !== this.#keyFilled)
      throw new FormatError(`a key piece at byte ${offset}, expected ${this.#keyFilled}`);
    if (offset + piece.length > this.#key.length) {
      throw new FormatError(`the key has ${offset + piece.length} bytes, expected ${this.#key.length}`);
    }
    this.#key.set(piece, offset);
    this.#keyFilled += piece.length;
  }

  #selector({ round, rows, selector }: FrameOf<'selector'>, nowMs: number): void {
    const key = this.#key;
    if (!key || round !== this.#queryRound || this.#keyFilled !== key.length) {
      throw new FormatError(`a selector for round ${round} before the whole of its key`);
    }
    this.#checkTime('round', round, this.#queryTimeMs(round), nowMs);
    const most = this.#options.maxRows;
    if (rows < 1 || rows > most) throw new FormatError(`a query for ${rows} rows, expected 1 to ${most}`);
    expectLength('the selector', selector, voiceSizes(this.#profile, rows).selectorBytes);
    this.#keyFilled = undefined;
    if (!this.#options.query(round, { rows, key, selector })) this.#key = undefined;
  }

  #queryTimeMs(round: number): number {
    return roundTimeMs(this.#profile, round) + tickTimeMs(this.#profile, PHASE.query);
  }

  /** With rounds that only increase, this holds a client to one token and one query a round. */
  #checkTime(unit: 'tick' | 'round', at: number, dueMs: number, nowMs: number): void {
    if (dueMs > nowMs + MAX_AHEAD_MS) throw new FormatError(`${unit} ${at} is too far ahead`);
    if (dueMs < this.#options.joinedAtMs - this.#profile.tickMs) {
      throw new FormatError(`${unit} ${at} is from before this connection`);
    }
  }
}
