/** What contacts and groups derive from their key chains for calls: dial tokens, and the keys of their greetings. */
import { base64urlnopad } from '@scure/base';
import { type Field, u8, u48 } from '../bytes.ts';
import { type Chain, keyAt } from '../contacts/chain.ts';
import { derive, type Purpose } from '../keys.ts';
import { TOKEN_BYTES } from '../plan.ts';
import type { Contact, Group, Pair } from '../vault.ts';

/**
 * What a token says. The caller flips `attempt` from one call to the next and the callee echoes it, so that
 * calling again at once is not taken for the same call.
 */
export interface Signal {
  /** In a group, `declined` also says that its sender has left. `inviting` is a contact's ring for a new group. */
  readonly state: 'ringing' | 'in-call' | 'declined' | 'inviting';
  readonly attempt: Attempt;
}

export type Attempt = 0 | 1;
export type Direction = 'out' | 'in';
export type Pairs = Pick<Contact, 'role' | 'chain' | 'former'>;

/** The exchanges under which a contact may be sending, newest first. We send under the newest alone. */
export const incomingPairs = (pairs: Pairs): Pair[] => (pairs.former ? [pairs, pairs.former] : [pairs]);

export const SIGNALS: readonly Signal[] = (['ringing', 'in-call', 'declined', 'inviting'] as const).flatMap(
  (state) => ([0, 1] as const).map((attempt) => ({ state, attempt })),
);

const ALL_TOKENS_BYTES = SIGNALS.length * TOKEN_BYTES;

/** The chain already depends on the server's key, so nothing derived from it is valid on another server. */
function pairKey(
  pair: Pair,
  direction: Direction,
  timeMs: number,
  purpose: Purpose,
  context: readonly Field[],
  length?: number,
): Uint8Array | undefined {
  const key = keyAt(pair.chain, timeMs);
  const fromInviter = (pair.role === 'inviter') === (direction === 'out');
  return key && derive(key, purpose, [u8(fromInviter ? 0 : 1), ...context], length);
}

/** The tokens of all `SIGNALS` in a round, in that order. */
export function tokensOf(pair: Pair, direction: Direction, roundMs: number): Uint8Array | undefined {
  return pairKey(pair, direction, roundMs, 'dial tokens', [u48(roundMs)], ALL_TOKENS_BYTES);
}

/** The same for the member in one of a group's seats. Any member could post another's. */
export function groupTokensOf(group: Group, seat: number, roundMs: number): Uint8Array | undefined {
  const key = keyAt(group.chain, roundMs);
  return (
    key &&
    derive(key, 'group tokens', [base64urlnopad.decode(group.id), u8(seat), u48(roundMs)], ALL_TOKENS_BYTES)
  );
}

function pick(tokens: Uint8Array | undefined, signal: Signal): Uint8Array | undefined {
  const index = SIGNALS.findIndex(
    ({ state, attempt }) => state === signal.state && attempt === signal.attempt,
  );
  return tokens?.slice(index * TOKEN_BYTES, (index + 1) * TOKEN_BYTES);
}

export function tokenFor(pair: Pair, signal: Signal, roundMs: number): Uint8Array | undefined {
  return pick(tokensOf(pair, 'out', roundMs), signal);
}

export function groupTokenFor(group: Group, signal: Signal, roundMs: number): Uint8Array | undefined {
  return pick(groupTokensOf(group, group.seat, roundMs), signal);
}

/** The token of a client with nothing to say. It is made the same way, and at the same cost. */
export function coverToken(cover: Chain, roundMs: number): Uint8Array | undefined {
  const key = keyAt(cover, roundMs);
  return key && derive(key, 'cover token', [u48(roundMs)], ALL_TOKENS_BYTES).slice(0, TOKEN_BYTES);
}

/** `groupId` is empty for a call between two, and for invitations. */
export function greetingKey(
  pair: Pair,
  direction: Direction,
  timeMs: number,
  groupId: string,
): Uint8Array | undefined {
  return pairKey(pair, direction, timeMs, 'greeting key', [base64urlnopad.decode(groupId)]);
}
