/** A crowd of made-up clients at one server: it gathers them, keeps their ticks, and counts what they get. */
import { setTimeout as sleep, setImmediate as turn } from 'node:timers/promises';
import type { Pir } from '@sotto/shared/pir';
import { checkPlan, type Plan, roundMs, roundOf, tickTimeMs, voiceSizes } from '@sotto/shared/plan';
import { type AnswerFrame, type FrameOf, type ServerFrame, SOCKET_PATH } from '@sotto/shared/wire/frames';
import { loadPir } from '@sotto/wasm';
import { Client, type ClientEvents } from './client.ts';
import type { Identity } from './identity.ts';
import { Script } from './script.ts';
import { type Outcome, Tally } from './tally.ts';
import { Witness } from './witness.ts';

export interface CrowdOptions {
  /** The server's page. */
  readonly url: string;
  readonly clients: number;
  /** How many of them make fresh queries and check every frame. The rest share one query a round. */
  readonly sample: number;
  readonly joinsPerSecond?: number;
  /** Whether they offer a data channel for voice, as browsers do. */
  readonly datagrams?: boolean;
  /** For clients that have been here before. The others are new. */
  readonly identities?: readonly Identity[];
}

/** Uploads leave at an even rate between these shares of a tick before its deadline, as if over unequal links. */
const LEAD = { first: 0.7, last: 0.35 } as const;
/** Sockets are read after each so many uploads. */
const UPLOADS_PER_TURN = 64;
const JOIN_STEP_MS = 20;
/** A client that is refused or lost tries again after half to all of this, as the product's does. */
const RETRY_MS = 4000;
/** For the server to finish taking memory for everyone's first queries. */
const SETTLING_MS = 2000;
/** A server raises its limit in steps, 12 s apart. It is taken to be full once nobody has got in for this long. */
const REFUSED_PATIENCE_MS = 18_000;
const HELLO_PATIENCE_MS = 15_000;

export class Crowd {
  /** How often clients were refused or lost, by cause. */
  readonly losses = new Map<string, number>();
  readonly #url: URL;
  readonly #shared: Script<undefined>;
  readonly #clients: Client[];
  readonly #witnesses = new Map<Client, Witness>();
  readonly #retryAtMs = new Map<Client, number>();
  #plan: Plan | undefined;
  #announced: FrameOf<'capacity'> | undefined;
  /** Bounds on how far the server's clock is ahead of this one. */
  readonly #skewMs = { least: Number.NEGATIVE_INFINITY, most: Number.POSITIVE_INFINITY };
  #oneWayMs = Number.POSITIVE_INFINITY;
  #welcomedAtMs = 0;
  #tally: Tally | undefined;
  #stopped = false;

