/** What the parts of a messenger share. */
import type { SigningKey } from '../keys.ts';
import type { VaultKeeper } from '../vault-keeper.ts';
import type { ChannelHost } from './channel.ts';
import type { History } from './history.ts';
import type { Arrival } from './lanes.ts';

export interface Context extends ChannelHost {
  readonly keeper: VaultKeeper;
  readonly history: History;
  readonly identity: SigningKey;
  /** Takes what somebody wrote, as it begins and as it grows. */
  file(conversationId: string, author: { id: string; name: string }, arrival: Arrival): void;
  /** Runs work that no user action is waiting for, and reports its failure. */
  background(work: Promise<unknown>): void;
}

/** A context with more members. Unlike a copy, it still follows the clock, the plan and the slot. */
export function extended<Extra extends object>(context: Context, extra: Extra): Context & Extra {
  return Object.assign(Object.create(context) as Context, extra);
}
