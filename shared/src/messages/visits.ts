/** This client's own approaches to people who are not yet its contacts: replies to invites, and knocks at handles. */
import { equalBytes } from '@noble/curves/utils.js';
import { base64urlnopad } from '@scure/base';
import { addInvite, INVITE_LIFETIME_MS, removeInvite } from '../contacts/book.ts';
import { dayOf } from '../contacts/chain.ts';
import { tidyName } from '../contacts/names.ts';
import { Refusal } from '../errors.ts';
import type { Contact, Handover, Vault } from '../vault.ts';
import type { Card } from './cards.ts';
import type { Context } from './context.ts';
import { doorId, doorSource, type OutgoingDoor } from './doors.ts';
import { KNOCK_LIFETIME_MS } from './handle.ts';
import { type KnockEntry, newPass, openKnock, sealKnock } from './knocks.ts';
import { linkBytes, writeGreeting } from './parcels.ts';
import { least, type Source } from './streams.ts';
import { MESSAGE_LIMITS, type MessagingView } from './view.ts';

const MAX_KNOCKS = 8;

export class Visits {
  readonly #context: Context;
  readonly #doors = new Map<OutgoingDoor, Source>();
  /** The door of the knock that the server holds, if that is a reply's. */
  #stored: OutgoingDoor | undefined;

  constructor(context: Context) {
    this.#context = context;
    for (const door of context.records.loaded<OutgoingDoor>('visit/'))
      this.#doors.set(door, doorSource(door));
    // A reload can come between saving a knock's invite and saving its door.
    const served = [...this.#doors.keys()].flatMap(({ purpose }) =>
      'inviteId' in purpose ? purpose.inviteId : [],
    );
    for (const { id } of this.view.filter((knock) => !served.includes(knock.id))) {
      context.background(context.keeper.update((vault) => removeInvite(vault, id)));
    }
  }

  get sources(): Source[] {
    return [...this.#doors.values()];
  }

  get view(): MessagingView['knocking'] {
    return this.#context.keeper.vault.invites.flatMap(({ id, knock }) =>
      knock
        ? [{ id, handle: knock.handle, name: knock.name, ...(knock.match && { match: knock.match }) }]
        : [],
    );
  }

  reply({ id, reply }: Contact, { inviteSecret }: Handover): void {
    if (!reply || !inviteSecret) return;
    const purpose = { contactId: id, reply };
    this.#open({ lock: { inviteSecret }, parcel: linkBytes(reply), purpose }, INVITE_LIFETIME_MS);
  }

  async knock(found: { handle: string; match?: true }, card: Card, text: string): Promise<void> {
    const { keeper, identity, records, nowMs } = this.#context;
    const note = tidyName(text);
    if ([...note].length > MESSAGE_LIMITS.noteLength) {
      throw new Refusal(
        `That note is too long. Shorten it to ${MESSAGE_LIMITS.noteLength} characters or fewer.`,
      );
    }
    const identityId = base64urlnopad.encode(card.identityKey);
    if (identityId === base64urlnopad.encode(identity.publicKey))
      throw new Refusal(`That is your own ${found.match ? 'number or address' : 'handle'}.`);
    const invite = await keeper.change((vault) => {
      const knocks = vault.invites.flatMap(({ knock }) => knock ?? []);
      if (knocks.some((knock) => knock.identityId === identityId))
        throw new Refusal('You are knocking there already.');
      if (knocks.length >= MAX_KNOCKS)
        throw new Refusal(`${MAX_KNOCKS} of your knocks are unanswered. Cancel one first.`);
      return addInvite(vault, nowMs, { ...found, identityId, name: card.name });
    });
    const parcel = writeGreeting(invite.code, note, identity, card.identityKey);
    this.#open(
      { lock: { publicKey: card.knockKey }, parcel, purpose: { inviteId: invite.id } },
      KNOCK_LIFETIME_MS,
    );
    await records.save();
  }

  /** The server keeps one knock, so the doors take turns. */
  nextKnock(timeMs: number): Uint8Array | undefined {
    const door = least([...this.#doors.keys()], ({ knockedMs }) => knockedMs);
    if (!door) return undefined;
    door.knockedMs = timeMs;
    this.#context.records.put(door.key, door);
    return sealKnock(door.lock, door.pass, this.#context.slot);
  }

  /** Everyone gets everyone's knocks, so this is how we learn that the server has ours. */
  hear(entries: readonly KnockEntry[]): void {
    const own = entries.findLast(({ slot }) => slot === this.#context.slot);
    if (!own) return;
    const stored = [...this.#doors.keys()].find(({ lock, pass }) => {
      const opened = 'inviteSecret' in lock ? openKnock(lock, own.knock, own.slot) : undefined;
      return opened && equalBytes(opened, pass);
    });
    if (stored !== this.#stored) this.touch();
    this.#stored = stored;
  }

  /** Whether our reply to this contact still needs the user online. With several doors, the next knock is another's. */
  replyWaiting(contactId: string, secured: (sourceId: string, seq: number) => boolean): boolean {
    return [...this.#doors].some(([door, source]) => {
      if (!('contactId' in door.purpose) || door.purpose.contactId !== contactId) return false;
      return (
        door !== this.#stored ||
        this.#doors.size > 1 ||
        !source.offers().every(({ seq }) => secured(source.id, seq))
      );
    });
  }

  /** Says that the conversations which wait on a door may look different. */
  touch(): void {
    for (const { purpose } of this.#doors.keys())
      if ('contactId' in purpose) this.#context.touched(purpose.contactId);
  }

  /** Closes the doors that have served or expired. */
  follow({ contacts, invites }: Vault): void {
    const { keeper, records, nowMs, background } = this.#context;
    for (const door of this.#doors.keys()) {
      const { purpose, untilMs } = door;
      const needed =
        'inviteId' in purpose
          ? invites.some(({ id }) => id === purpose.inviteId)
          : contacts.some(({ id, reply }) => id === purpose.contactId && reply === purpose.reply);
      if (needed && nowMs < untilMs) continue;
      this.touch();
      this.#doors.delete(door);
      records.delete(door.key);
      if (needed && 'inviteId' in purpose)
        background(keeper.update((vault) => removeInvite(vault, purpose.inviteId)));
    }
  }

  #open(fields: Pick<OutgoingDoor, 'lock' | 'parcel' | 'purpose'>, lifetimeMs: number): void {
    const { records, nowMs } = this.#context;
    const pass = newPass(dayOf(nowMs) - 1);
    const door = {
      ...fields,
      key: `visit/${doorId(pass)}`,
      pass,
      sinceMs: nowMs,
      untilMs: nowMs + lifetimeMs,
      knockedMs: 0,
    };
    this.#doors.set(door, doorSource(door));
    records.put(door.key, door);
  }
}
