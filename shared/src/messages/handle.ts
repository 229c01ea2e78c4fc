/**
 * The user's own entries in the directory, for a handle and for contact discovery, and the keys that open knocks at
 * them. The server sees each claim.
 */
import { x25519 } from '@noble/curves/ed25519.js';
import { equalBytes } from '@noble/curves/utils.js';
import { serverKeyOf } from '../contacts/book.ts';
import { DAY_MS } from '../contacts/chain.ts';
import { addressOf, checkedHandle, writeCard, writeListing } from './cards.ts';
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
  /** For contact discovery. It is empty once the user has opted out, and absent if they never opted in. */
  listing?: { readonly bytes: Uint8Array; readonly shown?: string };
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

  /** Likewise. */
  get listing(): Uint8Array | undefined {
    return this.#state.listing?.bytes;
  }

  get findable(): boolean {
    return Boolean(this.listing?.length);
  }

  setFindable(findable: boolean): void {
    if (findable === this.findable) return;
    this.#state.listing = findable ? this.#listing() : { bytes: new Uint8Array() };
    this.#dropUnusedKeys();
    this.#changed();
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
    this.#dropUnusedKeys();
    this.#changed();
  }

  /** Erases keys made before `cutoffMs`. Returns true if there is a new card to send, which depends on the time and the user's name alone. */
  renew(cutoffMs: number): boolean {
    const state = this.#state;
    const [newest, older] = state.keys;
    const due = newest !== undefined && this.#context.nowMs >= newest.madeMs + KNOCK_LIFETIME_MS;
    const { name: ownName } = this.#context.keeper.vault;
    const stale =
      due ||
      [state.wanted ?? state.held, state.listing].some((entry) => (entry?.shown ?? ownName) !== ownName);
    if (!stale && (older?.madeMs ?? cutoffMs) >= cutoffMs) return false;
    state.keys = (due ? [this.#newKey(), newest] : state.keys).filter(({ madeMs }) => madeMs >= cutoffMs);
    for (const claim of ['held', 'wanted'] as const) {
      const name = state[claim]?.name;
      if (stale && name) state[claim] = this.#claim(name);
    }
    if (stale && this.findable) state.listing = this.#listing();
    this.#changed();
    return stale;
  }

  #newKey(): HandleState['keys'][number] {
    return { secretKey: x25519.utils.randomSecretKey(), madeMs: this.#context.nowMs };
  }

  #knockKey(): Uint8Array {
    const [key = this.#newKey(), ...older] = this.#state.keys;
    this.#state.keys = [key, ...older];
    return x25519.getPublicKey(key.secretKey);
  }

  #dropUnusedKeys(): void {
    const state = this.#state;
    if (!state.held && !state.wanted && !this.findable) state.keys = [];
  }

  #listing(): NonNullable<HandleState['listing']> {
    const { keeper, identity } = this.#context;
    return { bytes: writeListing(identity, this.#knockKey(), keeper.vault.name), shown: keeper.vault.name };
  }

  #claim(name: string): Claim {
    const { keeper, identity } = this.#context;
    const address = addressOf(name, serverKeyOf(keeper.vault));
    return {
      name,
      shown: keeper.vault.name,
      card: writeCard(address, identity, this.#knockKey(), keeper.vault.name),
    };
  }

  #changed(): void {
    this.#context.records.put(KEY, this.#state);
    this.#context.touched(KEY);
  }
}
