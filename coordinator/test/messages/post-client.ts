/** A client on the real message socket that sends only what a test tells it to. */
import { randomBytes } from '@sotto/shared/bytes';
import { MESSAGES_PATH, messageClientFrames, messageServerFrames } from '@sotto/shared/messages/frames';
import { KNOCK_BYTES, LABEL_BYTES, TUPLE_BYTES } from '@sotto/shared/messages/plan';
import { chunks } from '@sotto/shared/wire/formats';
import { Client, newAccount } from '../connections/client.ts';

export const hex = (bytes) => Buffer.from(bytes).toString('hex');
export const labelsIn = ({ labels }) => chunks(labels, LABEL_BYTES).map(hex);

export class PostClient {
  /** All that has come, oldest first. */
  frames = [];
  /** By label, what `depositAlways` has sent. */
  tuples = new Map();
  /** Called for each round's duties. */
  onDuties = () => undefined;

  /** It has proved its key, and said nothing else. */
  static async open(server, account = newAccount()) {
    const client = await Client.open(server, account, MESSAGES_PATH);
    client.send(client.auth);
    return new PostClient(client);
  }

  static async join(server, account = newAccount(), generation = 0) {
    const client = await PostClient.open(server, account);
    client.send({ type: 'join', saver: false, generation });
    client.welcome = await client.first('welcome');
    return client;
  }

  constructor({ socket, closed, account }) {
    Object.assign(this, { socket, closed, account });
    socket.on('message', (bytes) => {
      const frame = messageServerFrames.decode(Uint8Array.from(bytes));
      this.frames.push(frame);
      if (frame.type === 'duties') this.onDuties(frame.duties);
    });
  }

  send(...frames) {
    for (const frame of frames) this.socket.send(frame.type ? messageClientFrames.encode(frame) : frame);
  }

  depositAlways() {
    this.onDuties = ({ round, knock }) => {
      const tuple = randomBytes(TUPLE_BYTES);
      this.tuples.set(hex(tuple.subarray(0, LABEL_BYTES)), tuple);
      this.send({ type: 'deposit', round: round + 1, tuple });
      if (knock) this.send({ type: 'knock', round: round + 1, knock: randomBytes(KNOCK_BYTES) });
    };
    return this;
  }

  /** The first such frame, past or to come. Rejects if the connection ends first. */
  first(type, fits = () => true) {
    return new Promise((resolve, reject) => {
      const look = () => {
        const found = this.frames.find((frame) => frame.type === type && fits(frame));
        if (!found) return;
        this.socket.off('message', look);
        resolve(found);
      };
      this.socket.on('message', look);
      look();
      this.closed.then(({ code, reason }) => reject(new Error(`closed with ${code}: ${reason}`)));
    });
  }

  /** Resolves with whether the card is now its own. */
  async claim(card) {
    const count = this.frames.length;
    this.send({ type: 'claim', card });
    return (await this.first('claimed', (frame) => this.frames.indexOf(frame) >= count)).held;
  }
}
