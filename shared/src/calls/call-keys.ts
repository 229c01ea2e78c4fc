/**
 * The keys of one call, and the handshake that swaps them through the two mailboxes.
 *
 * Each side speaks under a fresh key, which it wraps (RFC 3394) under an ephemeral X25519 exchange mixed with
 * the pair's key. Frames get lost and listeners tune in late, so each side greets until it is acknowledged:
 * by a greeting that says so, or by speech.
 */
import { aeskw } from '@noble/ciphers/aes.js';
import { x25519 } from '@noble/curves/ed25519.js';
import { equalBytes } from '@noble/curves/utils.js';
import { pack, randomBytes } from '../bytes.ts';
import { derive } from '../keys.ts';
import { type Content, type Greeting, open, type SpeechContent, seal } from './mailbox.ts';
import { type Direction, greetingKey, incomingPairs, type Pairs } from './pair-keys.ts';

export class CallKeys {
  readonly #pair: Pairs;
  readonly #ephemeral = x25519.keygen();
  readonly #speakerKey = randomBytes(32);
  #peer: { readonly publicKey: Uint8Array; readonly shared: Uint8Array } | undefined;
  #peerSpeakerKey: Uint8Array | undefined;
  #acknowledged = false;
  #newestMs = 0;

  constructor(pair: Pairs) {
    this.#pair = pair;
  }

  /** Seals the speech, or a greeting in its place while the other side could not open it. */
  seal(timeMs: number, speech: SpeechContent, mailboxBytes: number): Uint8Array | undefined {
    if (this.#acknowledged) return seal(this.#speakerKey, timeMs, speech, mailboxBytes);
    const key = greetingKey(this.#pair, 'out', timeMs);
    if (!key) return undefined;
    const greeting: Greeting = {
      kind: 'greeting',
      leaving: speech.leaving,
      publicKey: this.#ephemeral.publicKey,
      wrappedKey: this.#wrapping(key, 'out')?.encrypt(this.#speakerKey),
      acknowledged: this.#peerSpeakerKey !== undefined,
    };
    return seal(key, timeMs, greeting, mailboxBytes);
  }

  /** Returns what the other side of this very call sealed for that tick, if it is newer than all before. */
  open(timeMs: number, mailbox: Uint8Array): Content | undefined {
    if (timeMs <= this.#newestMs) return undefined;
    const content = this.#openSpeech(timeMs, mailbox) ?? this.#openGreeting(timeMs, mailbox);
    if (content) this.#newestMs = timeMs;
    return content;
  }

  erase(): void {
    for (const key of [
      this.#ephemeral.secretKey,
      this.#speakerKey,
      this.#peer?.shared,
      this.#peerSpeakerKey,
    ]) {
      key?.fill(0);
    }
  }

  #openSpeech(timeMs: number, mailbox: Uint8Array): Content | undefined {
    const content = this.#peerSpeakerKey && open(this.#peerSpeakerKey, timeMs, mailbox);
    if (content?.kind !== 'speech') return undefined;
    this.#acknowledged = true;
    return content;
  }

  #openGreeting(timeMs: number, mailbox: Uint8Array): Content | undefined {
    for (const pair of incomingPairs(this.#pair)) {
      const key = greetingKey(pair, 'in', timeMs);
      const greeting = key && open(key, timeMs, mailbox);
      if (key && greeting?.kind === 'greeting') return this.#take(greeting, key);
    }
    return undefined;
  }

  #take(greeting: Greeting, key: Uint8Array): Greeting | undefined {
    if (!this.#meet(greeting)) return undefined;
    if (greeting.wrappedKey) {
      try {
        const unwrapped = this.#wrapping(key, 'in')?.decrypt(greeting.wrappedKey);
        this.#peerSpeakerKey ??= unwrapped;
        this.#acknowledged ||= greeting.acknowledged;
      } catch {
        // It was wrapped for our previous call. They will wrap it again on seeing our new public key.
      }
    }
    return greeting;
  }

  /** Whether the greeting belongs to this call. Until their key has arrived, the newest public key counts. */
  #meet({ publicKey, leaving }: Greeting): boolean {
    if (this.#peer && equalBytes(this.#peer.publicKey, publicKey)) return true;
    if (leaving || this.#peerSpeakerKey) return false;
    try {
      this.#peer = { publicKey, shared: x25519.getSharedSecret(this.#ephemeral.secretKey, publicKey) };
      return true;
    } catch {
      return false;
    }
  }

  #wrapping(pairKey: Uint8Array, direction: Direction): ReturnType<typeof aeskw> | undefined {
    if (!this.#peer) return undefined;
    const publicKeys = [this.#ephemeral.publicKey, this.#peer.publicKey];
    if (direction === 'in') publicKeys.reverse();
    return aeskw(derive(pack([this.#peer.shared, pairKey]), 'wrapping key', publicKeys));
  }
}
