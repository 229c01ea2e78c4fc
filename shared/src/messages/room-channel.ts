/**
 * One epoch of a group: a fixed roster, and a key chain for each sender, so that one deposit reaches all.
 *
 * Every member could work out the others' chains, so each tuple is signed with its sender's identity key.
 */
import { base64urlnopad } from '@scure/base';
import { pack, u8, u48 } from '../bytes.ts';
import { derive, labelled, type SigningKey, verify } from '../keys.ts';
import { Channel, type ChannelHost, type ChannelState, emptyChannel, newPeer, type Peer } from './channel.ts';
import type { Content } from './content.ts';
import { type Envelope, envelopeOverhead } from './envelope.ts';
import { toUtf8 } from './fields.ts';
import type { Arrival, Entry } from './lanes.ts';
import { stepChain } from './ratchet.ts';
import { opened, padded, sealed, TAG_BYTES } from './seal.ts';
import type { Offer } from './streams.ts';
import { PLAIN_BYTES } from './tuple.ts';
import { MESSAGE_LIMITS } from './view.ts';

const SIGNED_BYTES = PLAIN_BYTES - 64;

export interface RoomChannelState extends ChannelState {
  readonly epoch: number;
  /** By seat. Until the roster has come, there is one for every seat that it could have. */
  chains: Uint8Array[];
  /** 0 until the roster has come. Only whoever made the group is a peer till then. */
  seats: number;
  /** The messages that we have written in this epoch, and those of the last one before it that had any. */
  written: number;
  follows: Pick<Envelope, 'epoch' | 'earlier'>;
  /** We may have missed pieces for good, so later epochs don't wait for this one. */
  stale: boolean;
  supersededAtMs?: number;
}

export interface RoomHost extends ChannelHost {
  readonly identity: SigningKey;
  arrived(channel: RoomChannel, peer: Peer, arrival: Arrival): void;
  epochOf(roomId: string, epoch: number): RoomChannel | undefined;
}

export function newEpoch(
  roomId: string,
  { epoch, seat, day, secret }: Extract<Content, { type: 'key' }>,
  follows: RoomChannelState['follows'],
): RoomChannelState {
  return {
    ...emptyChannel(),
    key: `epoch/${roomId}/${epoch}`,
    conversationId: roomId,
    epoch,
    seat,
    labels: { day, key: derive(secret, 'label chain') },
    chains: Array.from({ length: MESSAGE_LIMITS.members }, (_, sender) =>
      derive(secret, 'group sender', [u8(sender)]),
    ),
    peers: [],
    seats: 0,
    written: 0,
    follows,
    stale: false,
  };
}

export class RoomChannel extends Channel<RoomChannelState> {
  readonly #host: RoomHost;

  constructor(state: RoomChannelState, host: RoomHost) {
    super(state, host);
    this.#host = host;
  }

  get id(): string {
    return this.state.key;
  }

  protected get seats(): number {
    return this.state.seats || 1;
  }

  protected get pieceBytes(): number {
    return SIGNED_BYTES - envelopeOverhead(this.seats) - TAG_BYTES;
  }

  protected get session(): Pick<Envelope, 'opening' | 'epoch' | 'earlier'> {
    return { opening: false, ...this.state.follows };
  }

  /** `members` are all of them, by seat. */
  seat(members: readonly { readonly id: string; readonly slot: number }[]): void {
    const { state } = this;
    state.seats = members.length;
    state.chains = state.chains.slice(0, members.length);
    state.peers = members.flatMap(({ id, slot }, seat) =>
      seat === state.seat ? [] : [state.peers.find((peer) => peer.seat === seat) ?? newPeer(id, seat, slot)],
    );
    this.changed();
  }

  /** Neither waits for nor listens to anyone else from now on. */
  keepOnly(kept: (id: string) => boolean): void {
    this.state.peers = this.state.peers.filter(({ id }) => kept(id));
    this.settle();
  }

  /** Readers no longer wait for our messages of `epoch`. */
  stopFollowing(epoch: number): void {
    if (this.state.follows.epoch !== epoch) return;
    this.state.follows = { epoch: 0, earlier: 0 };
    this.changed();
  }

  override enqueue(entries: readonly Entry[]): void {
    this.state.written += entries.length;
    super.enqueue(entries);
  }

  override withdraw(entry: Entry): boolean {
    const withdrawn = this.state.supersededAtMs === undefined && super.withdraw(entry);
    if (withdrawn) this.state.written--;
    return withdrawn;
  }

  override surrender(): Entry[] {
    // None of it has gone out, so a later epoch must not have its readers wait for it, should the roster yet come.
    if (this.state.seats === 0) this.state.written = 0;
    return super.surrender();
  }

  override offers(): Offer[] {
    return this.state.seats > 0 ? super.offers() : [];
  }

  protected encrypt(plain: Uint8Array): Uint8Array {
    return sealed(this.#nextKey(this.state.seat), plain);
  }

  protected decrypt({ seat }: Peer, piece: Uint8Array): Uint8Array | undefined {
    return opened(this.#nextKey(seat), piece);
  }

  protected override finish(plain: Uint8Array, timeMs: number): Uint8Array {
    const signed = padded(plain, SIGNED_BYTES);
    return pack([signed, this.#host.identity.sign(this.#statement(this.state.seat, timeMs, signed))]);
  }

  protected receive(peer: Peer, plain: Uint8Array, timeMs: number): void {
    const signed = plain.subarray(0, SIGNED_BYTES);
    const statement = this.#statement(peer.seat, timeMs, signed);
    if (!verify(base64urlnopad.decode(peer.id), statement, plain.subarray(SIGNED_BYTES))) return;
    const envelope = this.envelopeIn(signed);
    if (envelope && this.state.peers.includes(peer)) this.accept(peer, envelope, timeMs);
  }

  /** A sender's messages come in order across epochs too. */
  protected override blocked({ id }: Peer, { epoch, earlier }: Envelope): boolean {
    const before =
      epoch < this.state.epoch ? this.#host.epochOf(this.state.conversationId, epoch)?.state : undefined;
    return before?.stale === false && before.peers.some((peer) => peer.id === id && peer.begun < earlier);
  }

  protected arrived(peer: Peer, arrival: Arrival): void {
    this.#host.arrived(this, peer, arrival);
  }

  protected derailed(peer: Peer): void {
    this.keepOnly((id) => id !== peer.id);
  }

  #nextKey(seat: number): Uint8Array {
    const [chain, key] = stepChain(this.state.chains[seat] as Uint8Array);
    this.state.chains[seat] = chain;
    return key;
  }

  #statement(seat: number, timeMs: number, signed: Uint8Array): Uint8Array {
    return labelled('group tuple', [u8(seat), u48(timeMs), signed, toUtf8(this.state.key)]);
  }
}
