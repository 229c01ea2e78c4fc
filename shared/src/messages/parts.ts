/** Assembles a messenger's state from its records, and does what concerns all of its parts. */
import { identityOf } from '../contacts/book.ts';
import { DAY_MS, dayOf } from '../contacts/chain.ts';
import type { VaultKeeper } from '../vault-keeper.ts';
import type { Channel } from './channel.ts';
import type { Context } from './context.ts';
import { Conversations } from './conversations.ts';
import { Handle } from './handle.ts';
import { HEAD_KEY, type Head, loadHead } from './head.ts';
import { History, type Message } from './history.ts';
import { readLetter } from './letters.ts';
import { Pairs } from './pairs.ts';
import { RETENTION_DAYS } from './plan.ts';
import { Porch } from './porch.ts';
import { Rooms } from './rooms.ts';
import type { Records } from './store.ts';
import type { Feed, Source } from './streams.ts';
import { Visits } from './visits.ts';

/** How long Echo's channel is served after the user has written to it. By default the largest file takes a third of that. */
export const ECHO_AWAKE_MS = 60 * 60_000;

export interface PartsPorts extends Pick<Context, 'touched' | 'background'> {
  wallMs(): number;
  roundMs(): number;
  pause(): Promise<void>;
  /** Somebody's message is whole. */
  arrived(message: Message): void;
  /** There is a new feed. */
  opened(): void;
}

export class Parts {
  readonly head: Head;
  readonly history: History;
  readonly pairs: Pairs;
  readonly rooms: Rooms;
  readonly conversations: Conversations;
  readonly handle: Handle;
  readonly visits: Visits;
  readonly porch: Porch;
  readonly #context: Context;

  constructor(keeper: VaultKeeper, records: Records, ports: PartsPorts) {
    const head = loadHead(records);
    const history = new History(records, ports.touched);
    const context: Context = {
      keeper,
      records,
      history,
      identity: identityOf(keeper.vault),
      touched: ports.touched,
      background: ports.background,
      get nowMs() {
        return ports.wallMs();
      },
      get roundMs() {
        return ports.roundMs();
      },
      get slot() {
        return keeper.vault.slot ?? 0;
      },
      turnOf: (id) => history.turnOf(id),
      delivered(id) {
        const message = history.get(id);
        if (message) history.put({ ...message, state: 'delivered' });
      },
      file(conversationId, author, arrival) {
        const letter = readLetter(conversationId, author, arrival, ports.wallMs());
        const known = letter && history.get(letter.message.id);
        // After a restart, a message whose acknowledgement was lost comes again.
        if (!letter || (known && (known.state === 'received' || letter.message.state === 'arriving'))) return;
        if (history.wasCleared(letter.message)) return;
        const message = history.put(letter.message, letter.file);
        if (message.state === 'received') ports.arrived(message);
      },
    };
    this.#context = context;
    this.head = head;
    this.history = history;
    this.visits = new Visits(context);
    this.pairs = new Pairs(context, {
      control: (contactId, content) => this.rooms.control(contactId, content),
      replied: (contact, handover) => this.visits.reply(contact, handover),
      removed: (contactId) => this.rooms.contactRemoved(contactId),
    });
    this.rooms = new Rooms(context, this.pairs);
    this.conversations = new Conversations(context, this.pairs, this.rooms, this.visits);
    this.handle = new Handle(context);
    this.porch = new Porch(context, { ...ports, head, handle: this.handle });
  }

  get sources(): Source[] {
    return [...this.#served, ...this.visits.sources];
  }

  get feeds(): Feed[] {
    return [...this.#served.flatMap(({ feeds }) => feeds), ...this.porch.feeds];
  }

  get channels(): Channel[] {
    return [...this.pairs.channels, ...this.rooms.channels];
  }

  /**
   * The server can write as Echo, and would sense the user's other conversations from how soon it is answered. So
   * Echo gets no reads and no deposits but at the user's wish. This is its id while it gets none.
   */
  get pausedId(): string | undefined {
    const { keeper, nowMs } = this.#context;
    const echo = keeper.vault.contacts.find((contact) => contact.echo);
    const written =
      echo && this.history.of(echo.id).findLast(({ author, kind }) => !author && kind !== 'notice');
    return written && nowMs < written.timeMs + ECHO_AWAKE_MS ? undefined : echo?.id;
  }

  get #served(): Channel[] {
    const { pausedId } = this;
    return this.channels.filter(({ state }) => state.conversationId !== pausedId);
  }

  /** Call it at the start, and whenever the vault has changed. */
  followVault(): void {
    const { keeper } = this.#context;
    this.pairs.follow(keeper.vault);
    this.visits.follow(keeper.vault);
    if (this.head.standing !== 'imported') return;
    // The device that made the export may have gone on, and used keys and numbers that these records think are fresh.
    for (const channel of this.pairs.channels) channel.restart();
    this.rooms.restart();
    this.changeHead({ standing: 'active' });
  }

  changeHead(change: Partial<Head>): void {
    this.#context.records.put(HEAD_KEY, Object.assign(this.head, change));
  }

  /** Erases all from which a label or knock of more than 30 days before `timeMs` could be worked out. */
  forget(timeMs: number): void {
    const cutoffMs = timeMs - RETENTION_DAYS * DAY_MS;
    for (const channel of this.channels) channel.forget(dayOf(cutoffMs));
    this.rooms.forgetBefore(cutoffMs);
    this.porch.forgetBefore(cutoffMs);
    this.visits.follow(this.#context.keeper.vault);
    this.head.deposits = this.head.deposits.filter((deposit) => deposit.timeMs >= cutoffMs);
  }
}
