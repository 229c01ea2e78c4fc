/** The user's own entry in the directory, and the keys that open knocks at it. The server sees each claim. */
import { x25519 } from '@noble/curves/ed25519.js';
import { equalBytes } from '@noble/curves/utils.js';
import { serverKeyOf } from '../contacts/book.ts';
import { DAY_MS } from '../contacts/chain.ts';
import { addressOf, checkedHandle, writeCard } from './cards.ts';
import type { Context } from './context.ts';
import type { Latchkey } from './knocks.ts';
import { CARD_ID_BYTES } from './plan.ts';
import type { MessagingView } from './view.ts';

/** A key is replaced after this long, and kept until it is 30 days old, for knocks that were made with it. */
export const KNOCK_LIFETIME_MS: number = 14 * DAY_MS;

interface Claim {
  readonly name: string;
  readonly card: Uint8Array;
  /** The user's name, as the card has it. */
  readonly shown?: string;
}

interface HandleState {
  held?: Claim | undefined;
  /** One with no card gives up the handle. */
  wanted?: Claim | undefined;
  /** Newest first. */
  keys: { readonly secretKey: Uint8Array; readonly madeMs: number }[];
}

const KEY = 'handle';

export class Handle {
  readonly #context: Context;
  readonly #state: HandleState;
  #taken: string | undefined;

  constructor(context: Context) {
    this.#context = context;
    this.#state = context.records.loaded<HandleState>(KEY)[0] ?? { keys: [] };
  }

  get view(): MessagingView['handle'] {
    const { held, wanted } = this.#state;
    if (wanted) return wanted.name ? { name: wanted.name, status: 'claiming' } : undefined;
    return this.#taken ? { name: this.#taken, status: 'taken' } : held && { name: held.name, status: 'held' };
  }

  get latchkeys(): readonly Latchkey[] {
    return this.#state.keys;
  }

  /** What to send once it is saved, and on each new connection, in case the server has lost it. */
  get card(): Uint8Array | undefined {
    return (this.#state.wanted ?? this.#state.held)?.card;
  }

  set(text: string): void {
    const name = text.trim() === '' ? '' : checkedHandle(text);
    this.#state.wanted = name ? this.#claim(name) : { name, card: new Uint8Array() };
    this.#taken = undefined;
    this.#changed();
  }

  /** Takes the server's answer. */
  settle(id: Uint8Array, granted: boolean): void {
    const state = this.#state;
    const claim = state.wanted ?? state.held;
    if (!claim || !equalBytes(claim.card.subarray(0, CARD_ID_BYTES), id)) return;
    if (granted) state.held = claim.name ? claim : undefined;
    else {
      this.#taken = claim.name;
      if (state.held?.name === claim.name) state.held = undefined;
    }
    state.wanted = undefined;
    if (!state.held) state.keys = [];
    this.#changed();
  }

  /** Erases keys made before `cutoffMs`. Returns true if there is a new card to send, which depends on the time and the user's name alone. */
  renew(cutoffMs: number): boolean {
    const state = this.#state;
    const [newest, older] = state.keys;
    const due = newest !== undefined && this.#context.nowMs >= newest.madeMs + KNOCK_LIFETIME_MS;
    const { name: ownName } = this.#context.keeper.vault;
    const stale = due || ((state.wanted ?? state.held)?.shown ?? ownName) !== ownName;
    if (!stale && (older?.madeMs ?? cutoffMs) >= cutoffMs) return false;
    state.keys = (due ? [this.#newKey(), newest] : state.keys).filter(({ madeMs }) => madeMs >= cutoffMs);
    for (const claim of ['held', 'wanted'] as const) {
      const name = state[claim]?.name;
      if (stale && name) state[claim] = this.#claim(name);
    }
    this.#changed();
    return stale;
  }

  #newKey(): HandleState['keys'][number] {
    return { secretKey: x25519.utils.randomSecretKey(), madeMs: this.#context.nowMs };
  }

  #claim(name: string): Claim {
    const { keeper, identity } = this.#context;
    const address = addressOf(name, serverKeyOf(keeper.vault));
    const [key = this.#newKey(), ...older] = this.#state.keys;
    this.#state.keys = [key, ...older];
    return {
      name,
      shown: keeper.vault.name,
      card: writeCard(address, identity, x25519.getPublicKey(key.secretKey), keeper.vault.name),
    };
  }

  #changed(): void {
    this.#context.records.put(KEY, this.#state);
    this.#context.touched(KEY);
  }
}
