/**
 * The handshake with one other person in a call, through the two mailboxes.
 *
 * Each speaker has a fresh key, and wraps it (RFC 3394) for each listener under an ephemeral X25519 exchange
 * mixed with the pair's key. Every frame says which of the other's keys its sender holds, so each side knows
 * whether it still has to greet.
 */
import { aeskw } from '@noble/ciphers/aes.js';
import { x25519 } from '@noble/curves/ed25519.js';
import { equalBytes } from '@noble/curves/utils.js';
import { pack } from '../bytes.ts';
import { derive } from '../keys.ts';
import { type Greeting, open, type SpeechContent, seal } from './mailbox.ts';
import { type Direction, greetingKey, incomingPairs, type Pairs } from './pair-keys.ts';
import { SpeakerKey } from './speaker-key.ts';

/** Our own side of a call, which is the same towards everyone in it. */
export interface Self {
  readonly ephemeral: { readonly secretKey: Uint8Array; readonly publicKey: Uint8Array };
  /** Where others put their acknowledgement of our key. */
  readonly seat: number;
  /** Empty in a call between two. */
  readonly groupId: string;
}

export class PeerKeys {
  readonly #pairs: Pairs;
  readonly #self: Self;
  #exchange: { readonly publicKey: Uint8Array; readonly shared: Uint8Array } | undefined;
  #speaker: SpeakerKey | undefined;
  #acknowledged = 0;
  #wanting = false;
  #entrusted = false;
  #newestMs = 0;

  constructor(pairs: Pairs, self: Self) {
    this.#pairs = pairs;
    this.#self = self;
  }

  /** The epoch of their key that we hold. */
  get held(): number {
    return this.#speaker?.epoch ?? 0;
  }

  /** The epoch of our key that they hold. */
  get acknowledged(): number {
    return this.#acknowledged;
  }

  /** We have sent them a key, so they may be listening, whatever they say. */
  get entrusted(): boolean {
    return this.#entrusted;
  }

  /** Since our last greeting, they have shown that they are listening and that they need another. */
  get wanting(): boolean {
    return this.#wanting;
  }

  greet(timeMs: number, speaker: SpeakerKey, leaving: boolean, mailboxBytes: number): Uint8Array | undefined {
    const key = greetingKey(this.#pairs, 'out', timeMs, this.#self.groupId);
    if (!key) return undefined;
    this.#wanting = false;
    this.#entrusted ||= this.#exchange !== undefined;
    const greeting: Greeting = {
      kind: 'greeting',
      leaving,
      epoch: speaker.epoch,
      held: this.held,
      publicKey: this.#self.ephemeral.publicKey,
      wrappedKey: this.#wrapping(key, 'out')?.encrypt(speaker.advance(timeMs)),
    };
    return seal(key, timeMs, greeting, mailboxBytes);
  }

  /** Returns what they sealed for that tick of this very call, if it is newer than all before. */
  open(timeMs: number, mailbox: Uint8Array): Greeting | SpeechContent | undefined {
    if (timeMs <= this.#newestMs) return undefined;
    const content = this.#openSpeech(timeMs, mailbox) ?? this.#openGreeting(timeMs, mailbox);
    if (content) this.#newestMs = timeMs;
    return content;
  }

  erase(): void {
    this.#exchange?.shared.fill(0);
    this.#speaker?.erase();
    this.#exchange = this.#speaker = undefined;
  }

  #openSpeech(timeMs: number, mailbox: Uint8Array): SpeechContent | undefined {
    const content = this.#speaker && open(this.#speaker.at(timeMs), timeMs, mailbox);
    if (content?.kind !== 'speech') return undefined;
    this.#speaker?.advance(timeMs);
    this.#acknowledged = content.held[this.#self.seat] ?? 0;
    return content;
  }

  #openGreeting(timeMs: number, mailbox: Uint8Array): Greeting | undefined {
    for (const pair of incomingPairs(this.#pairs)) {
      const key = greetingKey(pair, 'in', timeMs, this.#self.groupId);
      const greeting = key && open(key, timeMs, mailbox);
      if (!key || greeting?.kind !== 'greeting') continue;
      if (!this.#meet(greeting)) return undefined;
      const unwrapped = this.#unwrap(key, greeting);
      if (unwrapped) this.#speaker = new SpeakerKey(greeting.epoch, unwrapped, timeMs);
      // Only someone who wraps for our public key is talking about our keys.
      const acknowledged = unwrapped ? greeting.held : 0;
      this.#wanting ||= acknowledged < this.#acknowledged;
      this.#acknowledged = acknowledged;
      return greeting;
    }
    return undefined;
  }

  /**
   * Whether the greeting belongs to this call. A new public key is someone starting over. In a group that is
   * how they rejoin. Between two, once connected, it is their next call, which has to ring first.
   */
  #meet({ publicKey, leaving }: Greeting): boolean {
    if (this.#exchange && equalBytes(this.#exchange.publicKey, publicKey)) return true;
    if (leaving || (this.#speaker && !this.#self.groupId)) return false;
    try {
      const shared = x25519.getSharedSecret(this.#self.ephemeral.secretKey, publicKey);
      this.erase();
      this.#exchange = { publicKey, shared };
      this.#wanting = true;
      return true;
    } catch {
      return false;
    }
  }

  #unwrap(pairKey: Uint8Array, { wrappedKey }: Greeting): Uint8Array | undefined {
    try {
      return wrappedKey && this.#wrapping(pairKey, 'in')?.decrypt(wrappedKey);
    } catch {
      // It was wrapped for our previous call. They will wrap it again on seeing our new public key.
      return undefined;
    }
  }

  #wrapping(pairKey: Uint8Array, direction: Direction): ReturnType<typeof aeskw> | undefined {
    if (!this.#exchange) return undefined;
    const publicKeys = [this.#self.ephemeral.publicKey, this.#exchange.publicKey];
    if (direction === 'in') publicKeys.reverse();
    return aeskw(derive(pack([this.#exchange.shared, pairKey]), 'wrapping key', publicKeys));
  }
}
