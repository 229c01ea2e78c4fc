/**
 * A client's messages, round by round. It reaches the server only by staging content with its sender, and it saves
 * before it stages, so a reload at any moment reuses no key and acknowledges nothing that it has lost.
 */
import type { Credentials } from '../connection/messages.ts';
import { forgetBefore } from '../contacts/book.ts';
import { DAY_MS, KEY_GRACE_MS } from '../contacts/chain.ts';
import { Refusal } from '../errors.ts';
import type { Pir } from '../pir.ts';
import type { VaultKeeper } from '../vault-keeper.ts';
import type { ConnectionView } from '../view.ts';
import type { Pace } from './conversations.ts';
import { messageClientFrames } from './frames.ts';
import type { Head } from './head.ts';
import type { Message } from './history.ts';
import { readKnocks } from './knocks.ts';
import type { MessageCommand, MessageEvent, MessageParcel } from './line.ts';
import { Parts } from './parts.ts';
import {
  bytesPerHour,
  DEFAULT_ROUND_MS,
  type Duties,
  type MessagePlan,
  paceOf,
  RETENTION_DAYS,
} from './plan.ts';
import { Reader } from './reader.ts';
import { Scheduler } from './scheduler.ts';
import { type MessageStore, Records } from './store.ts';
import { readingTurn, type Strictness } from './streams.ts';
import { coverTuple } from './tuple.ts';
import type { MessageView, MessagingView } from './view.ts';

export interface MessagingPorts {
  readonly store: MessageStore;
  /** All that the store holds, except attachments. */
  readonly records: ReadonlyMap<string, unknown>;
  command(command: MessageCommand): void;
  /** Lets other events be handled. */
  pause(): Promise<void>;
  /** Somebody's message is whole. */
  arrived(message: MessageView): void;
}

export interface MessengerPorts extends MessagingPorts {
  readonly pir: Pir;
  wallMs(): number;
  changed(): void;
  failed(error: unknown): void;
}

export class Messenger {
  readonly parts: Parts;
  readonly reader: Reader;
  readonly #ports: MessengerPorts;
  readonly #keeper: VaultKeeper;
  readonly #records: Records;
  readonly #scheduler: Scheduler;
  readonly #revisions = new Map<string, number>();
  #connection: ConnectionView = { status: 'offline' };
  #plan: MessagePlan | undefined;
  #duties: Duties | undefined;
  #serverFailing = false;
  #touched = false;
  #arrivals: Message[] = [];
  #erasure: { resolve(): void; reject(error: Error): void } | undefined;

