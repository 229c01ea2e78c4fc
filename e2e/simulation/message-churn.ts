/** A crowd that writes, comes and goes at random on poor networks, with what must hold of its messages checked. */
import type { MessageView } from '@sotto/shared/messages/view';
import { PROFILES } from '@sotto/shared/plan';
import type { Person } from './person.ts';
import { World } from './world.ts';

const ROUND_MS = 3840;
const STEPS = 4;
/** Every fortieth person makes a group with the next three. */
const GROUPS = { every: 40, others: 3 } as const;
/** Of one person, in one round. */
const CHANCE = { write: 0.3, leave: 0.2, return: 0.03, reload: 0.015, cut: 0.015, stall: 0.04 } as const;
/** The share of deposits, and of answers, that miss their round. */
const LOSS = 0.05;
const MOST_ROUNDS_TO_SETTLE = 80;

/** One person's side of a conversation. */
interface Outlet {
  readonly writer: Person;
  readonly id: string;
  readonly readers: readonly { readonly person: Person; readonly id: string }[];
  readonly texts: string[];
  /** Those that showed as sent or delivered when the writer last left. */
  promised: readonly string[];
}

export interface MessageChurnReport {
  readonly written: number;
  readonly long: number;
  readonly inGroups: number;
  /** The messages that arrived after their sender had left, before that sender came back. */
  readonly withoutSender: number;
  /** Who got what when. */
  readonly arrivals: readonly string[];
}

class MessageChurn {
  readonly #world: World;
  readonly #people: Person[] = [];
  readonly #outlets: Outlet[] = [];
  readonly #owners = new Set<Person>();
  /** They leave less often, or few groups would get going. */
  readonly #grouped = new Set<Person>();
  readonly #away = new Set<Person>();
  #lossy = true;

  constructor(world: World) {
    this.#world = world;
  }

  async run(size: number, rounds: number): Promise<MessageChurnReport> {
    const world = this.#world;
    await this.#gather(size);
    for (let step = 0; step < rounds * STEPS; step++) {
      if (step === Math.floor(0.6 * rounds) * STEPS + 1) {
        world.stopServer();
        await world.time.pass(2000);
        world.startServer();
      }
      for (const person of this.#people) await this.#act(person);
      await world.time.pass(ROUND_MS / STEPS);
    }
    this.#lossy = false;
    const withoutSender = await this.#checkPromises();
    await this.#checkDelivery();
    const texts = this.#outlets.flatMap((outlet) => outlet.texts);
    return {
      written: texts.length,
      long: texts.filter(({ length }) => length > 768).length,
      inGroups: this.#outlets.flatMap((outlet) => (outlet.readers.length > 1 ? outlet.texts : [])).length,
      withoutSender,
      arrivals: this.#people.flatMap(({ name, arrivals }) =>
        arrivals.map(({ text, atMs }) => `${name} ${atMs} ${text.trim()}`),
      ),
    };
  }

