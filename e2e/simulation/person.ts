/** A simulated user: the real client, with numbered packets for a voice and memory for storage. */
import { speechFormat } from '@sotto/shared/calls/mailbox';
import { driveSender } from '@sotto/shared/connection/driver';
import { Engine } from '@sotto/shared/engine';
import { newVault, type Vault } from '@sotto/shared/vault';
import type { CallOutcome, CallView } from '@sotto/shared/view';
import { Link, type Weather } from './link.ts';
import { seededRandom } from './virtual-time.ts';
import type { World } from './world.ts';

export interface PersonOptions {
  /** Two people with one seed meet the same delays and losses. */
  readonly seed?: number;
  readonly weather?: Weather;
}

export interface HeardPacket {
  readonly speaker: string;
  /** When it was spoken. */
  readonly spokenAtMs: number;
  readonly atMs: number;
}

export class Person {
  readonly name: string;
  readonly link: Link;
  readonly heard: HeardPacket[] = [];
  readonly stored: { vault: Vault; reservedUntilMs: number };
  engine!: Engine;
  readonly #world: World;
  #unload: (() => void)[] = [];

  constructor(world: World, name: string, { seed, weather }: PersonOptions) {
    this.#world = world;
    this.name = name;
    this.link = new Link(world, seededRandom(seed ?? Math.floor(world.random() * 2 ** 31)));
    if (weather) this.link.weather = weather;
    this.stored = { vault: { ...newVault(world.time.nowMs), name }, reservedUntilMs: 0 };
    this.reload();
  }

  get online(): boolean {
    return this.engine.view.connection.status === 'online';
  }

  get phase(): CallView['phase'] {
    return this.engine.call.phase;
  }

  /** Oldest first. */
  get outcomes(): CallOutcome[] {
    return this.engine.view.history.map(({ outcome }) => outcome).reverse();
  }

  idOf(other: Person): string {
    const contact = this.engine.view.contacts.find(({ name }) => name === other.name);
    if (!contact) throw new Error(`${other.name} is not ${this.name}'s contact`);
    return contact.id;
  }

  call(other: Person): void {
    this.engine.dial(this.idOf(other));
  }

  answer(): void {
    const { call } = this.engine;
    if (call.phase !== 'incoming') throw new Error(`${this.name} is not being rung`);
    this.engine.answer(call.partyId);
  }

  async befriend(other: Person): Promise<void> {
    const { code } = await this.engine.contacts.createInvite();
    const { reply = '' } = await other.engine.contacts.acceptLink(code);
    await this.engine.contacts.acceptLink(reply);
  }

  /** Closes the tab, without a word to anyone. */
  vanish(): void {
    for (const stop of this.#unload.splice(0)) stop();
  }

  /** Starts afresh from what is stored. */
  reload(): void {
    this.vanish();
    const { time, profile, pir } = this.#world;
    const { stored } = this;
    let loaded = true;
    const sender = driveSender(this.link, (event) => loaded && engine.handle(event));
    const engine: Engine = new Engine(stored.vault, stored.reservedUntilMs, {
      pir,
      store: {
        save: async (vault) => void Object.assign(stored, { vault }),
        saveReservation: async (reservedUntilMs) => void Object.assign(stored, { reservedUntilMs }),
      },
      wallMs: () => this.link.now().wallMs,
      command: sender,
      changed: () => undefined,
      heard: (voices) => {
        for (const packet of voices.flatMap(({ packets }) => packets))
          this.heard.push({ ...readPacket(packet), atMs: time.nowMs });
      },
      failed(error) {
        throw error;
      },
    });
    this.engine = engine;
    this.#unload = [
      time.every(speechFormat(profile)?.packetMs ?? profile.tickMs, () =>
        engine.speak(writePacket(this.name, time.nowMs)),
      ),
      time.every(1000, () => engine.expire()),
      (): void => {
        loaded = false;
        sender({ type: 'stop' });
        this.link.cut();
      },
    ];
    engine.setOnline(true);
  }
}

const writePacket = (speaker: string, nowMs: number): Uint8Array => Buffer.from(`${speaker} ${nowMs}`);

function readPacket(packet: Uint8Array): Omit<HeardPacket, 'atMs'> {
  const [speaker = '', spokenAtMs] = Buffer.from(packet).toString().split(' ');
  return { speaker, spokenAtMs: Number(spokenAtMs) };
}
