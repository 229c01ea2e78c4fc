/** One WebSocket, on which each frame may be replaced by a mutant. A refusal closes it, and ends the script. */
import { EventEmitter, once } from 'node:events';
import type { Codec } from '@sotto/shared/wire/formats';
import { CLOSE } from '@sotto/shared/wire/frames';
import { WebSocket } from 'ws';
import { mutateFrame } from '../mutate.ts';
import { Finding, inTime, type Trial } from '../trial.ts';
import { HOST, type Stage } from './stage.ts';

/** The server has ended the conversation. */
export class Refused extends Error {}

export interface SocketOptions {
  readonly path: string;
  /** About how many frames the script sends. Some are spared at the start, or few mutants would reach its end. */
  readonly length: number;
  /** Each request gets one reply. Otherwise a frame counts as accepted if a ping behind it is answered. */
  readonly takesTurns?: boolean;
  /** Cuts a message into frames. */
  pieces?(message: Uint8Array<ArrayBuffer>): Iterable<Uint8Array>;
}

export class Socket {
  readonly #trial: Trial;
  readonly #options: SocketOptions;
  readonly #socket: WebSocket;
  readonly #events = new EventEmitter();
  readonly #inbox: Buffer[] = [];
  #spared: number;
  #pongs = 0;
  #end: { readonly code: number; readonly reason: string } | undefined;

  constructor({ ports }: Stage, trial: Trial, options: SocketOptions) {
    this.#trial = trial;
    this.#options = options;
    this.#spared = trial.random.below(options.length);
    this.#socket = new WebSocket(`ws://${HOST}:${ports.web}${options.path}`)
      // A close follows every error.
      .on('error', () => undefined)
      .on('message', (bytes: Buffer) => this.#inbox.push(bytes))
      .on('pong', () => this.#pongs++)
      .on('close', (code, reason) => {
        this.#end = { code, reason: `${reason}` };
      });
    for (const event of ['open', 'message', 'pong', 'close'])
      this.#socket.on(event, () => this.#events.emit('news'));
  }

  /** The next frame from the server. */
  async receive(): Promise<Buffer> {
    await this.#until(() => this.#inbox.length > 0);
    return this.#inbox.shift() as Buffer;
  }

  /** Skips to the next frame of this type. */
  async next<Frame extends { type: string }, Type extends Frame['type']>(
    { decode }: Codec<Frame>,
    type: Type,
  ): Promise<Extract<Frame, { type: Type }>> {
    for (;;) {
      const frame = decode(await this.receive());
      if (frame.type === type) return frame as Extract<Frame, { type: Type }>;
    }
  }

  /** A `last` frame is one that the server accepts by closing in good order. */
  async send<Frame extends { type: string }>(
    { encode }: Pick<Codec<Frame>, 'encode'>,
    frame: Frame,
    last = false,
  ): Promise<void> {
    const { path, takesTurns, pieces = (message) => [message] } = this.#options;
    const { random } = this.#trial;
    await this.#until(() => this.#socket.readyState === WebSocket.OPEN);
    const mutated = this.#spared-- <= 0 && this.#trial.mutates();
    const repeated = mutated && !takesTurns && random.chance(0.1);
    const bytes = mutated && !repeated ? mutateFrame(random, frame, encode) : encode(frame);
    const binary = !(mutated && random.chance(0.02));
    for (const piece of pieces(new Uint8Array(bytes))) this.#socket.send(piece, { binary });
    if (repeated) this.#socket.send(bytes);
    await this.judge(`${path} ${frame.type}`, mutated, last);
  }

  /** Records whether the server has accepted what was last sent. */
  async judge(type: string, mutated: boolean, last = false): Promise<void> {
    const [{ takesTurns }, pongs] = [this.#options, this.#pongs];
    if (!takesTurns) this.#socket.ping();
    try {
      await this.#until(() => (takesTurns ? this.#inbox.length > 0 : this.#pongs > pongs));
    } catch (error) {
      if (!(last && this.#end?.code === CLOSE.shutdown)) {
        if (error instanceof Refused) this.#trial.record(type, mutated, error.message);
        throw error;
      }
    }
    this.#trial.record(type, mutated, undefined);
  }

  close(): void {
    this.#socket.terminate();
  }

  async #until(holds: () => boolean): Promise<void> {
    while (!holds()) {
      if (this.#end?.code === CLOSE.internal) throw new Finding(`${this.#options.path}: ${this.#end.reason}`);
      if (this.#end) throw new Refused(`${this.#end.code} ${this.#end.reason}`);
      await inTime(`a reply on ${this.#options.path}`, once(this.#events, 'news'));
    }
  }
}
