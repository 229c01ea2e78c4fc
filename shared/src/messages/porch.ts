/** Tries everyone's knocks, and listens at the doors of those that open. A reply makes a contact; a stranger asks to be one. */
import { equalBytes } from '@noble/curves/utils.js';
import { base64urlnopad } from '@scure/base';
import { MAX_SKEW_MS } from '../connection/messages.ts';
import { acceptLink, checkLink, INVITE_LIFETIME_MS } from '../contacts/book.ts';
import { DAY_MS, dayOf } from '../contacts/chain.ts';
import { type Link, readLink } from '../contacts/links.ts';
import { tidyName } from '../contacts/names.ts';
import { Refusal } from '../errors.ts';
import type { PendingInvite } from '../vault.ts';
import type { Context } from './context.ts';
import { doorFeed, doorId, type IncomingDoor } from './doors.ts';
import type { Handle } from './handle.ts';
import type { Head } from './head.ts';
import { dayOfPass, type KnockEntry, type Latchkey, openKnock } from './knocks.ts';
import { linkCode, readGreeting } from './parcels.ts';
import { MAX_KNOCK_ENTRIES } from './plan.ts';
import type { Feed } from './streams.ts';
import { type KnockView, MESSAGE_LIMITS, type MessagingView } from './view.ts';

/** Strangers can fill these, and then the oldest give way. */
const MOST = { openDoors: 32, doors: 1024, knocks: 100 } as const;
/** The rough cost of each trial, and how much is done between two pauses, which let a call have the processor. */
const WORK = { invite: 1, handle: 32, atOnce: 128 } as const;

interface Strangers {
  knocks: (KnockView & { readonly invite: string })[];
  blocked: MessagingView['blocked'];
}

export interface PorchPorts {
  readonly head: Head;
  readonly handle: Handle;
  pause(): Promise<void>;
  /** There is a new feed. */
  opened(): void;
}

export class Porch {
  readonly #context: Context;
  readonly #ports: PorchPorts;
  readonly #doors = new Map<string, { readonly door: IncomingDoor; feed: Feed | undefined }>();
  readonly #strangers: Strangers;
  readonly #links = new WeakMap<PendingInvite, Link>();
  /** Each with the keys as of its arrival, since an old one is erased soon after a long absence. */
  #untried: { readonly entry: KnockEntry; readonly latchkeys: [Latchkey, string | undefined][] }[] = [];
  #trying = false;

  constructor(context: Context, ports: PorchPorts) {
    this.#context = context;
    this.#ports = ports;
    this.#strangers = context.records.loaded<Strangers>('strangers')[0] ?? { knocks: [], blocked: [] };
    for (const door of context.records.loaded<IncomingDoor>('door/').sort((a, b) => a.sinceMs - b.sinceMs))
      this.#listen(door);
  }

  get feeds(): Feed[] {
    return [...this.#doors.values()].flatMap(({ feed }) => feed ?? []);
  }

  get view(): Pick<MessagingView, 'knocks' | 'blocked'> {
    const { knocks, blocked } = this.#strangers;
    return { knocks: knocks.map(({ invite: _, ...knock }) => knock), blocked };
  }

  /** Takes a round's knocks, and works through them in the background. */
  hear(knocks: readonly KnockEntry[], timeMs: number): void {
    const latchkeys = this.#latchkeys();
    const entries = knocks.map((entry) => ({ entry, latchkeys }));
    this.#untried = [...this.#untried, ...entries].slice(-2 * MAX_KNOCK_ENTRIES);
    if (!this.#trying) this.#context.background(this.#tryAll(timeMs));
  }

  async answer(id: string, answer: 'accept' | 'ignore' | 'block'): Promise<void> {
    const { keeper, nowMs } = this.#context;
    const knock = this.#strangers.knocks.find((other) => other.id === id);
    if (!knock) throw new Refusal('That knock has been answered already, or has expired.');
    if (answer === 'accept') await keeper.change((vault) => acceptLink(vault, knock.invite, nowMs));
    const { knocks, blocked } = this.#strangers;
    this.#change({
      knocks: knocks.filter((other) => other.id !== id),
      blocked: answer === 'block' ? [...blocked, { id, name: knock.name }] : blocked,
    });
  }

  unblock(id: string): void {
    this.#change({ blocked: this.#strangers.blocked.filter((other) => other.id !== id) });
  }

  forgetBefore(timeMs: number): void {
    for (const { door } of this.#doors.values()) {
      if (door.sinceMs < timeMs || (door.pass && dayOfPass(door.pass) + 1 < dayOf(timeMs)))
        this.#forget(door);
    }
    const knocks = this.#strangers.knocks.filter((knock) => knock.timeMs >= timeMs);
    if (knocks.length < this.#strangers.knocks.length) this.#change({ knocks });
  }

  async #tryAll(timeMs: number): Promise<void> {
    const { head, pause } = this.#ports;
    this.#trying = true;
    try {
      let work = 0;
      for (let next = this.#untried.pop(); next; next = this.#untried.pop()) {
        const { slot, timeMs: knockedMs, knock } = next.entry;
        if (knockedMs < head.knocksTriedMs) continue;
        for (const [latchkey, inviteId] of next.latchkeys) {
          const pass = openKnock(latchkey, knock, slot);
          if (pass) this.#open(pass, slot, inviteId);
          work += inviteId === undefined ? WORK.handle : WORK.invite;
          if (work < WORK.atOnce) continue;
          work = 0;
          await pause();
        }
      }
      head.knocksTriedMs = timeMs - MAX_SKEW_MS;
    } finally {
      this.#trying = false;
    }
  }

