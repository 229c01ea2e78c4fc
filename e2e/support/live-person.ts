/** A user without a browser: the real client on real sockets, with dated packets for a voice and memory for storage. */
import { setImmediate as pause } from 'node:timers/promises';
import { nodeHost } from '@sotto/coordinator/client/node-host';
import { driveSender } from '@sotto/shared/connection/driver';
import { Engine } from '@sotto/shared/engine';
import { MESSAGES_PATH } from '@sotto/shared/messages/frames';
import { driveMessageSender } from '@sotto/shared/messages/line';
import type { Pir } from '@sotto/shared/pir';
import { newVault } from '@sotto/shared/vault';

const PACKET_MS = 20;

export interface Heard {
  readonly speaker: string;
  readonly spokenAtMs: number;
  readonly atMs: number;
}

export class LivePerson {
  readonly name: string;
  readonly engine: Engine;
  readonly heard: Heard[] = [];
  readonly received: { readonly text: string; readonly atMs: number }[] = [];
  readonly failures: unknown[] = [];
  readonly #timers: NodeJS.Timeout[];

  constructor(name: string, url: string, pir: Pir) {
    this.name = name;
    const records = new Map<string, unknown>();
    const engine: Engine = new Engine({ ...newVault(Date.now()), name }, 0, {
      pir,
      store: { save: async () => undefined, saveReservation: async () => undefined },
      wallMs: Date.now,
      command: driveSender(nodeHost(url), (event) => engine.handle(event)),
      changed: () => undefined,
      heard: (voices) => {
        for (const packet of voices.flatMap(({ packets }) => packets)) {
          const [speaker = '', spokenAtMs] = Buffer.from(packet).toString().split(' ');
          this.heard.push({ speaker, spokenAtMs: Number(spokenAtMs), atMs: Date.now() });
        }
      },
      failed: (error) => this.failures.push(error),
      messaging: {
        records: new Map(),
        store: {
          async write(changes) {
            for (const [key, value] of changes) records.set(key, structuredClone(value));
          },
          read: async (key) => records.get(key),
        },
        command: driveMessageSender(nodeHost(url, {}, MESSAGES_PATH), (event) =>
          engine.handleMessages(event),
        ),
        pause,
        arrived: ({ text }) => this.received.push({ text, atMs: Date.now() }),
      },
    });
    this.engine = engine;

    // A busy process fires timers late, and a microphone would not have waited.
    let spokenAtMs = Date.now();
    const speak = (): void => {
      for (; spokenAtMs + PACKET_MS <= Date.now(); spokenAtMs += PACKET_MS) {
        engine.speak(Buffer.from(`${name} ${spokenAtMs}`));
      }
    };
    this.#timers = [setInterval(speak, PACKET_MS), setInterval(() => engine.expire(), 1000)];
    engine.setOnline(true);
  }

  get online(): boolean {
    const { bound, connection } = this.engine.view;
    return bound && connection.status === 'online';
  }

  idOf(other: LivePerson): string {
    const contact = this.engine.view.contacts.find(({ name }) => name === other.name);
    if (!contact) throw new Error(`${other.name} is not ${this.name}'s contact`);
    return contact.id;
  }

  async befriend(other: LivePerson): Promise<void> {
    const { code } = await this.engine.contacts.createInvite();
    const { reply = '' } = await other.engine.contacts.acceptLink(code);
    await this.engine.contacts.acceptLink(reply);
  }

  leave(): void {
    for (const timer of this.#timers) clearInterval(timer);
    this.engine.setOnline(false);
  }
}
