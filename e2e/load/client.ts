/** One made-up client's connection. It proves a key of its own, sends what its script says, and reports what comes. */
import { randomBytes, sign } from 'node:crypto';
import { FormatError } from '@sotto/shared/bytes';
import { Assembler, MAX_PIECED_BYTES } from '@sotto/shared/datagrams/pieces';
import { ACCEPT_CODE } from '@sotto/shared/datagrams/signals';
import { type Plan, PlanError } from '@sotto/shared/plan';
import { clientFrames, serverFrames } from '@sotto/shared/wire/codec';
import { type FrameOf, PROTOCOL_VERSION, type ServerFrame } from '@sotto/shared/wire/frames';
import { proofMessage } from '@sotto/shared/wire/proofs';
import { Channel } from './channel.ts';
import { type Identity, newIdentity } from './identity.ts';
import type { Script } from './script.ts';
import { framed, LeanSocket } from './socket.ts';

/** A server that has stopped reading must not fill the generator's memory. */
const MAX_UNSENT_BYTES = 2 ** 22;

export interface ClientEvents {
  /** The frame's bytes are overwritten once this returns. */
  frame(client: Client, frame: ServerFrame, byDatagrams: boolean): void;
  lost(client: Client, cause: string): void;
}

export class Client {
  state: 'offline' | 'joining' | 'seated' = 'offline';
  dialedAtMs = 0;
  /** All of its channels have been answered, since it was last seated. */
  ready = false;
  /** Whether its answers go into the figures. */
  counted = false;
  answeredTick = 0;
  readonly #script: Script<unknown>;
  readonly #events: ClientEvents;
  readonly #keys: Identity;
  #socket: LeanSocket | undefined;
  readonly #offersChannel: boolean;
  #channel: Channel | undefined;
  #hasSent = false;

  constructor(
    script: Script<unknown>,
    events: ClientEvents,
    offersChannel: boolean,
    keys: Identity = newIdentity(),
  ) {
    this.#keys = keys;
    this.#offersChannel = offersChannel;
    this.#script = script;
    this.#events = events;
  }

  connect(url: URL): void {
    this.state = 'joining';
    this.dialedAtMs = Date.now();
    this.#hasSent = false;
    this.#socket = new LeanSocket(url, {
      message: (bytes) => this.#checked(() => this.#receive(bytes, false)),
      closed: (code, reason) => this.#lose(`${code} ${reason}`),
    });
  }

  upload(plan: Plan, tick: number): void {
    if (!this.#socket || this.state !== 'seated') return;
    const { all, reliable, datagrams } = this.#script.turn(plan, tick, !this.#hasSent);
    this.#socket.write(this.#channel?.send(datagrams) ? reliable : all);
    this.#hasSent = true;
    if (this.#socket.unsentBytes > MAX_UNSENT_BYTES) this.#lose('the server does not read what it is sent');
  }

  disconnect(): void {
    this.#socket?.destroy();
    this.#channel?.close();
    this.#channel = undefined;
    this.state = 'offline';
    this.ready = false;
  }

  #lose(cause: string): void {
    this.disconnect();
    this.#events.lost(this, cause);
  }

  #receive(bytes: Uint8Array, byDatagrams: boolean): void {
    if (bytes[0] === ACCEPT_CODE) {
      this.#channel?.accept(bytes);
      return;
    }
    const frame = serverFrames.decode(bytes);
    if (frame.type === 'hello') this.#prove(frame);
    if (frame.type === 'welcome') this.state = 'seated';
    if (frame.type === 'welcome' && this.#offersChannel) this.#offer();
    this.#events.frame(this, frame, byDatagrams);
  }

  #offer(): void {
    const assembler = new Assembler(MAX_PIECED_BYTES);
    const channel: Channel = new Channel((datagram) =>
      this.#checked(() => {
        const frame = this.#channel === channel && assembler.take(datagram);
        if (frame) this.#receive(frame, true);
      }),
    );
    this.#channel = channel;
    this.#socket?.write(framed([channel.offer]));
  }

  #checked(handle: () => void): void {
    try {
      handle();
    } catch (error) {
      if (!(error instanceof FormatError || error instanceof PlanError)) throw error;
      this.#lose(`a bad frame from the server: ${error.message}`);
    }
  }

  /** With Node's own Ed25519, as the product's would take seconds over a crowd. */
  #prove(hello: FrameOf<'hello'>): void {
    const accountKey = this.#keys.publicKey.export({ format: 'der', type: 'spki' }).subarray(-32);
    const claim = { type: 'auth', version: PROTOCOL_VERSION, accountKey, nonce: randomBytes(32) } as const;
    const signature = sign(null, proofMessage('client', hello, claim), this.#keys.privateKey);
    this.#socket?.write(framed([clientFrames.encode({ ...claim, signature })]));
  }
}
