/** A client's channels: it makes each round's query, chooses its row, and decodes the answers. */
import type { Parcel } from '../connection/uplink.ts';
import type { Pir, Query, QueryDraft } from '../pir.ts';
import { channelOf, PHASE, type Plan, phaseOf, queryRoundOf, queryTag } from '../plan.ts';
import type { AnswerFrame } from '../wire/frames.ts';

/**
 * A row, and who wants it. What a query fetches goes to its `listener` and no other. Otherwise a server could
 * go on answering an old query, and have a colluding contact tell it from the replies which row that was for.
 */
export interface Target {
  readonly row: number;
  readonly listener: object;
}

export interface Fetched {
  readonly listener: object;
  readonly mailbox: Uint8Array;
}

const NOBODY: Target = { row: 0, listener: {} };

interface Aimed {
  readonly tag: number;
  readonly target: Target;
  readonly query: Query;
}

/** A channel keeps the query that is being answered, and those after it that the server has yet to use. */
const QUERIES_PER_CHANNEL = 3;

export class Tuner {
  readonly #pir: Pir;
  readonly #drafts = new Map<number, QueryDraft>();
  /** Each channel's queries, oldest first, and what its last answer was for. */
  #channels: { queries: Aimed[]; serves: Target }[] = [];
  #draftedRound = 0;

  constructor(pir: Pir) {
    this.#pir = pir;
  }

  /** Erases all queries. A new connection has none. */
  reset(channels: number): void {
    for (const draft of this.#drafts.values()) draft.dispose();
    for (const { queries } of this.#channels) erase(queries);
    this.#drafts.clear();
    this.#draftedRound = 0;
    this.#channels = Array.from({ length: channels }, () => ({ queries: [], serves: NOBODY }));
  }

  /**
   * Does the query work that is due at `tick`, and hands each part to `stage` as soon as it is made.
   * It is the same work whatever `wanted` holds.
   */
  prepare(plan: Plan, tick: number, wanted: readonly Target[], stage: (parcel: Parcel) => void): void {
    const round = queryRoundOf(plan, tick);
    for (const [drafted, draft] of this.#drafts) {
      if (drafted >= round) continue;
      draft.dispose();
      this.#drafts.delete(drafted);
    }
    this.#draft(plan, round, stage);

    const phase = phaseOf(plan, tick);
    if (phase >= PHASE.aim && phase <= PHASE.query) this.#aim(plan, round, wanted, stage);
    // The next key is made a round ahead, in a tick with nothing else to do.
    else if (phase > PHASE.query + 1 || phase === PHASE.aim - 1) this.#draft(plan, round + 1, stage);
  }

  /** Forgets a query that did not go out as it was made. */
  spoil(plan: Plan, round: number): void {
    const channel = this.#channels[channelOf(plan, round)];
    if (channel?.queries.at(-1)?.tag === queryTag(round)) erase(channel.queries.splice(-1));
  }

  /** The mailbox that each channel fetched. These bytes are the server's until they are authenticated. */
  decode({ common, channels }: AnswerFrame): Fetched[] {
    return this.#channels.flatMap((channel, index) => {
      const answer = channels[index];
      const aimed = channel.queries.find(({ tag }) => tag === answer?.tag);
      channel.serves = aimed?.target ?? NOBODY;
      if (!answer || !aimed) return [];
      erase(channel.queries.splice(0, channel.queries.indexOf(aimed)));
      return [{ listener: aimed.target.listener, mailbox: aimed.query.decode(common, answer.own) }];
    });
  }

  #draft(plan: Plan, round: number, stage: (parcel: Parcel) => void): void {
    if (round <= this.#draftedRound) return;
    this.#draftedRound = round;
    const draft = this.#pir.draft(plan.scheme, plan.mailboxBytes);
    this.#drafts.set(round, draft);
    stage({ kind: 'key', at: round, bytes: draft.key });
  }

  #aim(plan: Plan, round: number, wanted: readonly Target[], stage: (parcel: Parcel) => void): void {
    const draft = this.#drafts.get(round);
    const channel = this.#channels[channelOf(plan, round)];
    if (!draft || !channel) return;
    this.#drafts.delete(round);

    // The speaker whom the other channels serve least. So a newcomer gets the next channel unless it alone
    // serves someone, and spare channels double up, which lets a call ride out a spoiled query.
    const cost = ({ row, listener }: Target): number =>
      this.#channels
        .filter(({ serves }) => serves.row === row && serves.listener === listener)
        .reduce((sum, serving) => sum + (serving === channel ? -0.5 : 1), 0);
    const [target = NOBODY] = wanted
      .filter(({ row }) => row < plan.queryRows)
      .sort((a, b) => cost(a) - cost(b));

    const query = draft.aim(target.row, plan.queryRows);
    channel.queries.push({ tag: queryTag(round), target, query });
    erase(channel.queries.splice(0, channel.queries.length - QUERIES_PER_CHANNEL));
    stage({ kind: 'selector', at: round, bytes: query.selector });
  }
}

function erase(queries: readonly Aimed[]): void {
  for (const { query } of queries) query.dispose();
}
