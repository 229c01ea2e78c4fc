/** One connection of the filter's client: its line, and the oblivious transfers that last as long. */
import { type FilterLine, type FilterObstacle, FilterUnavailable } from './api.ts';
import type { FilterParty } from './crypto.ts';
import { type FilterReply, type FilterRequest, filterReplies, filterRequests } from './frames.ts';
import type { Model } from './model.ts';

const SENTENCES: Readonly<Record<FilterObstacle, string>> = {
  'no-model': 'This server has no such filter.',
  quota: "This account has used up today's filtering. It starts again at midnight UTC.",
  version: "This page and the server's filter are of different versions. Reload the page.",
  connection: "The server's filter could not be reached.",
};

export const unavailable = (obstacle: FilterObstacle, cause?: unknown): FilterUnavailable =>
  new FilterUnavailable(obstacle, SENTENCES[obstacle], { cause });

/** Runs a step that fails only if the server is out of reach or breaks the protocol. */
export async function fromServer<Result>(step: () => Result | Promise<Result>): Promise<Result> {
  try {
    return await step();
  } catch (error) {
    throw unavailable('connection', error);
  }
}

export class Connection {
  readonly party: FilterParty;
  readonly #line: FilterLine;
  readonly #paired = new Set<Model['kind']>();

  constructor(line: FilterLine, party: FilterParty) {
    this.#line = line;
    this.party = party;
  }

  get closed(): boolean {
    return this.#line.closed;
  }

  async ask<Type extends FilterReply['type']>(
    request: FilterRequest,
    expected: Type,
  ): Promise<Extract<FilterReply, { type: Type }>> {
    const bytes = filterRequests.encode(request);
    const reply = await fromServer(async () => filterReplies.decode(await this.#line.exchange(bytes)));
    if (reply.type === 'refused') throw unavailable(reply.obstacle);
    if (reply.type !== expected) throw unavailable('connection', `expected ${expected}, got ${reply.type}`);
    return reply as Extract<FilterReply, { type: Type }>;
  }

  async data(request: FilterRequest): Promise<Uint8Array> {
    return (await this.ask(request, 'data')).bytes;
  }

  /** Makes the base transfers for this kind of run, unless that has been done. */
  async pair(kind: Model['kind']): Promise<void> {
    if (this.#paired.has(kind)) return;
    const hello = await this.data({ type: 'pair', hello: this.party.hello(kind) });
    await fromServer(() => this.party.connect(kind, hello));
    this.#paired.add(kind);
  }

  close(): void {
    this.#line.close();
    this.party.dispose();
  }
}
