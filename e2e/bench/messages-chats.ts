/** Real clients on real sockets, each with ten contacts, of whom they keep writing to three. */
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { nodeHost } from '@sotto/coordinator/client/node-host';
import { Engine } from '@sotto/shared/engine';
import { MESSAGES_PATH } from '@sotto/shared/messages/frames';
import { driveMessageSender } from '@sotto/shared/messages/line';
import type { Pir } from '@sotto/shared/pir';
import { newVault } from '@sotto/shared/vault';
import { Device } from '../simulation/device.ts';
import { seededRandom } from '../simulation/virtual-time.ts';
import { waitFor } from '../support/wait.ts';

export const PEOPLE = 24;
/** Each writes this often on average, at random moments, and so gets a message as often. */
export const MEAN_GAP_MS = 15_000;
/** People stand in a ring. These are the distances to their contacts, and to those they write to. */
const CONTACTS = [1, 2, 3, 4, 5];
const WRITES_TO = { even: [1, -1, 3], odd: [1, -1, -3] } as const;

export class Chats {
  readonly #engines: Engine[];
  /** When each message that has yet to arrive was written, by its text. */
  readonly #underway = new Map<string, number>();
  readonly #faults: unknown[] = [];
  readonly #random = seededRandom(1);
  #seconds: number[] = [];
  #written = 0;

  constructor(url: string, pir: Pir) {
    this.#engines = Array.from({ length: PEOPLE }, (_, index) => {
      const device = new Device({ ...newVault(Date.now()), name: `${index}` });
      const { store, records } = device.mount(() => true);
      const engine: Engine = new Engine(device.vault, 0, {
        pir,
        store,
        wallMs: Date.now,
        command: () => undefined,
        changed: () => undefined,
        heard: () => undefined,
        failed: (error) => this.#faults.push(error),
        messaging: {
          store,
          records,
          // As in a browser, the sender doesn't wait for the engine.
          command: driveMessageSender(nodeHost(url, {}, MESSAGES_PATH), (event) =>
            setImmediate(() => engine.handleMessages(event)),
          ),
          pause: () => nextTurn(),
          arrived: ({ text }) => this.#arrived(index, text),
        },
      });
      return engine;
    });
  }

  /** Resolves once everyone has heard from all their contacts. */
  async start(): Promise<void> {
    for (const engine of this.#engines) {
      await engine.setMode('messages');
      engine.setOnline(true);
    }
    await waitFor('connections', () => this.#engines.every(({ view }) => view.bound), 30_000);
    for (const [index, { contacts }] of this.#engines.entries()) {
      for (const distance of CONTACTS) {
        const { reply = '' } = await this.#at(index + distance).contacts.acceptLink(
          (await contacts.createInvite()).code,
        );
        await contacts.acceptLink(reply);
      }
      await nextTurn();
    }
    await waitFor(
      'first contact',
      () => this.#engines.every(({ view }) => view.contacts.every(({ reply }) => !reply)),
      180_000,
    );
  }

  /** Writes for `ms`, and waits for the stragglers. Returns each message's delay in seconds, and how many never came. */
  async chat(ms: number): Promise<{ seconds: number[]; lost: number }> {
    this.#seconds = [];
    const endMs = Date.now() + ms;
    for (
      let atMs = Date.now();
      atMs < endMs;
      atMs += (-Math.log(1 - this.#random()) * MEAN_GAP_MS) / PEOPLE
    ) {
      await sleep(Math.max(0, atMs - Date.now()));
      await this.#write(Math.floor(this.#random() * PEOPLE), Math.floor(this.#random() * 3));
    }
    await waitFor('delivery', () => this.#underway.size === 0, 90_000).catch(() => undefined);
    if (this.#faults.length > 0) throw this.#faults[0];
    const lost = this.#underway.size;
    this.#underway.clear();
    return { seconds: this.#seconds, lost };
  }

  stop(): void {
    for (const engine of this.#engines) engine.setOnline(false);
  }

  #at(index: number): Engine {
    return this.#engines[(index + PEOPLE) % PEOPLE] as Engine;
  }

  async #write(from: number, chat: number): Promise<void> {
    const to = (from + (WRITES_TO[from % 2 ? 'odd' : 'even'][chat] ?? 1) + PEOPLE) % PEOPLE;
    const { messages, view } = this.#at(from);
    const text = `${to} ${this.#written++} `.padEnd(20 + Math.floor(this.#random() * 140), 'x');
    this.#underway.set(text, Date.now());
    await messages.sendText(view.contacts.find(({ name }) => name === `${to}`)?.id ?? '', text);
  }

  #arrived(to: number, text: string): void {
    const writtenMs = this.#underway.get(text);
    if (writtenMs === undefined || !text.startsWith(`${to} `)) {
      this.#faults.push(new Error('a message came twice, changed, or to the wrong person'));
    } else this.#seconds.push((Date.now() - writtenMs) / 1000);
    this.#underway.delete(text);
  }
}
