/** Keeps a channel for each contact in the vault who can be written to. */
import { base64urlnopad } from '@scure/base';
import { changeContact } from '../contacts/book.ts';
import type { Contact, Handover, Vault } from '../vault.ts';
import type { Content } from './content.ts';
import { type Context, extended } from './context.ts';
import { contentOf, controlEntry } from './letters.ts';
import { newPair, PairChannel, type PairHost, type PairState } from './pair-channel.ts';

export interface PairPorts {
  /** A contact has said something about a group. */
  control(contactId: string, content: Content): void;
  /** We have replied to this contact's invite, and they have yet to hear. */
  replied(contact: Contact, handover: Handover): void;
  removed(contactId: string): void;
}

const keyOf = ({ id, inviteId }: Contact): string => `pair/${id}/${base64urlnopad.encode(inviteId)}`;

export class Pairs {
  readonly #context: Context;
  readonly #ports: PairPorts;
  readonly #host: PairHost;
  /**
   * For each contact the channel that we write to, and then perhaps that of the exchange before. Two people who
   * invite each other at once finish the two exchanges in opposite orders.
   */
  readonly #byContact = new Map<string, PairChannel[]>();

  constructor(context: Context, ports: PairPorts) {
    this.#context = context;
    this.#ports = ports;
    this.#host = extended<Pick<PairHost, 'arrived' | 'confirmed'>>(context, {
      arrived: (id, arrival) => {
        const content = contentOf(arrival);
        if (content?.type === 'text' || content?.type === 'file')
          context.file(id, { id, name: this.nameOf(id) ?? '' }, arrival);
        else if (content) ports.control(id, content);
      },
      confirmed: (channel) => this.#dropReply(channel),
    });
    for (const state of context.records
      .loaded<PairState>('pair/')
      .sort((a, b) => Number(a.frozen) - Number(b.frozen))) {
      this.#byContact.set(state.conversationId, [
        ...this.of(state.conversationId),
        new PairChannel(state, this.#host),
      ]);
    }
  }

  get channels(): PairChannel[] {
    return [...this.#byContact.values()].flat();
  }

  of(contactId: string): readonly PairChannel[] {
    return this.#byContact.get(contactId) ?? [];
  }

  nameOf(contactId: string): string | undefined {
    return this.#context.keeper.vault.contacts.find(({ id }) => id === contactId)?.name;
  }

  tell(contactId: string, content: Content): void {
    this.of(contactId)[0]?.enqueue([controlEntry(content, this.#context.nowMs)]);
  }

  /** Call it whenever the vault has changed. */
  follow({ contacts }: Vault): void {
    const { records, keeper, history, background } = this.#context;
    const present = new Set(contacts.map(({ id }) => id));
    for (const [id, channels] of this.#byContact) {
      if (present.has(id)) continue;
      for (const channel of channels) channel.erase();
      this.#byContact.delete(id);
      history.close(id);
      this.#ports.removed(id);
    }
    for (const contact of contacts) {
      const { handover } = contact;
      if (!handover) continue;
      if (this.of(contact.id)[0]?.state.key !== keyOf(contact)) this.#open(contact, handover);
      // The secret leaves the vault only once the channel that came of it is saved.
      const forget = (vault: Vault): Vault =>
        vault.contacts.some((other) => other.handover === handover)
          ? changeContact(vault, contact.id, { handover: undefined })
          : vault;
      background(records.save().then(() => keeper.update(forget)));
    }
  }

  #open(contact: Contact, handover: Handover): void {
    const [former, ...older] = this.of(contact.id);
    for (const channel of older) channel.erase();
    const channel = new PairChannel(
      newPair(keyOf(contact), contact, handover, this.#context.nowMs),
      this.#host,
    );
    this.#context.history.open(contact.id);
    channel.enqueue(former?.surrender() ?? []);
    if (former) former.state.frozen = true;
    this.#byContact.set(contact.id, former ? [channel, former] : [channel]);
    if (contact.role === 'replier') this.#ports.replied(contact, handover);
  }

  #dropReply({ state }: PairChannel): void {
    const { keeper, background } = this.#context;
    const waiting = ({ contacts }: Vault): Contact | undefined =>
      contacts.find(
        (contact) => contact.id === state.conversationId && contact.reply && keyOf(contact) === state.key,
      );
    if (!waiting(keeper.vault)) return;
    background(
      keeper.update((vault) =>
        waiting(vault) ? changeContact(vault, state.conversationId, { reply: undefined }) : vault,
      ),
    );
  }
}
