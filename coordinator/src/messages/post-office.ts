/** The server's side of messages, as a service: it admits clients, and routes their frames. It does no IO of its own. */
import { expectLength, FormatError, pack } from '@sotto/shared/bytes';
import { type MessageClientFrame, messageClientFrames } from '@sotto/shared/messages/frames';
import {
  CARD_BYTES,
  CARD_ID_BYTES,
  LISTING_BYTES,
  type MessagePlan,
  PACE,
  ROUND_STEPS,
  ROW_BYTES,
} from '@sotto/shared/messages/plan';
import { TABLE_LIMITS } from '@sotto/shared/pir';
import { RateLimit } from '@sotto/shared/rate-limit';
import { CLOSE } from '@sotto/shared/wire/frames';
import type { Member, Peer, Service } from '../connections/service.ts';
import { Rejection } from '../connections/transport.ts';
import type { PrivateTable } from '../pir/private-table.ts';
import type { Database } from '../storage/database.ts';
import type { Journal } from '../storage/journal.ts';
import type { Listings } from './directory.ts';
import { LiveTable } from './live-table.ts';
import { type NewSlots, noSlot } from './new-slots.ts';
import { PostStore } from './post-store.ts';
import { Rounds } from './rounds.ts';
import { Shelves, type ShelvesOptions } from './shelves.ts';
import { Visitor } from './visitor.ts';

export interface PostOfficeOptions extends Pick<ShelvesOptions, 'tables' | 'batchFromRows'> {
  readonly plan: MessagePlan;
  readonly database: Database;
  readonly journal: Journal;
  /** Its rows are tuples. */
  readonly liveTable: PrivateTable;
  /** Without it, anyone gets a slot while the table has room. */
  readonly newSlots?: NewSlots;
  /** Without it, nobody found by contact discovery has a card. */
  readonly listings?: Listings | undefined;
  now(): number;
  removeAccount(accountKey: Uint8Array): Promise<void>;
  /** The database has refused a change. */
  failed(error: unknown): void;
}

const CLAIMS = { costMs: 10_000, burstMs: 200_000 } as const;
const CANT_STORE = "the server can't store anything now";

export class PostOffice implements Service {
  readonly tickMs: number;
  readonly silenceMs: number;
  readonly #options: PostOfficeOptions;
  readonly #store: PostStore;
  readonly #live: LiveTable;
  readonly #shelves: Shelves;
  readonly #rounds: Rounds;
  readonly #visitors = new Set<Visitor>();

  constructor(options: PostOfficeOptions) {
    const { plan } = options;
    this.tickMs = plan.roundMs / ROUND_STEPS;
    this.silenceMs = 15_000 + (PACE.saver.visit + 2) * plan.roundMs;
    this.#options = options;
    const live = new LiveTable(plan, options.liveTable);
    const maxSlots = TABLE_LIMITS[plan.scheme].bytes / ROW_BYTES;
    const store = new PostStore({ ...options, maxSlots, deposited: (entries) => live.add(entries) });
    this.#live = live;
    this.#store = store;
    this.#shelves = new Shelves({ ...options, store });
    this.#rounds = new Rounds({ ...options, store, live, shelves: this.#shelves, visitors: this.#visitors });
  }

  get online(): number {
    return this.#visitors.size;
  }

  get accounts(): number {
    return this.#store.slots;
  }

