/**
 * The channel between two contacts, under the Double Ratchet.
 *
 * A side that can't trust its own state, as after an import, starts a session with a higher epoch. The other follows,
 * and both send again whatever was not acknowledged.
 */
import { u32 } from '../bytes.ts';
import { derive } from '../keys.ts';
import type { Contact, Handover } from '../vault.ts';
import { Channel, type ChannelHost, type ChannelState, emptyChannel, newPeer, type Peer } from './channel.ts';
import { type Envelope, envelopeOverhead } from './envelope.ts';
import type { Arrival } from './lanes.ts';
import { decrypt, encrypt, RATCHET_OVERHEAD, type Ratchet, startRatchet } from './ratchet.ts';
import { PLAIN_BYTES } from './tuple.ts';

export interface PairState extends ChannelState {
  /** What they call themselves, which unlike our name for them may be passed on to a group. */
  readonly claimedName: string;
  /** Roots later sessions. It opens no tuple by itself, since those are under the labels' chain too. */
  readonly restartKey: Uint8Array;
  epoch: number;
  /** They have not been heard in this session. */
  opening: boolean;
  ratchet: Ratchet;
}

export interface PairHost extends ChannelHost {
  arrived(contactId: string, arrival: Arrival): void;
  /** They have this channel. */
  confirmed(channel: PairChannel): void;
}

const MAX_EPOCH = 2 ** 32 - 1;

/** Epochs are times in seconds, so that a device with stale state doesn't pick one that has been used. */
export const epochAfter = (epoch: number, nowMs: number): number =>
  Math.min(MAX_EPOCH, Math.max(epoch + 1, Math.floor(nowMs / 1000)));

export function newPair(key: string, contact: Contact, handover: Handover, nowMs: number): PairState {
  const { secret, day, slot, name } = handover;
  const replied = contact.role === 'replier';
  return {
    ...emptyChannel(),
    key,
    conversationId: contact.id,
    claimedName: name,
    labels: { day, key: derive(secret, 'label chain') },
    restartKey: derive(secret, 'restart key'),
    seat: replied ? 1 : 0,
    peers: [newPeer(contact.id, replied ? 0 : 1, slot)],
    epoch: 0,
    opening: replied,
    ratchet: startRatchet(secret, replied),
    // The replier keeps asking, and the inviter's answer says that the reply has arrived.
    ack: { sinceMs: nowMs, due: !replied },
  };
}

export class PairChannel extends Channel<PairState> {
  protected readonly seats = 2;
  protected readonly pieceBytes: number = PLAIN_BYTES - envelopeOverhead(2) - RATCHET_OVERHEAD;
  readonly #host: PairHost;

  constructor(state: PairState, host: PairHost) {
    super(state, host);
    this.#host = host;
  }

  get id(): string {
    return `${this.state.key}@${this.state.epoch}`;
  }

  get peer(): Peer {
    return this.state.peers[0] as Peer;
  }

  protected get session(): Pick<Envelope, 'opening' | 'epoch' | 'earlier'> {
    return { opening: this.state.opening, epoch: this.state.epoch, earlier: 0 };
  }

  /** They hear of it with the next tuple that either side has reason to send. */
  restart(after: number = this.state.epoch): void {
    this.#enter(epochAfter(after, this.host.nowMs), true);
  }

  protected encrypt(plain: Uint8Array): Uint8Array {
    const [ratchet, piece] = encrypt(this.state.ratchet, plain);
    this.state.ratchet = ratchet;
    return piece;
  }

  protected decrypt(_peer: Peer, piece: Uint8Array): Uint8Array | undefined {
    const [ratchet = this.state.ratchet, plain] = decrypt(this.state.ratchet, piece) ?? [];
    this.state.ratchet = ratchet;
    return plain;
  }

  protected receive(peer: Peer, plain: Uint8Array, timeMs: number): void {
    const { state } = this;
    const envelope = this.envelopeIn(plain);
    if (!envelope) return;
    const { epoch, opening } = envelope;
    if (epoch < state.epoch) {
      if (state.opening) this.oweAck(timeMs);
      return;
    }
    // Both have led one session, or it began with a device that this one has replaced.
    if (epoch === state.epoch ? opening && state.opening : !opening) {
      this.restart(epoch);
      this.oweAck(timeMs);
      return;
    }
    if (epoch > state.epoch) this.#enter(epoch, false);
    if (state.opening) {
      state.opening = false;
      this.changed();
    }
    this.#host.confirmed(this);
    this.accept(peer, envelope, timeMs);
  }

  protected arrived(peer: Peer, arrival: Arrival): void {
    this.#host.arrived(peer.id, arrival);
  }

  protected derailed(): void {
    this.restart();
    this.oweAck(this.host.nowMs);
  }

  #enter(epoch: number, leads: boolean): void {
    const { state, peer } = this;
    const outbox = this.surrender();
    const ratchet = startRatchet(derive(state.restartKey, 'restarted root', [u32(epoch)]), leads);
    Object.assign(peer, newPeer(peer.id, peer.seat, peer.slot));
    Object.assign(state, { epoch, opening: leads, ratchet, outbox, next: 0, ackedAtMs: 0 });
  }
}
