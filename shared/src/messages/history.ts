/** The messages on this device, by conversation. Their order is that in which they were written here, or began to arrive. */
import { Refusal } from '../errors.ts';
import { FILE_PREFIX, type Records } from './store.ts';
import type { MessageView } from './view.ts';

const MAX_RESULTS = 100;
/** As many as a sender can have undelivered. */
const MAX_CLEARED = 1000;
/** The shortest cycle of strict scheduling. It doubles as conversations need. */
const LEAST_CYCLE = 4;

export interface Message extends Omit<MessageView, 'state' | 'progress' | 'deliveredTo'> {
  readonly order: number;
  /** Whether the user's own message is `waiting` or `sent` is worked out when it is shown. */
  readonly state: 'own' | 'delivered' | 'arriving' | 'received';
}

interface Thread {
  readonly id: string;
  readonly turn: number;
  readOrder: number;
  /** The random ends of the ids of others' messages that were erased last, since a restart can send those again. */
  cleared?: readonly string[];
}

interface Conversation {
  readonly thread: Thread;
  messages: Message[];
}

const endOf = (id: string): string => id.slice(id.lastIndexOf('/') + 1);
const folded = (text: string): string => text.normalize('NFKD').replace(/\p{M}/gu, '').toUpperCase();

export class History {
  readonly #records: Records;
  readonly #touched: (conversationId: string) => void;
  readonly #conversations = new Map<string, Conversation>();
  readonly #byId = new Map<string, Message>();
  #order = 0;

  constructor(records: Records, touched: (conversationId: string) => void) {
    this.#records = records;
    this.#touched = touched;
    for (const thread of records.loaded<Thread>('thread/')) {
      this.#conversations.set(thread.id, { thread, messages: [] });
      this.#order = Math.max(this.#order, thread.readOrder);
    }
    for (const message of records.loaded<Message>('message/').sort((a, b) => a.order - b.order)) {
      this.#conversations.get(message.conversationId)?.messages.push(message);
      this.#byId.set(message.id, message);
      this.#order = Math.max(this.#order, message.order);
    }
  }

  /** The rounds that strict scheduling needs to give every conversation its turn. */
  get cycle(): number {
    const turns = [...this.#conversations.values()].reduce(
      (most, { thread }) => Math.max(most, thread.turn + 1),
      LEAST_CYCLE,
    );
    return 2 ** Math.ceil(Math.log2(turns));
  }

  /** A conversation keeps its turn for good, so that the others' coming and going doesn't show in it. */
  open(id: string): void {
    if (this.#conversations.has(id)) return;
    const taken = new Set([...this.#conversations.values()].map(({ thread }) => thread.turn));
    let turn = 1;
    while (taken.has(turn)) turn++;
    const thread = { id, turn, readOrder: ++this.#order };
    this.#conversations.set(id, { thread, messages: [] });
    this.#records.put(`thread/${id}`, thread);
    this.#touched(id);
  }

  turnOf(id: string): number {
    return this.#conversations.get(id)?.thread.turn ?? 0;
  }

  of(id: string): readonly Message[] {
    return this.#conversations.get(id)?.messages ?? [];
  }

  /** It grows with the conversation's activity. */
  recency(id: string): number {
    return this.of(id).at(-1)?.order ?? this.#conversations.get(id)?.thread.readOrder ?? 0;
  }

  unread(id: string): number {
    const { thread, messages = [] } = this.#conversations.get(id) ?? {};
    const first = messages.findLastIndex(({ order }) => order <= (thread?.readOrder ?? 0)) + 1;
    return messages.slice(first).filter(({ author }) => author).length;
  }

  get(id: string): Message | undefined {
    return this.#byId.get(id);
  }

  wasCleared({ id, conversationId }: Pick<Message, 'id' | 'conversationId'>): boolean {
    return this.#conversations.get(conversationId)?.thread.cleared?.includes(endOf(id)) ?? false;
  }

  /** Adds a message, or changes the one with its id. */
  put(fields: Omit<Message, 'order'>, file?: Uint8Array): Message {
    const known = this.#byId.get(fields.id);
    const message = known ? Object.assign(known, fields) : { ...fields, order: ++this.#order };
    if (!known) this.#conversations.get(fields.conversationId)?.messages.push(message);
    this.#byId.set(message.id, message);
    this.#records.put(`message/${message.id}`, message);
    if (file) this.#records.put(FILE_PREFIX + message.id, file);
    this.#touched(message.conversationId);
    return message;
  }

  notice(conversationId: string, text: string, timeMs: number): void {
    this.put({
      id: `notice/${this.#order + 1}`,
      conversationId,
      kind: 'notice',
      text,
      timeMs,
      state: 'received',
    });
  }

  async file(id: string): Promise<Uint8Array> {
    const bytes = await this.#records.read(FILE_PREFIX + id);
    if (bytes === undefined) throw new Refusal('That file is not on this device.');
    return bytes as Uint8Array;
  }

  search(text: string): Message[] {
    const words = folded(text).split(/\s+/).filter(Boolean);
    const found: Message[] = [];
    const newestFirst = words.length > 0 ? [...this.#byId.values()].reverse() : [];
    for (const message of newestFirst) {
      const haystack = message.kind === 'notice' ? '' : folded(message.file?.name ?? message.text);
      if (words.every((word) => haystack.includes(word)) && found.push(message) === MAX_RESULTS) break;
    }
    return found;
  }

  markRead(id: string): void {
    const thread = this.#conversations.get(id)?.thread;
    if (!thread || this.unread(id) === 0) return;
    thread.readOrder = this.recency(id);
    this.#records.put(`thread/${id}`, thread);
    this.#touched(id);
  }

  erase(id: string, doomed: (message: Message) => boolean): void {
    const conversation = this.#conversations.get(id);
    if (!conversation) return;
    const { thread } = conversation;
    const erased = conversation.messages.filter(doomed);
    const received = erased.filter(({ author, state }) => author && state === 'received');
    thread.cleared = [...(thread.cleared ?? []), ...received.map((message) => endOf(message.id))].slice(
      -MAX_CLEARED,
    );
    this.#records.put(`thread/${id}`, thread);
    for (const message of erased) {
      this.#byId.delete(message.id);
      this.#records.delete(`message/${message.id}`);
      if (message.file) this.#records.delete(FILE_PREFIX + message.id);
    }
    conversation.messages = conversation.messages.filter((message) => this.#byId.has(message.id));
    this.#touched(id);
  }

  close(id: string): void {
    this.erase(id, () => true);
    this.#conversations.delete(id);
    this.#records.delete(`thread/${id}`);
  }
}