  private constructor({ url, clients, sample, datagrams = false, identities = [] }: CrowdOptions, pir: Pir) {
    this.#url = new URL(SOCKET_PATH, url);
    this.#shared = new Script(pir, () => ({ row: 0, target: undefined }));
    const events: ClientEvents = {
      frame: (client, frame, byDatagrams) => this.#receive(client, frame, byDatagrams),
      lost: (client, cause) => {
        this.losses.set(cause, (this.losses.get(cause) ?? 0) + 1);
        this.#retryAtMs.set(client, Date.now() + (RETRY_MS * (1 + Math.random())) / 2);
      },
    };
    // The server answers in the order of joining, so the sample is spread from the first to the last.
    const places = new Set(
      Array.from({ length: sample }, (_, index) =>
        Math.round((index * (clients - 1)) / Math.max(1, sample - 1)),
      ),
    );
    const witnesses: Witness[] = [];
    this.#clients = Array.from({ length: clients }, (_, index) => {
      if (!places.has(index)) return new Client(this.#shared, events, datagrams, identities[index]);
      const witness = new Witness(pir, witnesses, witnesses.length);
      const client = new Client(witness.script, events, datagrams, identities[index]);
      witnesses.push(witness);
      this.#witnesses.set(client, witness);
      return client;
    });
  }

  /** Resolves once the first client is in, and rejects if it can't get in. The others follow. */
  static async start(options: CrowdOptions): Promise<Crowd> {
    const crowd = new Crowd(options, await loadPir());
    const [first, ...others] = crowd.#clients as [Client, ...Client[]];
    first.connect(crowd.#url);
    while (first.state === 'joining') {
      if (Date.now() > first.dialedAtMs + HELLO_PATIENCE_MS && crowd.#oneWayMs > HELLO_PATIENCE_MS) break;
      await sleep(5);
    }
    if (first.state !== 'seated') {
      crowd.stop();
      throw new Error(`can't join ${options.url}: ${[...crowd.losses.keys()][0] ?? 'it does not answer'}`);
    }
    for (const client of others) crowd.#retryAtMs.set(client, 0);
    void crowd.#join(options.joinsPerSecond ?? 1000);
    void crowd.#upload();
    return crowd;
  }

  get plan(): Plan {
    return this.#plan as Plan;
  }

  get seated(): number {
    return this.#clients.filter(({ state }) => state === 'seated').length;
  }

  /** Resolves when all who can get in are in and answered, or else when those who aren't have had long enough. */
  async settled(refusedMs: number = REFUSED_PATIENCE_MS): Promise<void> {
    const { channels } = this.plan;
    // A table grows in `channels` + 2 rounds at most, and a client needs as many to fill its channels.
    const patienceMs = refusedMs + RETRY_MS + 2 * (channels + 2) * roundMs(this.plan);
    for (;;) {
      const quietMs = Date.now() - this.#welcomedAtMs;
      const isSettled = ({ state, ready }: Client): boolean =>
        ready || (state === 'offline' && quietMs > refusedMs);
      if (quietMs > patienceMs || this.#clients.every(isSettled)) break;
      await sleep(100);
    }
    await sleep(SETTLING_MS);
  }

  /** Counts the ticks of the next `seconds` or a little more, for those who are seated now. */
  async measure(seconds: number): Promise<Outcome> {
    const { tickMs, channels } = this.plan;
    for (const client of this.#clients) client.counted = client.state === 'seated';
    const counted = this.#clients.filter((client) => client.counted);
    const frames = channels * counted.filter((client) => this.#witnesses.has(client)).length;
    const [firstTick, ticks] = [Math.ceil(this.#now() / tickMs) + 1, Math.ceil((seconds * 1000) / tickMs)];
    const tally = new Tally({ firstTick, ticks, tickMs, clients: counted.length, frames });
    this.#tally = tally;
    const lastTick = firstTick + ticks - 1;
    await sleep(tickTimeMs(this.plan, lastTick + 1) - this.#now());
    const giveUpAtMs = this.#now() + Math.max(2000, 2 * tickMs);
    while (this.#now() < giveUpAtMs && counted.some(({ answeredTick }) => answeredTick < lastTick))
      await sleep(20);
    this.#tally = undefined;
    return tally.outcome;
  }

  stop(): void {
    this.#stopped = true;
    for (const client of this.#clients) client.disconnect();
    for (const { script } of this.#witnesses.values()) script.dispose();
    this.#shared.dispose();
  }

  /** The server's time. Its clock is taken to be this one, unless its hellos rule that out. */
  #now(): number {
    return Date.now() + Math.min(this.#skewMs.most, Math.max(this.#skewMs.least, 0));
  }

  async #join(perSecond: number): Promise<void> {
    const perStep = Math.ceil((perSecond * JOIN_STEP_MS) / 1000);
    while (!this.#stopped) {
      let left = perStep;
      const nowMs = Date.now();
      for (const [client, atMs] of this.#retryAtMs) {
        if (atMs > nowMs) continue;
        this.#retryAtMs.delete(client);
        client.connect(this.#url);
        if (--left === 0) break;
      }
      await sleep(this.#retryAtMs.size > 0 ? (1000 * perStep) / perSecond : 500);
    }
  }

  /** No tick is skipped. If this process falls behind, its uploads are late and count as missed. */
  async #upload(): Promise<void> {
    const { tickMs } = this.plan;
    const clients = this.#clients;
    const stepMs = ((LEAD.first - LEAD.last) * tickMs) / clients.length;
    for (let tick = Math.ceil(this.#now() / tickMs) + 1; ; tick++) {
      const startMs = (tick - LEAD.first) * tickMs - this.#oneWayMs;
      for (let next = 0; next < clients.length; ) {
        const waitMs = startMs + next * stepMs - this.#now();
        await (waitMs > 0 ? sleep(waitMs) : turn());
        if (this.#stopped) return;
        const plan = this.#planAt(tick);
        const due = Math.min(clients.length, next + UPLOADS_PER_TURN, (this.#now() - startMs) / stepMs + 1);
        for (; next < due; next++) clients[next]?.upload(plan, tick);
      }
      for (const [client, witness] of this.#witnesses) {
        if (client.state === 'seated') witness.workAhead(this.plan, tick);
      }
    }
  }

  #planAt(tick: number): Plan {
    if (this.#announced && roundOf(this.plan, tick) >= this.#announced.fromRound) {
      this.#plan = { ...this.plan, ...this.#announced.capacity };
      this.#announced = undefined;
    }
    return this.plan;
  }

  #receive(client: Client, frame: ServerFrame, byDatagrams: boolean): void {
    if (frame.type === 'answer') this.#answer(client, frame, byDatagrams);
    else if (frame.type === 'dial') this.#witnesses.get(client)?.dial(frame);
    else if (frame.type === 'capacity') this.#announced = frame;
    else if (frame.type === 'hello') {
      const nowMs = Date.now();
      this.#skewMs.least = Math.max(this.#skewMs.least, frame.timeMs - nowMs - 1);
      this.#skewMs.most = Math.min(this.#skewMs.most, frame.timeMs - client.dialedAtMs + 1);
      // A hello takes two round trips at least: one to connect, and one to upgrade.
      this.#oneWayMs = Math.min(this.#oneWayMs, (nowMs - client.dialedAtMs) / 4);
    } else if (frame.type === 'welcome') {
      checkPlan(frame.plan);
      this.#plan ??= frame.plan;
      if (client.answeredTick === 0) this.#welcomedAtMs = Date.now();
    }
  }

  #answer(client: Client, frame: AnswerFrame, byDatagrams: boolean): void {
    const { beat, channels, common } = frame;
    if (beat.tick <= client.answeredTick) return;
    client.answeredTick = beat.tick;
    const { commonBytes, ownBytes } = voiceSizes(this.plan, 1);
    const whole =
      common.length === commonBytes &&
      channels.length === this.plan.channels &&
      channels.every(({ tag, own }) => tag !== 0 && own.length === ownBytes);
    const witness = this.#witnesses.get(client);
    witness?.hear(beat);
    client.ready ||= whole && (witness?.isListening(frame) ?? true);

    const tally = this.#tally;
    if (!client.counted || !tally?.covers(beat.tick)) return;
    const deadlineMs = tickTimeMs(this.plan, beat.tick);
    // An answer that reports on a later upload says nothing of this tick's. Only the sample can tell then.
    const punctual = beat.uploadTick > beat.tick || (beat.uploadTick === beat.tick && beat.slackMs >= 0);
    tally.answered(this.#now() - deadlineMs, whole && punctual, byDatagrams);
    if (!witness || !whole) return;
    for (const channel of channels) {
      const verdict = witness.check(frame, channel);
      tally.checked(beat.tick, verdict, this.#now() - deadlineMs);
    }
  }
}
