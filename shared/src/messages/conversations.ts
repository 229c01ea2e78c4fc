/** The user's conversations: what is written goes to a channel, what arrives goes to the history, and both are shown. */
import { Refusal } from '../errors.ts';
import type { Channel } from './channel.ts';
import type { Context } from './context.ts';
import type { Message } from './history.ts';
import { type Entry, MAX_BODIES, uncutBytes } from './lanes.ts';
import { contentOf, type Letter, messageId } from './letters.ts';
import type { Pairs } from './pairs.ts';
import type { Rooms } from './rooms.ts';
import type { ConversationView, MessageView, Progress } from './view.ts';
import type { Visits } from './visits.ts';

/** The most messages of one conversation that can be undelivered. */
const MAX_UNDELIVERED = 1000;

export interface Pace {
  /** The time that a piece takes, at best. */
  readonly pieceMs: number;
  /** The conversation in which nothing moves until the user writes there. */
  readonly pausedId: string | undefined;
  secured(sourceId: string, seq: number): boolean;
}

type Outgoing = Pick<MessageView, 'state' | 'progress' | 'deliveredTo'>;

export class Conversations {
  readonly #context: Context;
  readonly #pairs: Pairs;
  readonly #rooms: Rooms;
  readonly #visits: Visits;

  constructor(context: Context, pairs: Pairs, rooms: Rooms, visits: Visits) {
    this.#context = context;
    this.#pairs = pairs;
    this.#rooms = rooms;
    this.#visits = visits;
  }

  /** Resolves once it is saved. If it can't be, it is taken back. */
  async send({ entry, message, file }: Letter): Promise<void> {
    const { history, records } = this.#context;
    const channel = this.#writable(message.conversationId, entry);
    channel.enqueue([entry]);
    history.put(message, file);
    history.markRead(message.conversationId);
    try {
      await records.save();
    } catch (error) {
      // Once it is in a piece, it goes as soon as anything can be saved.
      if (!channel.withdraw(entry)) return;
      history.erase(message.conversationId, ({ id }) => id === message.id);
      throw error;
    }
  }

  /** Keeps what is still on its way. */
  clear(id: string, pace: Pace): void {
    const underway = new Set(this.#underway(id));
    this.#context.history.erase(id, (message) =>
      message.state === 'arriving' ? !this.#incoming(message, pace) : !underway.has(message.id),
    );
  }

