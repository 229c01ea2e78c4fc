/**
 * Clients of the message socket that cost next to nothing to run. They prove keys of their own and do all that the
 * server asks, with random bytes, which the server can't tell from tuples and queries.
 */
import { randomBytes, sign } from 'node:crypto';
import { MESSAGES_PATH, READ_PIECE_BYTES } from '@sotto/shared/messages/frames';
import {
  asksOf,
  type Duties,
  KNOCK_BYTES,
  type MessagePlan,
  ROUND_STEPS,
  STEP,
  TUPLE_BYTES,
} from '@sotto/shared/messages/plan';
import { type FrameOf, PROTOCOL_VERSION } from '@sotto/shared/wire/frames';
import { proofMessage } from '@sotto/shared/wire/proofs';
import { type Identity, newIdentity } from '../load/identity.ts';
import { framed, LeanSocket } from '../load/socket.ts';
import { type PostUp, postDown, postUp } from '../simulation/post-frames.ts';

const frames = (...list: PostUp[]): Buffer => framed(list.map(postUp.encode));

export class Idlers {
  /** Running totals: tuples that the server has confirmed, and reads that were asked for and answered. */
  readonly counts = { stored: 0, liveAsked: 0, liveAnswered: 0, otherAsked: 0, otherAnswered: 0 };
  readonly failures: string[] = [];
  online = 0;
  readonly #url: URL;
  readonly #sockets: LeanSocket[] = [];
  /** This round's queries, ready to send, by their number and size. */
  #queries = { round: 0, framed: new Map<string, Buffer>() };

  constructor(serverUrl: string) {
    this.#url = new URL(MESSAGES_PATH, serverUrl);
  }

  add(identity: Identity = newIdentity()): void {
    let plan: MessagePlan | undefined;
    let label: Buffer | undefined;
    const socket: LeanSocket = new LeanSocket(this.#url, {
      closed: (code, reason) => this.failures.push(`${code} ${reason}`),
      message: (bytes) => {
        const frame = postDown.decode(bytes);
        if (frame.type === 'hello') socket.write(opening(frame, identity));
        else if (frame.type === 'welcome') {
          plan = frame.plan;
          this.online++;
        } else if (frame.type === 'answer')
          this.counts[frame.index === 0 ? 'liveAnswered' : 'otherAnswered']++;
        else if (frame.type === 'stored' && label?.equals(frame.labels.subarray(-label.length)))
          this.counts.stored++;
        else if (frame.type === 'duties' && plan) {
          this.#serve(socket, plan, frame.duties, (tuple) => {
            label = tuple.subarray(0, 6);
          });
        }
      },
    });
    this.#sockets.push(socket);
  }

  close(): void {
    for (const socket of this.#sockets) socket.destroy();
  }

  #serve(socket: LeanSocket, plan: MessagePlan, duties: Duties, deposited: (tuple: Buffer) => void): void {
    const { round, knock } = duties;
    const queries = asksOf(plan.scheme, duties).map(({ queryBytes }, index) =>
      this.#query(round, index, queryBytes),
    );
    const at = (step: number, act: () => void): unknown =>
      setTimeout(act, ((step - STEP.announce) * plan.roundMs) / ROUND_STEPS);
    at(STEP.read, () => {
      for (const query of queries) socket.write(query);
      this.counts.liveAsked++;
      this.counts.otherAsked += queries.length - 1;
    });
    at(STEP.deposit, () => {
      const tuple = randomBytes(TUPLE_BYTES);
      const knocks: PostUp[] = knock
        ? [{ type: 'knock', round: round + 1, knock: randomBytes(KNOCK_BYTES) }]
        : [];
      socket.write(frames({ type: 'deposit', round: round + 1, tuple }, ...knocks));
      deposited(tuple);
    });
  }

  #query(round: number, index: number, bytes: number): Buffer {
    if (round > this.#queries.round) this.#queries = { round, framed: new Map() };
    const name = `${round} ${index} ${bytes}`;
    const query =
      this.#queries.framed.get(name) ??
      frames(
        ...Array.from({ length: Math.ceil(bytes / READ_PIECE_BYTES) }, (_, part): PostUp => {
          const piece = randomBytes(Math.min(READ_PIECE_BYTES, bytes - part * READ_PIECE_BYTES));
          return { type: 'read', round, index, piece };
        }),
      );
    this.#queries.framed.set(name, query);
    return query;
  }
}

function opening(hello: FrameOf<'hello'>, { publicKey, privateKey }: Identity): Buffer {
  const accountKey = publicKey.export({ format: 'der', type: 'spki' }).subarray(-32);
  const claim = { type: 'auth', version: PROTOCOL_VERSION, accountKey, nonce: randomBytes(32) } as const;
  const signature = sign(null, proofMessage('client', hello, claim), privateKey);
  return frames({ ...claim, signature }, { type: 'join', saver: false, generation: 0 });
}
