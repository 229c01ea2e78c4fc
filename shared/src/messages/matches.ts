/** The cards of people whom contact discovery has found. Each is read in place of cover, and then kept for a while. */
import { bytesToHex } from '@noble/hashes/utils.js';
import { DAY_MS } from '../contacts/chain.ts';
import { addressOfMatch, type Card } from './cards.ts';
import { type Lookups, MAX_WAITING } from './lookups.ts';

/** A card's knock key outlives it by 16 days. */
const KEPT_MS = DAY_MS;

export class Matches {
  /** Oldest first. */
  readonly #cards = new Map<string, { readonly card: Card; readonly readMs: number }>();

  constructor(
    private readonly lookups: Lookups,
    private readonly wallMs: () => number,
  ) {}

  known(cardSecret: Uint8Array): Card | undefined {
    const kept = this.#cards.get(bytesToHex(cardSecret));
    return kept && this.wallMs() < kept.readMs + KEPT_MS ? kept.card : undefined;
  }

  async read(cardSecret: Uint8Array, line: keyof typeof MAX_WAITING): Promise<Card | undefined> {
    const card = await this.lookups.find(addressOfMatch(cardSecret), line);
    const name = bytesToHex(cardSecret);
    this.#cards.delete(name);
    if (card) this.#cards.set(name, { card, readMs: this.wallMs() });
    for (const old of [...this.#cards.keys()].slice(0, -MAX_WAITING.background)) this.#cards.delete(old);
    return card;
  }
}
