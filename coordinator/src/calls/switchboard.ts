/**
 * The server's side of calls: each tick it publishes everyone's mailboxes and returns their answers, and each
 * round it sends out everyone's tokens. It treats all members alike, as it can't tell who is in a call.
 */
import { channelOf, PHASE, type Profile, queryTag, roundOf, tickTimeMs } from '@sotto/shared/plan';
import { AnswerEncoder } from '@sotto/shared/wire/answer-encoder';
import { clientFrames, serverFrames } from '@sotto/shared/wire/codec';
import { type Beat, CLOSE, deliveryOf } from '@sotto/shared/wire/frames';
import type { Member, Peer, Service } from '../connections/service.ts';
import { Rejection } from '../connections/transport.ts';
import type { PrivateTable, Reader } from '../pir/private-table.ts';
import { Inbox } from './inbox.ts';
import { QueryGate } from './query-gate.ts';
import { LocalRows, type Rows } from './rows.ts';

export interface SwitchboardOptions {
  readonly profile: Profile;
  readonly minRows: number;
  readonly maxRows: number;
  readonly table: PrivateTable;
  /** A cluster's. Without them, the table holds this server's clients alone. */
  readonly rows?: Rows | undefined;
  /** Whether the server runs an echo contact. */
  readonly echo?: boolean;
  now(): number;
  /** Asked when the server is full. An account with priority waits for the next free row, and is not refused. */
  claimPriority?(accountKey: Uint8Array): boolean;
  /** Gets the cost of each tick that had anyone to answer. */
  measured?(cost: TickCost): void;
}

export type TickCost = Awaited<ReturnType<PrivateTable['publish']>>;

interface Seated {
  readonly inbox: Inbox;
  readonly reader: Reader;
  answeredTick: number;
}

export const WAITING: Uint8Array = serverFrames.encode({ type: 'waiting' });
const WAITING_NOTICE_MS = 4000;
/** The most accounts with priority that wait at a full server. */
const PRIORITY_PLACES = 256;

export class Switchboard implements Service {
  readonly profile: Profile;
  readonly tickMs: number;
  readonly silenceMs = 15_000;
  readonly #options: SwitchboardOptions;
  readonly #gate: QueryGate<Peer>;
  readonly #rows: Rows;
  readonly #seated = new Map<Peer, Seated>();
  /** In order of arrival. */
  readonly #waiting = new Set<Peer>();
  readonly #answers = new AnswerEncoder();
  #dialedRound = 0;

  constructor(options: SwitchboardOptions) {
    this.profile = options.profile;
    this.tickMs = options.profile.tickMs;
    this.#options = options;
    this.#gate = new QueryGate(options.profile);
    this.#rows = options.rows ?? new LocalRows(options);
  }

  /** The rows that a new query covers. In a cluster they are for every node's clients. */
  get queryRows(): number {
    return this.#rows.capacity.queryRows;
  }

  join(peer: Peer): Member {
    peer.supersede();
    const excess = this.#seated.size + this.#waiting.size - this.#rows.limit;
    if (excess >= PRIORITY_PLACES || (excess >= 0 && !this.#options.claimPriority?.(peer.accountKey))) {
      throw new Rejection(CLOSE.full, 'the server is full');
    }
    // Only now, so that a full server stores no new account.
    peer.enrol();
    this.#waiting.add(peer);
    this.#admit();
    if (this.#waiting.has(peer)) peer.send(WAITING, 'reliable');

    const waiting = this.#waiting;
    return {
      get waiting() {
        return waiting.has(peer);
      },
      receive: (bytes, nowMs) => {
        const frame = clientFrames.decode(bytes);
        const seated = this.#seated.get(peer);
        if (!seated) throw new Rejection(CLOSE.badFrame, `a ${frame.type} frame before the welcome`);
        seated.inbox.receive(frame, nowMs);
        return deliveryOf(frame);
      },
      leave: () => {
        const seated = this.#seated.get(peer);
        seated?.reader.close();
        this.#gate.forget(peer);
        if (seated) this.#rows.release(seated.inbox);
        this.#seated.delete(peer);
        this.#waiting.delete(peer);
      },
    };
  }

  /** Ticks must increase, and may skip. Resolves when this one's answers have gone out. */
  async close(tick: number): Promise<void> {
    const { profile, table } = this.#options;
    if (this.#rows.exchange) await this.#rows.exchange(tick, this.#waiting.size);
    this.#rows.enter(roundOf(profile, tick));
    const published = this.#seated.size > 0 ? table.publish(tick, this.#rows.mailboxes(tick)) : undefined;

    // Answers carry the beat. Whoever is not getting answers needs it by itself.
    for (const [peer, { inbox, answeredTick }] of this.#seated) {
      if (answeredTick < tick - 1) {
        peer.send(serverFrames.encode({ type: 'beat', beat: this.#beat(tick, inbox) }), 'lossy');
      }
    }
    const round = roundOf(profile, tick);
    if (round === roundOf(profile, tick - PHASE.dial) && round > this.#dialedRound) this.#dial(round);
    this.#admit();
    if (tick % Math.ceil(WAITING_NOTICE_MS / profile.tickMs) === 0) {
      for (const peer of this.#waiting) peer.send(WAITING, 'reliable');
    }
    const cost = await published;
    this.#gate.open();
    if (cost) this.#options.measured?.(cost);
  }

  #dial(round: number): void {
    this.#dialedRound = round;
    const tokens = this.#rows.tokens(round);
    this.#broadcast(serverFrames.encode({ type: 'dial', round, tokens }));
    this.#rows.review(round, this.#waiting.size);
    const { announced } = this.#rows;
    if (announced) this.#broadcast(serverFrames.encode({ type: 'capacity', ...announced }));
  }

  #admit(): void {
    for (const peer of this.#waiting) {
      if (!this.#rows.vacant) return;
      this.#waiting.delete(peer);
      const seated = this.#equip(peer);
      this.#rows.seat(seated.inbox);
      this.#seated.set(peer, seated);
      const plan = { ...this.profile, ...this.#rows.capacity };
      const echo = this.#options.echo ?? false;
      peer.send(serverFrames.encode({ type: 'welcome', signature: peer.proof, echo, plan }), 'reliable');
      const { announced } = this.#rows;
      if (announced) peer.send(serverFrames.encode({ type: 'capacity', ...announced }), 'reliable');
    }
  }

  #equip(peer: Peer): Seated {
    const { profile, table } = this.#options;
    const reader = table.addReader(profile.channels, ({ version, common, channels }) => {
      seated.answeredTick = version;
      const beat = this.#beat(version, inbox);
      peer.lend(this.#answers.encode({ type: 'answer', beat, common, channels }));
    });
    const inbox = new Inbox({
      profile,
      joinedAtMs: this.#options.now(),
      maxRows: this.#options.maxRows,
      query: (round, query) =>
        this.#gate.pass(peer, query.key.length + query.selector.length, () =>
          reader.setQuery(channelOf(profile, round), query, queryTag(round)),
        ),
    });
    const seated: Seated = { inbox, reader, answeredTick: 0 };
    return seated;
  }

  #beat(tick: number, inbox: Inbox): Beat {
    const { uploadTick, slackMs } = inbox;
    return { tick, ageMs: this.#options.now() - tickTimeMs(this.profile, tick), uploadTick, slackMs };
  }

  #broadcast(bytes: Uint8Array): void {
    for (const peer of this.#seated.keys()) peer.send(bytes, 'reliable');
  }
}