  #latchkeys(): [Latchkey, string | undefined][] {
    const invites = this.#context.keeper.vault.invites.flatMap((invite): [Latchkey, string][] => {
      const link = this.#links.get(invite) ?? readLink(invite.code);
      this.#links.set(invite, link);
      return link.secret ? [[{ inviteSecret: link.secret }, invite.id]] : [];
    });
    return [
      ...invites,
      ...this.#ports.handle.latchkeys.map((key): [Latchkey, undefined] => [key, undefined]),
    ];
  }

  #open(pass: Uint8Array, slot: number, inviteId: string | undefined): void {
    const { records, nowMs } = this.#context;
    const key = `door/${doorId(pass)}`;
    const ageDays = dayOf(nowMs) - dayOfPass(pass);
    if (this.#doors.has(key) || ageDays < 0 || ageDays > 1 + INVITE_LIFETIME_MS / DAY_MS) return;
    const door = { key, slot, inviteId, sinceMs: nowMs, pass, pieces: {} };
    this.#listen(door);
    records.put(key, door);
    const all = [...this.#doors.values()];
    const crowded = all.filter(
      ({ feed, door: other }) => feed && (other.inviteId === undefined) === (inviteId === undefined),
    );
    for (const old of [...crowded.slice(0, -MOST.openDoors), ...all.slice(0, -MOST.doors)])
      this.#forget(old.door);
    this.#ports.opened();
  }

  #listen(door: IncomingDoor): void {
    const { records, background } = this.#context;
    const grown = (parcel: Uint8Array | undefined): void => {
      records.put(door.key, door);
      if (!parcel) return;
      this.#doors.set(door.key, { door, feed: undefined });
      background(this.#receive(door, parcel));
    };
    this.#doors.set(door.key, { door, feed: door.pass && doorFeed(door, door.pass, grown) });
  }

  /** Until the link has had its effect, the door is saved as open and empty, so after a reload it is read again. */
  async #receive(door: IncomingDoor, parcel: Uint8Array): Promise<void> {
    door.pieces = {};
    if (door.inviteId === undefined) unlessRefused(() => this.#greet(parcel));
    else await this.#complete(door.inviteId, linkCode('reply', parcel));
    door.pass = undefined;
    if (this.#doors.has(door.key)) this.#context.records.put(door.key, door);
  }

  #complete(inviteId: string, reply: string): Promise<void> {
    const { keeper, nowMs } = this.#context;
    return keeper.update(
      (vault) =>
        unlessRefused(() => {
          const link = checkLink(vault, reply, nowMs);
          const invite = vault.invites.find(({ id }) => id === inviteId);
          const expected = invite?.knock ? base64urlnopad.decode(invite.knock.identityId) : link.identityKey;
          const fits =
            invite &&
            base64urlnopad.encode(link.inviteId) === inviteId &&
            equalBytes(expected, link.identityKey);
          return fits ? acceptLink(vault, reply, nowMs)[0] : vault;
        }) ?? vault,
    );
  }

  #greet(parcel: Uint8Array): void {
    const { keeper, identity, nowMs } = this.#context;
    const greeting = readGreeting(parcel, identity.publicKey);
    if (!greeting) return;
    const { identityKey, name, secret } = checkLink(keeper.vault, greeting.invite, nowMs);
    const id = base64urlnopad.encode(identityKey);
    const { knocks, blocked } = this.#strangers;
    if (!secret || !greeting.signedBy(identityKey) || blocked.some((other) => other.id === id)) return;
    const note = [...tidyName(greeting.note)].slice(0, MESSAGE_LIMITS.noteLength).join('');
    const knock = { id, name, note, timeMs: nowMs, invite: greeting.invite };
    this.#change({ knocks: [knock, ...knocks.filter((other) => other.id !== id)].slice(0, MOST.knocks) });
  }

  #forget({ key }: IncomingDoor): void {
    this.#doors.delete(key);
    this.#context.records.delete(key);
  }

  #change(change: Partial<Strangers>): void {
    this.#context.records.put('strangers', Object.assign(this.#strangers, change));
    this.#context.touched('strangers');
  }
}

/** A link that is refused is a stranger's mistake, and nothing to tell the user. */
function unlessRefused<T>(step: () => T): T | undefined {
  try {
    return step();
  } catch (error) {
    if (error instanceof Refusal) return undefined;
    throw error;
  }
}