  constructor(keeper: VaultKeeper, ports: MessengerPorts) {
    this.#ports = ports;
    this.#keeper = keeper;
    this.#records = new Records(ports.store, ports.records);
    this.parts = new Parts(keeper, this.#records, {
      wallMs: ports.wallMs,
      pause: ports.pause,
      roundMs: () => this.#roundMs,
      touched: (id) => this.#touch(id),
      background: (work) => this.#background(work),
      arrived: (message) => this.#arrivals.push(message),
      opened: () => this.reader.openRows(),
    });
    const { head } = this.parts;
    this.#scheduler = new Scheduler(head);
    this.reader = new Reader({
      ...ports,
      head,
      nowMs: ports.wallMs,
      feeds: () => this.parts.feeds,
      stage: (parcel) => this.#stage(parcel),
    });
    this.followVault();
  }

  get connection(): ConnectionView {
    return this.parts.head.standing === 'retired'
      ? { status: 'halted', halt: { reason: 'moved' } }
      : this.#connection;
  }

  /** `callBytesPerHour` is what calls add. */
  view(callBytesPerHour: number): MessagingView {
    const { head, history, conversations, handle, porch, visits } = this.parts;
    const [plan, duties] = [this.#plan, this.#duties];
    const messages = plan && duties && bytesPerHour(plan, duties, false);
    return {
      connection: this.connection,
      mode: head.mode,
      strict: head.strict,
      ...(messages && {
        bytesPerHour: {
          calls: messages + callBytesPerHour,
          messages,
          saver: bytesPerHour(plan, duties, true),
        },
      }),
      strictTurnMs: history.cycle * this.#visitMs,
      serverFailing: this.#serverFailing,
      conversations: conversations.list(this.pace, this.#revisions),
      ...(handle.view && { handle: handle.view }),
      findable: handle.findable,
      ...porch.view,
      knocking: visits.view,
    };
  }

  get pace(): Pace {
    const { head, history, sources, pausedId } = this.parts;
    const cycle = head.strict ? history.cycle : undefined;
    const secured = this.#scheduler.secured(sources, cycle);
    return { pieceMs: this.#visitMs * (cycle ?? 1), pausedId, secured };
  }

  setOnline(credentials: Credentials | undefined): void {
    const { standing, mode, generation } = this.parts.head;
    const greeting = messageClientFrames.encode({ type: 'join', saver: mode === 'saver', generation });
    const online = credentials && standing !== 'retired';
    this.#ports.command(online ? { type: 'start', credentials, greeting } : { type: 'stop' });
  }

  choose(change: Partial<Pick<Head, 'mode' | 'strict' | 'standing'>>): void {
    this.parts.changeHead(change);
    this.#touched = true;
  }

  followVault(): void {
    this.parts.followVault();
    this.#background(this.#records.save());
  }

  /** Saves what has changed, and tells the user. */
  async commit(): Promise<void> {
    try {
      await this.#records.save();
    } finally {
      this.#report();
    }
  }

  /** Sends the user's card and listing, once their key is saved. */
  async claim(): Promise<void> {
    await this.commit();
    const { card, listing } = this.parts.handle;
    if (card) this.#stage({ kind: 'request', frame: { type: 'claim', card } });
    if (listing) this.#stage({ kind: 'request', frame: { type: 'list', listing } });
  }

  /** Resolves once the server says that it has erased the account. */
  erase(): Promise<void> {
    if (this.#connection.status !== 'online')
      throw new Refusal('You are not online. Go online to delete your account.');
    return new Promise((resolve, reject) => {
      this.#erasure = { resolve, reject };
      this.#stage({ kind: 'request', frame: { type: 'erase' } });
    });
  }

  handle(event: MessageEvent): void {
    const plan = this.#plan;
    if (event.type === 'status') this.#status(event.status);
    else if (event.type === 'welcome') this.#welcome(event);
    else if (event.type === 'stored') this.#stored(event);
    else if (event.type === 'claimed') this.parts.handle.settle(event.id, event.held);
    else if (event.type === 'erased') this.#erasure?.resolve();
    else if (event.type === 'compose' && plan) this.#background(this.#compose(plan, event.duties));
    else if (event.type === 'round' && plan) this.#round(plan, event);
    else if (event.type === 'answer') {
      this.reader.answer(event.round, event.index, event.answer);
      this.reader.openRows();
      for (const channel of this.parts.rooms.channels) channel.drain();
      // It is saved after every answer, so that the disk is as busy when there is no message.
      this.parts.changeHead({});
      this.#background(this.#records.save());
      return;
    }
    this.#report();
  }

  get #roundMs(): number {
    return this.#plan?.roundMs ?? DEFAULT_ROUND_MS;
  }

  get #visitMs(): number {
    return this.#roundMs * paceOf(this.parts.head.mode === 'saver').visit;
  }

  #strictness(round: number, turnOf: typeof readingTurn): Strictness | undefined {
    const { head, history } = this.parts;
    const { cycle } = history;
    return head.strict
      ? { cycle, turn: turnOf(Math.floor((round * this.#roundMs) / this.#visitMs), cycle) }
      : undefined;
  }

  #status(status: ConnectionView): void {
    this.#connection = status;
    this.#touched = true;
    if (status.status === 'online') return;
    this.reader.reset();
    this.#erasure?.reject(new Refusal('The connection broke before the server had answered. Try again.'));
    if (status.status === 'offline' || status.status === 'halted') this.reader.lookups.abandon();
  }

  #welcome({ plan, slot, serverKey }: Extract<MessageEvent, { type: 'welcome' }>): void {
    this.#plan = plan;
    this.#scheduler.reset();
    this.#background(
      this.#keeper.update((vault) =>
        vault.serverKey && vault.slot === slot
          ? vault
          : { ...vault, slot, serverKey: vault.serverKey ?? serverKey },
      ),
    );
    this.#background(this.claim());
  }

  #stored({ labels, failing }: Extract<MessageEvent, { type: 'stored' }>): void {
    this.#scheduler.confirm(labels);
    this.#touched ||= failing !== this.#serverFailing;
    this.#serverFailing = failing;
    this.parts.visits.touch();
    for (const { state } of this.parts.channels)
      if (state.outbox.length > 0) this.#touch(state.conversationId);
  }

  #round(plan: MessagePlan, { duties, news }: Extract<MessageEvent, { type: 'round' }>): void {
    const timeMs = duties.round * plan.roundMs;
    this.#touched ||= duties.liveRows !== this.#duties?.liveRows;
    this.#duties = duties;
    this.#background(this.reader.begin(plan, duties, news, this.#strictness(duties.round, readingTurn)));
    const knocks = readKnocks(news.knocks);
    this.parts.porch.hear(knocks, timeMs);
    this.parts.visits.hear(knocks);
    // Keys are erased by a time on which server and device agree, so that a wrong clock destroys nothing.
    this.parts.forget(timeMs);
    this.#background(this.#keeper.update((vault) => forgetBefore(vault, timeMs - KEY_GRACE_MS)));
    if (this.parts.handle.renew(timeMs - RETENTION_DAYS * DAY_MS)) this.#background(this.claim());
  }

  async #compose({ roundMs }: MessagePlan, { round, knock: knocks }: Duties): Promise<void> {
    const { parts } = this;
    const timeMs = (round + 1) * roundMs;
    if (timeMs <= parts.head.usedMs || parts.head.standing !== 'active') return;
    parts.changeHead({ usedMs: timeMs });
    const cover = coverTuple(this.#keeper.vault.cover, timeMs);
    const tuple = this.#scheduler.next(parts.sources, cover, {
      timeMs,
      roundMs,
      strict: this.#strictness(round + 1, (visit, cycle) => visit % cycle),
    });
    const knock = knocks ? parts.visits.nextKnock(timeMs) : undefined;
    await this.#records.save();
    this.#stage({ kind: 'deposit', round, bytes: tuple });
    if (knock) this.#stage({ kind: 'knock', round, bytes: knock });
  }

  #stage(parcel: MessageParcel): void {
    this.#ports.command({ type: 'stage', parcel });
  }

  #touch(conversationId: string): void {
    this.#revisions.set(conversationId, (this.#revisions.get(conversationId) ?? 0) + 1);
    this.#touched = true;
  }

  #background(work: Promise<unknown>): void {
    work.catch((error: unknown) => this.#ports.failed(error)).finally(() => this.#report());
  }

  #report(): void {
    if (!this.#touched) return;
    this.#touched = false;
    this.#ports.changed();
    const arrivals = this.#arrivals.splice(0);
    if (arrivals.length > 0) this.#background(this.#announce(arrivals));
  }

  /** Only once they are saved, or a reload would bring them again. */
  async #announce(arrivals: readonly Message[]): Promise<void> {
    await this.#records.save();
    for (const view of this.parts.conversations.views(arrivals, this.pace)) this.#ports.arrived(view);
  }
}