  list(pace: Pace, revisions: ReadonlyMap<string, number>): ConversationView[] {
    const { history, keeper } = this.#context;
    const pairs = keeper.vault.contacts
      .filter(({ id }) => this.#pairs.of(id).length > 0)
      .map(({ id, name }) => ({ id, name }));
    const rooms = this.#rooms.all
      .filter(({ state }) => state.name)
      .map((room) => ({ id: room.state.id, name: room.state.name, room: this.#rooms.view(room) }));
    return [...pairs, ...rooms]
      .sort((a, b) => history.recency(b.id) - history.recency(a.id))
      .map((party) => {
        const outgoing = this.#outgoing(party.id, pace);
        const last = history.of(party.id).at(-1);
        return {
          ...party,
          unread: history.unread(party.id),
          waiting: [...outgoing.values()].filter(({ state }) => state === 'waiting').length,
          replyWaiting: this.#visits.replyWaiting(party.id, pace.secured),
          ...(last && { last: this.#view(last, outgoing, pace) }),
          revision: revisions.get(party.id) ?? 0,
        };
      });
  }

  views(messages: readonly Message[], pace: Pace): MessageView[] {
    const ids = new Set(messages.map(({ conversationId }) => conversationId));
    const outgoing = new Map([...ids].flatMap((id) => [...this.#outgoing(id, pace)]));
    return messages.map((message) => this.#view(message, outgoing, pace));
  }

  #channels(id: string): readonly Channel[] {
    return this.#rooms.get(id)?.channels ?? this.#pairs.of(id);
  }

  /** The ids of the messages in a conversation's outboxes. */
  #underway(id: string): string[] {
    return this.#channels(id).flatMap(({ state }) => state.outbox.flatMap((entry) => entry.messageId ?? []));
  }

  #writable(id: string, { body }: Entry): Channel {
    const room = this.#rooms.get(id);
    const channel = room ? room.channels.at(-1) : this.#pairs.of(id)[0];
    if (room && room.state.standing !== 'member') throw new Refusal('You can no longer write to this group.');
    if (room?.state.members.length === 0)
      throw new Refusal('Nobody else is in this group. Add someone first.');
    if (!channel) throw new Refusal("That contact can't get messages. Send them a new invite.");
    const entries = this.#channels(id).flatMap(({ state }) =>
      state.outbox.filter((entry) => entry.messageId),
    );
    if (entries.length >= MAX_UNDELIVERED) {
      const who = room
        ? 'someone in this group. Wait until they are online, or have them removed'
        : 'them. Wait until they are online';
      throw new Refusal(`${MAX_UNDELIVERED} of your messages have yet to reach ${who}.`);
    }
    if (
      body.length > 0 &&
      entries.filter(({ body: other, cut }) => cut.body < other.length).length >= MAX_BODIES
    ) {
      throw new Refusal(
        `${MAX_BODIES} long messages or files are waiting here already. Send this when one has gone.`,
      );
    }
    return channel;
  }

  #view({ order: _, ...message }: Message, outgoing: ReadonlyMap<string, Outgoing>, pace: Pace): MessageView {
    const { state, author } = message;
    if (state === 'own') return { ...message, state: 'unconfirmed', ...outgoing.get(message.id) };
    const progress = state === 'arriving' ? this.#incoming(message, pace) : undefined;
    const named = author && { author: { ...author, name: this.#pairs.nameOf(author.id) ?? author.name } };
    return { ...message, state, ...named, ...(progress && { progress }) };
  }

  #outgoing(id: string, { pieceMs, pausedId, secured }: Pace): Map<string, Outgoing> {
    if (id === pausedId) return new Map(this.#underway(id).map((each) => [each, { state: 'paused' }]));
    const outgoing = new Map<string, Outgoing>();
    const reachable = !this.#visits.replyWaiting(id, secured);
    for (const channel of this.#channels(id)) {
      const { peers, outbox } = channel.state;
      // For each peer, the first piece that neither they nor the server has.
      const safe = peers.map(({ acked }) => {
        let seq = acked;
        while (secured(channel.id, seq)) seq++;
        return seq;
      });
      const best = Math.max(0, ...peers.map(({ acked }) => acked));
      let piecesAhead = 0;
      for (const entry of outbox) {
        const { seqs } = entry.cut;
        const lastSeq = uncutBytes(entry) > 0 ? Number.POSITIVE_INFINITY : (seqs.at(-1) ?? 0);
        const count = peers.filter(({ acked }) => acked > lastSeq).length;
        const done = seqs.filter((seq) => seq < best).length;
        const left = seqs.length - done + Math.ceil(uncutBytes(entry) / channel.payloadBytes);
        const long = entry.body.length > 0 && left > 0;
        if (long) piecesAhead += left;
        if (!entry.messageId) continue;
        outgoing.set(entry.messageId, {
          state: reachable && safe.length > 0 && safe.every((seq) => seq > lastSeq) ? 'sent' : 'waiting',
          ...(peers.length > 1 && { deliveredTo: { count, of: peers.length } }),
          ...(long && { progress: { share: done / (done + left), remainingMs: piecesAhead * pieceMs } }),
        });
      }
    }
    return outgoing;
  }

  #incoming({ id, conversationId, author }: Omit<Message, 'order'>, { pieceMs }: Pace): Progress | undefined {
    for (const channel of this.#channels(conversationId).toReversed()) {
      const peer = channel.state.peers.find((other) => other.id === author?.id);
      let bytesAhead = 0;
      for (const arrival of peer?.inbox.arriving ?? []) {
        bytesAhead += arrival.bodyBytes - arrival.body.length;
        const content = contentOf(arrival);
        if (!peer || !content || !('id' in content) || messageId(conversationId, peer.id, content.id) !== id)
          continue;
        const remainingMs = Math.ceil(bytesAhead / channel.payloadBytes) * pieceMs;
        return { share: arrival.body.length / arrival.bodyBytes, remainingMs };
      }
    }
    return undefined;
  }
}
