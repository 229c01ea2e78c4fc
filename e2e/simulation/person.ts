/** A simulated user: the real client, with numbered packets for a voice and memory for storage. */
import { speechFormat } from '@sotto/shared/calls/mailbox';
import { driveSender } from '@sotto/shared/connection/driver';
import { Engine } from '@sotto/shared/engine';
import { driveMessageSender } from '@sotto/shared/messages/line';
import type { MessageView, Mode } from '@sotto/shared/messages/view';
import { newVault } from '@sotto/shared/vault';
import type { CallOutcome, CallView } from '@sotto/shared/view';
import { Device } from './device.ts';
import { Link, type Weather } from './link.ts';
import type { PostDown, PostUp } from './post-frames.ts';
import { seededRandom } from './virtual-time.ts';
import type { World } from './world.ts';

export interface PersonOptions {
  /** Two people with one seed meet the same delays and losses. */
  readonly seed?: number;
  readonly weather?: Weather;
  /** In a world with messages. The default there is messages only. */
  readonly mode?: Mode;
  /** Another person's, to start from. */
  readonly stored?: Device;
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
  /** To the message socket, in a world that has one. */
  readonly post: Link<PostUp, PostDown> | undefined;
  readonly heard: HeardPacket[] = [];
  /** Each message, as it became whole. */
  readonly arrivals: (MessageView & { readonly atMs: number })[] = [];
  readonly stored: Device;
  engine!: Engine;
  readonly #world: World;
  #unload: (() => void)[] = [];

  constructor(world: World, name: string, { seed, weather, mode = 'messages', stored }: PersonOptions) {
    this.#world = world;
    this.name = name;
    const linkSeed = seed ?? Math.floor(world.random() * 2 ** 31);
    const { callSocket, messageSocket } = world;
    this.link = new Link(callSocket, seededRandom(linkSeed));
    this.post = messageSocket && new Link(messageSocket, seededRandom(linkSeed + 1));
    for (const link of [this.link, this.post]) if (link && weather) link.weather = weather;
    this.stored = stored ?? new Device({ ...newVault(world.time.nowMs), name });
    this.reload();
    if (this.post && !stored) void this.engine.setMode(mode);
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
    const poster =
      this.post && driveMessageSender(this.post, (event) => loaded && engine.handleMessages(event));
    const { store, records } = stored.mount(() => loaded);
    const engine: Engine = new Engine(stored.vault, stored.reservedUntilMs, {
      pir,
      store,
      messaging: poster && {
        store,
        records,
        command: poster,
        pause: () => Promise.resolve(),
        arrived: (message) => this.arrivals.push({ ...message, atMs: time.nowMs }),
      },
      wallMs: () => this.link.now().wallMs,
      command: sender,
      changed: () => undefined,
      heard: (voices) => {
        for (const packet of voices.flatMap(({ packets }) => packets))
          this.heard.push({ ...readPacket(packet), atMs: time.nowMs });
      },
      failed(error) {
        if (error !== stored.fault) throw error;
      },
    });
    this.engine = engine;
    const inCalls = (): boolean => !poster || this.link.seen.length > 0;
    let stopSpeaking: (() => void) | undefined;
    const startSpeaking = (): void => {
      if (!inCalls()) return;
      stopSpeaking ??= time.every(speechFormat(profile)?.packetMs ?? profile.tickMs, () =>
        engine.speak(writePacket(this.name, time.nowMs)),
      );
    };
    startSpeaking();
    this.#unload = [
      time.every(1000, () => {
        startSpeaking();
        engine.expire();
      }),
      (): void => {
        loaded = false;
        sender({ type: 'stop' });
        stopSpeaking?.();
        this.link.cut();
        poster?.({ type: 'stop' });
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
