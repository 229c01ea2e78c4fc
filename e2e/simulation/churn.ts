/** Many people coming, going and calling at random on poor networks, with what must hold checked throughout. */
import type { Person } from './person.ts';
import { World } from './world.ts';

const STEP_MS = 100;
const PEOPLE = 14;
const FRIENDS_EACH = 3;
/** Speech waits for its tick, so it can be a little older than the call that carries it. */
const QUEUED_MS = 300;

/** How a speaker's screen shows those who can hear them. */
const HEARING = ['listening', 'present', 'interrupted'];

export interface ChurnReport {
  readonly packetsHeard: number;
  readonly calls: number;
  readonly tableSizes: readonly number[];
}

class Churn {
  readonly #world: World;
  readonly #people: Person[] = [];
  readonly #away = new Set<Person>();
  /** For each speaker and listener, the steps in which the speaker had chosen to be heard by them. */
  readonly #consent = new Map<string, Set<number>>();
  readonly #tableSizes = new Set<number>();

  constructor(world: World) {
    this.#world = world;
  }

  async run(seconds: number): Promise<ChurnReport> {
    const { time } = this.#world;
    const stopWatching = time.every(STEP_MS, () => this.#watch());
    for (let step = 0; step < (seconds * 1000) / STEP_MS; step++) {
      await time.pass(STEP_MS);
      if (this.#people.length < PEOPLE && this.#chance(0.04)) this.#arrive();
      for (const person of this.#people) await this.#act(person);
    }
    await this.#checkRecovery();
    stopWatching();
    for (const person of this.#people) this.#checkHeard(person);
    return {
      packetsHeard: this.#people.reduce((sum, { heard }) => sum + heard.length, 0),
      calls: this.#people.flatMap(({ outcomes }) => outcomes).filter((outcome) => outcome === 'completed')
        .length,
      tableSizes: [...this.#tableSizes],
    };
  }

  #chance(share: number): boolean {
    return this.#world.random() < share;
  }

  #pick<T>(among: readonly T[]): T | undefined {
    return among[Math.floor(this.#world.random() * among.length)];
  }

  #arrive(): void {
    const { random } = this.#world;
    const weather = { delayMs: Math.round(80 * random()), jitterMs: 40 * random(), loss: 0.05 * random() };
    this.#people.push(this.#world.arrive(`P${this.#people.length}`, { weather }));
  }

  async #act(person: Person): Promise<void> {
    if (this.#away.has(person)) {
      if (this.#chance(0.02) && this.#away.delete(person)) person.reload();
      return;
    }
    const { engine, phase } = person;
    const { contacts, groups, muted } = engine.view;
    if (this.#chance(0.001)) {
      person.vanish();
      this.#away.add(person);
    } else if (this.#chance(0.002)) person.link.cut();
    else if (!person.online) return;
    else if (contacts.length < FRIENDS_EACH && this.#chance(0.1)) await this.#meet(person);
    else if (groups.length === 0 && contacts.length >= 2 && this.#chance(0.005)) {
      await engine.contacts.createGroup(
        'Group',
        contacts.slice(0, 3).map(({ id }) => id),
      );
    } else if (phase === 'idle') {
      const party = this.#chance(0.01) ? this.#pick([...contacts, ...groups]) : undefined;
      if (party) engine.dial(party.id);
    } else if (phase === 'incoming') {
      if (this.#chance(0.08)) person.answer();
      else if (this.#chance(0.01)) engine.decline();
    } else if (this.#chance(0.006)) engine.hangUp();
    else if (this.#chance(0.04)) engine.setMuted(!muted);
  }

  async #meet(person: Person): Promise<void> {
    const known = person.engine.view.contacts.map(({ name }) => name);
    const strangers = this.#present.filter((other) => other !== person && !known.includes(other.name));
    const other = this.#pick(strangers.slice(-4));
    if (other && person.engine.view.bound) await person.befriend(other);
  }

  get #present(): Person[] {
    return this.#people.filter(
      (person) => !this.#away.has(person) && person.online && person.engine.view.bound,
    );
  }

  #watch(): void {
    const step = Math.floor(this.#world.time.nowMs / STEP_MS);
    for (const person of this.#people) {
      const { call, contacts, muted, connection, plan } = person.engine.view;
      if (plan) this.#tableSizes.add(plan.rows);
      const dropped =
        connection.status === 'retrying' && connection.detail !== 'the server could not be reached';
      if (dropped || connection.status === 'halted') {
        throw new Error(`${person.name}, who is honest, was stopped: ${JSON.stringify(connection)}`);
      }
      if (muted || call.phase === 'idle' || call.phase === 'incoming') continue;
      const ids = call.members
        ?.filter(({ presence }) => HEARING.includes(presence))
        .map(({ contactId }) => contactId) ?? [call.partyId];
      for (const { name } of contacts.filter(({ id }) => ids.includes(id))) {
        const key = `${person.name} ${name}`;
        this.#consent.set(key, (this.#consent.get(key) ?? new Set()).add(step));
      }
    }
  }

  #checkHeard({ name, heard }: Person): void {
    const newest = new Map<string, number>();
    for (const { speaker, spokenAtMs } of heard) {
      if (spokenAtMs <= (newest.get(speaker) ?? 0))
        throw new Error(`${name} heard ${speaker} twice or out of order`);
      newest.set(speaker, spokenAtMs);
      const steps = Array.from(
        { length: QUEUED_MS / STEP_MS + 1 },
        (_, i) => Math.floor(spokenAtMs / STEP_MS) + i,
      );
      if (!steps.some((step) => this.#consent.get(`${speaker} ${name}`)?.has(step))) {
        throw new Error(`${name} heard what ${speaker} said at ${spokenAtMs}, outside any call with them`);
      }
    }
  }

  /** Whatever happened, once everyone hangs up, any two contacts can talk. */
  async #checkRecovery(): Promise<void> {
    const { time } = this.#world;
    for (let round = 0; round < 8; round++) {
      for (const { engine } of this.#present) engine.hangUp();
      await time.pass(1000);
    }
    const free = new Set(this.#present);
    const pairs = [...free].flatMap((caller) => {
      const names = caller.engine.view.contacts.map(({ name }) => name);
      const callee = free.has(caller) ? [...free].find(({ name }) => names.includes(name)) : undefined;
      return callee && free.delete(caller) && free.delete(callee) ? [[caller, callee] as const] : [];
    });
    for (const [caller, callee] of pairs) caller.call(callee);
    await time.until('ring', () => pairs.every(([, callee]) => callee.phase === 'incoming'));
    for (const [, callee] of pairs) callee.answer();
    await time.until('talk', () => pairs.flat().every(({ phase }) => phase === 'talking'));
  }
}

/** Throws, naming the seed, if anything goes wrong. Keys are random, but no decision depends on their values. */
export async function simulateChurn(seed: number, seconds: number): Promise<ChurnReport> {
  const world = await World.create({ seed, minRows: 4 });
  try {
    return await new Churn(world).run(seconds);
  } catch (cause) {
    throw new Error(`Seed ${seed} failed; replay it with SOTTO_SEEDS=${seed}. ${(cause as Error).message}`, {
      cause,
    });
  } finally {
    await world.close();
  }
}