  #chance(share: number): boolean {
    return this.#world.random() < share;
  }

  async #gather(size: number): Promise<void> {
    const world = this.#world;
    const people = this.#people;
    for (let index = 0; index < size; index++) people.push(this.#arrive(`P${index}`));
    await world.time.until('accounts', () => people.every(({ stored }) => stored.vault.slot !== undefined));
    for (const [index, person] of people.entries()) {
      const place = index % GROUPS.every;
      const paired = place > GROUPS.others && (place % 2 === 1 || this.#chance(0.3));
      const friend = people[paired ? index - 1 : index - place];
      if (friend && (paired || (place > 0 && place <= GROUPS.others))) await this.#meet(friend, person);
    }
    await world.time.pass(0);
    for (let first = 0; first + GROUPS.others < size; first += GROUPS.every) {
      const members = people.slice(first, first + GROUPS.others + 1);
      const [owner, ...others] = members as [Person, ...Person[]];
      const ids = others.map((other) => owner.idOf(other));
      const id = await owner.engine.messages.createRoom('Group', ids);
      this.#owners.add(owner);
      for (const writer of members) {
        this.#grouped.add(writer);
        const readers = members.flatMap((person) => (person === writer ? [] : [{ person, id }]));
        this.#outlets.push({ writer, id, readers, texts: [], promised: [] });
      }
    }
  }

  /** One in ten is so far away that each deposit comes a round late. */
  #arrive(name: string): Person {
    const { random } = this.#world;
    const delayMs = this.#chance(0.1) ? 450 : Math.round(100 * random());
    const person = this.#world.arrive(name, { weather: { delayMs, jitterMs: 40 * random(), loss: 0 } });
    const { post } = person;
    const lost = (): boolean => this.#lossy && this.#chance(LOSS);
    if (!post) throw new Error('this world has no messages');
    post.recording = false;
    post.intercept = (frame) => (frame.type === 'deposit' && lost() ? [] : [frame]);
    post.tamper = (frame) => (frame.type === 'answer' && lost() ? [] : [frame]);
    return person;
  }

  async #meet(one: Person, other: Person): Promise<void> {
    await one.befriend(other);
    for (const [writer, person] of [
      [one, other],
      [other, one],
    ] as const) {
      const readers = [{ person, id: person.idOf(writer) }];
      this.#outlets.push({ writer, id: writer.idOf(person), readers, texts: [], promised: [] });
    }
  }

  async #act(person: Person): Promise<void> {
    const does = (deed: keyof typeof CHANCE): boolean => this.#chance(CHANCE[deed] / STEPS);
    const { post, engine } = person;
    if (this.#away.has(person)) {
      if (does('return')) this.#bringBack(person);
    } else if (does('leave') && (!this.#grouped.has(person) || this.#chance(0.25)))
      await this.#sendAway(person);
    else if (does('reload')) person.reload();
    else if (does('cut')) post?.cut();
    else if (does('write')) await this.#write(person);
    else if (post && does('stall') && post.weather.delayMs < 1000) {
      const { weather } = post;
      post.weather = { ...weather, delayMs: 1000 + Math.round(2 * ROUND_MS * this.#world.random()) };
      this.#world.time.after(ROUND_MS / 2, () => Object.assign(post, { weather }));
    } else if (
      engine.view.connection.status === 'halted' ||
      /bad frame|not due|expected/.test(detailOf(person))
    ) {
      throw new Error(
        `${person.name}, who is honest, was stopped: ${JSON.stringify(engine.view.connection)}`,
      );
    }
  }

  async #write(writer: Person): Promise<void> {
    const { conversations = [] } = writer.engine.view.messaging ?? {};
    const outlets = this.#outlets.filter(
      (outlet) => outlet.writer === writer && conversations.some(({ id }) => id === outlet.id),
    );
    const outlet = outlets[Math.floor(this.#world.random() * outlets.length)];
    if (!outlet) return;
    const text = `${writer.name} ${outlet.texts.length} ✉️`.padEnd(this.#chance(0.08) ? 1000 : 0);
    outlet.texts.push(text);
    await writer.engine.messages.sendText(outlet.id, text);
  }

  async #sendAway(person: Person): Promise<void> {
    if (this.#away.has(person)) return;
    for (const outlet of this.#outlets.filter(({ writer }) => writer === person)) {
      const safe = (await this.#own(outlet)).filter(({ state }) => state !== 'waiting');
      outlet.promised = safe.map(({ text }) => text);
    }
    person.vanish();
    this.#away.add(person);
  }

  #bringBack(person: Person): void {
    if (this.#away.delete(person)) person.reload();
  }

  async #own({ writer, id }: Outlet): Promise<MessageView[]> {
    const all = await writer.engine.messages.messages(id, Number.MAX_SAFE_INTEGER);
    return all.filter(({ kind, author }) => kind === 'text' && !author);
  }

  /** Those who lack one of `texts`. What each has must be the start of what was written, once each and in order. */
  async #lacking(outlet: Outlet, texts: readonly string[]): Promise<Person[]> {
    const { writer, readers } = outlet;
    const delivered = (await this.#own(outlet)).filter(({ state }) => state === 'delivered');
    const lacking: Person[] = [];
    for (const { person, id } of readers) {
      const all = await person.engine.messages.messages(id, Number.MAX_SAFE_INTEGER);
      const shown = all.filter(({ author }) => author?.name === writer.name);
      const told = person.arrivals.map((message) => message.id);
      if (new Set(told).size < told.length) throw new Error(`${person.name} was told of a message twice`);
      if (shown.some(({ state, text }, index) => state === 'received' && text !== outlet.texts[index])) {
        throw new Error(`${person.name} has a message of ${writer.name}'s twice, changed or out of order`);
      }
      const lacks = (text: string): boolean => !shown.some((message) => message.text === text);
      if (delivered.some(({ text }) => lacks(text)))
        throw new Error(`${person.name} lacks what ${writer.name} sees as delivered`);
      if (texts.some(lacks)) lacking.push(person);
    }
    return lacking;
  }

  /** Keeps just those online whom `needed` names, until it names nobody. */
  async #settle(what: string, needed: () => Promise<Person[]>): Promise<void> {
    for (let round = 0; ; round++) {
      const wanted = new Set(await needed());
      if (wanted.size === 0) return;
      if (round === MOST_ROUNDS_TO_SETTLE) throw new Error(`${what}: ${[...wanted].map(({ name }) => name)}`);
      for (const person of this.#people) {
        if (wanted.has(person)) this.#bringBack(person);
        else if (!this.#away.has(person)) await this.#sendAway(person);
      }
      await this.#world.time.pass(ROUND_MS);
    }
  }

  /** Half of the people stay away, and the others fetch what those had been shown as sent. */
  async #checkPromises(): Promise<number> {
    const absent = new Set(this.#people.filter((one) => !this.#owners.has(one) && this.#chance(0.5)));
    for (const person of absent) await this.#sendAway(person);
    const outlets = this.#outlets.filter(({ writer }) => absent.has(writer));
    const startMs = this.#world.time.nowMs;
    await this.#settle('what showed as sent did not arrive', async () => {
      const needed: Person[] = [];
      for (const outlet of outlets) {
        const lacking = (await this.#lacking(outlet, outlet.promised)).filter((one) => !absent.has(one));
        // A member may still need the group's key.
        const owners = outlet.readers.filter(({ person }) => lacking.length > 0 && this.#owners.has(person));
        needed.push(...lacking, ...owners.map(({ person }) => person));
      }
      return needed;
    });
    const names = new Set([...absent].map(({ name }) => name));
    return this.#people
      .flatMap(({ arrivals }) => arrivals)
      .filter(({ author, atMs }) => atMs > startMs && names.has(author?.name ?? '')).length;
  }

  async #checkDelivery(): Promise<void> {
    await this.#settle('not all was delivered', async () => {
      const needed: Person[] = [];
      for (const outlet of this.#outlets) {
        const own = await this.#own(outlet);
        if (own.length !== outlet.texts.length) throw new Error(`${outlet.writer.name} has lost a message`);
        const lacking = await this.#lacking(outlet, outlet.texts);
        // To wait for everyone's acknowledgements would bring the whole crowd back.
        const unconfirmed =
          this.#grouped.has(outlet.writer) && own.some(({ state }) => state !== 'delivered');
        if (lacking.length > 0 || unconfirmed)
          needed.push(outlet.writer, ...outlet.readers.map(({ person }) => person));
      }
      return needed;
    });
  }
}

function detailOf({ engine }: Person): string {
  const { connection } = engine.view;
  return connection.status === 'retrying' ? connection.detail : '';
}

/** Throws, naming the seed, if anything goes wrong. Keys are random, but no decision depends on their values. */
export async function simulateMessages(
  seed: number,
  size: number,
  rounds: number,
): Promise<MessageChurnReport> {
  const profile = { ...PROFILES.talk, tickMs: 480 };
  const world = await World.create({ seed, profile, messages: { roundMs: ROUND_MS } });
  try {
    return await new MessageChurn(world).run(size, rounds);
  } catch (cause) {
    throw new Error(`Seed ${seed} failed; replay it with SOTTO_SEEDS=${seed}. ${(cause as Error).message}`, {
      cause,
    });
  } finally {
    await world.close();
  }
}
