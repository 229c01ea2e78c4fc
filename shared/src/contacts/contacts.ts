/** What a user can do with names, invites and contacts. Each action resolves once it is saved. */
import { base64urlnopad } from '@scure/base';
import { randomBytes } from '../bytes.ts';
import { Refusal } from '../errors.ts';
import type { Contact, PendingInvite } from '../vault.ts';
import type { VaultKeeper } from '../vault-keeper.ts';
import type { ClientView, ContactView, InviteView, LinkView } from '../view.ts';
import { acceptLink, addInvite, changeContact, checkLink, INVITE_LIFETIME_MS, removeInvite } from './book.ts';
import { addGroup, renameGroup } from './groups.ts';
import { checkedName } from './names.ts';

export class Contacts {
  readonly #keeper: VaultKeeper;
  readonly #wallMs: () => number;

  constructor(keeper: VaultKeeper, wallMs: () => number) {
    this.#keeper = keeper;
    this.#wallMs = wallMs;
  }

  get view(): Pick<ClientView, 'contacts' | 'invites'> {
    const { contacts, invites } = this.#keeper.vault;
    return {
      contacts: contacts.map(contactView),
      invites: invites.filter(({ knock }) => !knock).map(inviteView),
    };
  }

  setOwnName(name: string): Promise<void> {
    return this.#keeper.update((vault) => ({ ...vault, name: checkedName(name) }));
  }

  async createInvite(): Promise<InviteView> {
    return inviteView(await this.#keeper.change((vault) => addInvite(vault, this.#wallMs())));
  }

  cancelInvite(id: string): Promise<void> {
    return this.#keeper.update((vault) => removeInvite(vault, id));
  }

  inspectLink(text: string): Promise<LinkView> {
    return this.#keeper.change((vault) => {
      const { kind, name, identityKey } = checkLink(vault, text, this.#wallMs());
      const known = vault.contacts.find(({ id }) => id === base64urlnopad.encode(identityKey));
      return [vault, { kind, name, ...(known && { knownAs: known.name }) }];
    });
  }

  async acceptLink(text: string): Promise<ContactView> {
    return contactView(await this.#keeper.change((vault) => acceptLink(vault, text, this.#wallMs())));
  }

  /**
   * Adds the server's echo contact. `swap` takes an invite to it and returns its reply.
   * The invite is from a throwaway identity, so the server learns neither the user's name nor their identity key.
   */
  async addEcho(swap: (invite: string) => Promise<string>): Promise<ContactView> {
    const guest = { ...this.#keeper.vault, seed: randomBytes(32), name: 'Guest', contacts: [], invites: [] };
    const [inviting, { code }] = addInvite(guest, this.#wallMs());
    const [, accepted] = acceptLink(inviting, await swap(code), this.#wallMs());
    // Its name is ours to give, or the server could ring as anyone.
    const echo = { ...accepted, name: 'Echo', echo: true };
    await this.#keeper.update((vault) => {
      // The server chose this id, and must not be able to take a real contact's place with it.
      const others = vault.contacts.filter((contact) => !contact.echo);
      if (others.some(({ id }) => id === echo.id))
        throw new Refusal('The server sent a reply that is not valid.');
      return { ...vault, contacts: [...others, echo] };
    });
    return contactView(echo);
  }

  rename(id: string, name: string): Promise<void> {
    return this.#keeper.update((vault) => changeContact(vault, id, { name: checkedName(name) }));
  }

  /** Its members hear of it when they are first rung. Resolves with its id. */
  async createGroup(name: string, contactIds: readonly string[]): Promise<string> {
    return (await this.#keeper.change((vault) => addGroup(vault, name, contactIds, this.#wallMs()))).id;
  }

  renameGroup(id: string, name: string): Promise<void> {
    return this.#keeper.update((vault) => renameGroup(vault, id, name));
  }

  setVerified(id: string, verified: boolean): Promise<void> {
    return this.#keeper.update((vault) => changeContact(vault, id, { verified }));
  }
}

function contactView({ id, name, safetyNumber, verified, echo, reply }: Contact): ContactView {
  return { id, name, safetyNumber, verified, echo, ...(reply === undefined ? {} : { reply }) };
}

function inviteView({ id, code, createdAtMs }: PendingInvite): InviteView {
  return { id, code, createdAtMs, expiresAtMs: createdAtMs + INVITE_LIFETIME_MS };
}