  join(peer: Peer): Member {
    let state: Visitor | 'silent' | 'entering' | 'gone' = 'silent';
    const limit = (): RateLimit => new RateLimit(CLAIMS.costMs, CLAIMS.burstMs);
    const claims = { claim: limit(), list: limit() };
    return {
      waiting: false,
      receive: (bytes, nowMs) => {
        const frame = messageClientFrames.decode(bytes);
        if (state === 'silent' && frame.type === 'join') {
          state = 'entering';
          this.#enter(peer, frame, (visitor) => {
            if (state === 'gone') return false;
            state = visitor;
            return true;
          });
        } else if (state instanceof Visitor && frame.type !== 'join') {
          if ((frame.type === 'claim' || frame.type === 'list') && !claims[frame.type].take(nowMs))
            throw new Rejection(CLOSE.tooFast, 'too many claims');
          this.#receive(state, frame);
        } else throw new FormatError(`a ${frame.type} frame came out of turn`);
        return 'reliable';
      },
      leave: () => {
        if (state instanceof Visitor) {
          state.withdraw?.();
          this.#visitors.delete(state);
        }
        state = 'gone';
      },
    };
  }

  close(tick: number): Promise<void> {
    return this.#rounds.step(tick);
  }

  shutDown(): void {
    this.#shelves.close();
    this.#options.liveTable.close();
  }

  /** `seat` says whether the client is still there. */
  #enter(
    peer: Peer,
    { saver, generation }: MessageClientFrame & { type: 'join' },
    seat: (visitor: Visitor) => boolean,
  ): void {
    const { plan, newSlots, now } = this.#options;
    // A device that the identity has left must not push out the one that it moved to.
    const moved = (): Rejection => new Rejection(CLOSE.moved, 'this identity has moved to another device');
    const known = this.#store.generationOf(peer.accountKey);
    if (known === undefined) newSlots?.take(peer.network, this.#store.taken, now());
    else if (known > generation) throw moved();
    peer.supersede();
    peer.enrol();
    this.#whenStored(peer, async () => {
      const holder = await this.#store.enter(peer.accountKey, generation);
      if (!holder) throw noSlot();
      if (holder.generation > generation) throw moved();
      const visitor = new Visitor(peer, plan, holder.slot, saver);
      if (!seat(visitor)) return;
      this.#visitors.add(visitor);
      visitor.send({ type: 'welcome', signature: peer.proof, plan, slot: holder.slot });
      this.#rounds.confirm(visitor);
    });
  }

  #receive(visitor: Visitor, frame: Exclude<MessageClientFrame, { type: 'join' }>): void {
    const { peer, slot } = visitor;
    if (frame.type === 'read') this.#read(visitor, frame);
    else if (frame.type === 'claim') {
      const card = new Uint8Array(frame.card);
      if (card.length > 0) expectLength('a card', card, CARD_BYTES);
      this.#whenStored(peer, async () => {
        const held = await this.#store.claim(slot, card);
        visitor.send({ type: 'claimed', held, id: card.subarray(0, CARD_ID_BYTES) });
      });
    } else if (frame.type === 'list') {
      const listing = new Uint8Array(frame.listing);
      if (listing.length > 0) expectLength('a listing', listing, LISTING_BYTES);
      this.#whenStored(peer, async () => this.#options.listings?.set(peer.accountKey, listing));
    } else if (frame.type === 'erase') {
      if (!this.#visitors.delete(visitor)) return;
      this.#whenStored(peer, async () => {
        await this.#store.erase(peer.accountKey);
        await this.#options.removeAccount(peer.accountKey);
        visitor.send({ type: 'erased' });
        peer.close(CLOSE.shutdown, 'the account is deleted');
      });
    } else visitor.hold(frame, this.#rounds.round);
  }

  #read(visitor: Visitor, frame: MessageClientFrame & { type: 'read' }): void {
    const read = visitor.assemble(frame, this.#rounds.round);
    if (!read) return;
    const { round, index } = frame;
    const reply = (answer: Uint8Array): void => visitor.send({ type: 'answer', round, index, answer });
    if (read.table === 'live')
      visitor.withdraw = this.#live.read(read.query, (common, own) => reply(pack([common, own])));
    // A table that is too busy gives no answer, and the client asks again at its next turn.
    else this.#shelves.answer(read.table, read.query).then(reply, () => undefined);
  }

  #whenStored(peer: Peer, work: () => Promise<void>): void {
    work().catch((error: unknown) => {
      if (error instanceof Rejection) peer.close(error.code, error.message);
      else {
        this.#options.failed(error);
        peer.close(CLOSE.internal, CANT_STORE);
      }
    });
  }
}
