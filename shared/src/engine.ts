/**
 * The half of a client that holds its secrets: contacts, calls, messages and queries.
 *
 * It reaches the server only by staging content with the `Sender`, and by the user's own choice to be online.
 * The browser, the echo contact and the tests all run this same code, and hand it their storage and clock.
 */
import type { Voice } from './calls/call.ts';
import type { Sighting } from './calls/dial-table.ts';
import { Phone } from './calls/phone.ts';
import type { Credentials, SenderCommand, SenderEvent } from './connection/messages.ts';
import { changeContact, contactOf, forgetBefore, removeContact } from './contacts/book.ts';
import { KEY_GRACE_MS } from './contacts/chain.ts';
import { Contacts } from './contacts/contacts.ts';
import { markSeen, memberContact, removeGroup, withGroup } from './contacts/groups.ts';
import { piecedBytes } from './datagrams/pieces.ts';
import { Refusal } from './errors.ts';
import { addRecord, keepRecords } from './history.ts';
import { derive } from './keys.ts';
import { messageActions } from './messages/actions.ts';
import type { MessageEvent } from './messages/line.ts';
import { type MessagingPorts, Messenger } from './messages/messenger.ts';
import type { MessageActions, Mode } from './messages/view.ts';
import type { Pir } from './pir.ts';
import { bitsPerSecond, PHASE, type Plan, PROFILES, phaseOf, tickTimeMs } from './plan.ts';
import { Presence } from './presence.ts';
import { RoundGuard } from './round-guard.ts';
import type { Vault, VaultStore } from './vault.ts';
import { VaultKeeper } from './vault-keeper.ts';
import type { ClientView, GroupView } from './view.ts';

export interface EnginePorts {
  readonly pir: Pir;
  readonly store: VaultStore;
  wallMs(): number;
  command(command: SenderCommand): void;
  /** `view` may have changed. */
  changed(): void;
  /** Called for every answer, with whatever speech it held. */
  heard(voices: readonly Voice[]): void;
  /** A save that no user action is waiting for has failed. */
  failed(error: unknown): void;
  /** Without these, it is a client for calls alone. */
  readonly messaging?: MessagingPorts;
}

export class Engine {
  readonly contacts: Contacts;
  readonly #ports: EnginePorts;
  readonly #keeper: VaultKeeper;
  readonly #phone: Phone;
  readonly #messaging: { readonly messenger: Messenger; readonly actions: MessageActions } | undefined;
  readonly #presence: Presence;
  readonly #guard: RoundGuard;
  #plan: Plan | undefined;
  #echoOffered = false;
  #callState = '';

  constructor(vault: Vault, reservedUntilMs: number, ports: EnginePorts) {
    this.#ports = ports;
    this.#keeper = new VaultKeeper(vault, ports.store, () => {
      this.#messaging?.messenger.followVault();
      ports.changed();
    });
    this.contacts = new Contacts(this.#keeper, () => ports.wallMs());
    this.#guard = new RoundGuard(reservedUntilMs, (untilMs) =>
      ports.store.saveReservation(untilMs).catch((error: unknown) => {
        ports.failed(error);
        throw error;
      }),
    );
    this.#phone = new Phone(ports.pir, this.#guard, {
      vault: () => this.#keeper.vault,
      joined: (group) => this.#save((old) => withGroup(old, group)),
      ended: (record) => this.#save((old) => addRecord(old, record)),
    });
    const wallMs = (): number => ports.wallMs();
    const messenger =
      ports.messaging && new Messenger(this.#keeper, { ...ports, ...ports.messaging, wallMs });
    this.#messaging = messenger && { messenger, actions: messageActions(messenger, this.#keeper, wallMs) };
    this.#presence = new Presence({
      messenger,
      credentials: () => this.credentials,
      command: (command) => ports.command(command),
    });
  }

  get view(): ClientView {
    const { name, serverKey, slot, history, unseenMissed } = this.#keeper.vault;
    const { up, down } = bitsPerSecond(
      this.#plan ?? { ...PROFILES.talk, rows: 64, queryRows: 64 },
      piecedBytes,
    );
    const messaging = this.#messaging?.messenger.view(((up + down) / 8) * 3600);
    return {
      name,
      bound: serverKey !== undefined && (!messaging || slot !== undefined),
      connection: this.#presence.view,
      plan: this.#plan,
      ...this.contacts.view,
      groups: this.#groups(),
      call: this.call,
      muted: this.#phone.muted,
      history,
      unseenMissed,
      echoOffered: this.#echoOffered,
      ...(messaging && { messaging }),
    };
  }

  get messages(): MessageActions {
    return this.#requireMessaging().actions;
  }

  get plan(): Plan | undefined {
    return this.#plan;
  }

  get credentials(): Credentials {
    const { seed, serverKey } = this.#keeper.vault;
    return { accountSecret: derive(seed, 'account key'), serverKey };
  }

  get call(): ClientView['call'] {
    return this.#phone.dialer.view(this.#plan, this.#ports.wallMs());
  }

  /** Takes the next Opus packet. Feed it all the time: packets outside a call go nowhere. */
  speak(packet: Uint8Array): void {
    this.#phone.speak(packet);
  }

  setOnline(online: boolean): void {
    this.#presence.set(online);
  }

  async setMode(mode: Mode): Promise<void> {
    const { messenger } = this.#requireMessaging();
    messenger.choose({ mode });
    this.#presence.set();
    await messenger.commit();
  }

  /** Saves everything, for an export. With `retire`, this device first goes offline for good. */
  async snapshot(retire: boolean): Promise<{ vault: Vault; reservedUntilMs: number }> {
    const { messenger } = this.#requireMessaging();
    if (retire) {
      messenger.choose({ standing: 'retired' });
      this.setOnline(false);
    }
    await messenger.commit();
    const vault = await this.#keeper.change((saved) => [saved, saved]);
    return { vault, reservedUntilMs: this.#guard.reachMs };
  }

  /** Has the server erase all that it keeps of this identity, and goes offline. */
  async deleteAccount(): Promise<void> {
    await this.#requireMessaging().messenger.erase();
    this.setOnline(false);
  }

  dial(partyId: string): void {
    const plan = this.#plan;
    if (this.#messaging && this.#messaging.messenger.parts.head.mode !== 'calls')
      throw new Refusal('Calls are off in this mode. Change it in Settings.');
    if (!plan || this.#presence.calls.status !== 'online')
      throw new Refusal('You are not online. Go online to call.');
    this.#act((nowMs) => this.#phone.dialer.call(plan, partyId, nowMs));
  }

  answer(partyId: string): void {
    this.#act((nowMs) => this.#phone.dialer.answer(partyId, nowMs));
  }

  decline(): void {
    this.#act((nowMs) => this.#phone.dialer.decline(nowMs));
  }

  /** In a group's call, rings those who are not in it. */
  ringAgain(): void {
    this.#act(() => this.#phone.dialer.ringAgain());
  }

  hangUp(): void {
    this.#act((nowMs) => this.#phone.dialer.hangUp(nowMs));
  }

  setMuted(muted: boolean): void {
    this.#phone.setMuted(muted);
    this.#ports.changed();
  }

  async removeContact(id: string): Promise<void> {
    await this.#keeper.update((vault) => removeContact(vault, id));
    this.#act((nowMs) => this.#phone.dialer.forget(id, nowMs));
  }

  /** The others are not told. Only a member who has never seen the user in its calls can invite them again. */
  async leaveGroup(id: string): Promise<void> {
    await this.#keeper.update((vault) => removeGroup(vault, id));
    this.#act((nowMs) => this.#phone.dialer.forget(id, nowMs));
  }

  markHistorySeen(): Promise<void> {
    return this.#keeper.update((vault) => (vault.unseenMissed > 0 ? { ...vault, unseenMissed: 0 } : vault));
  }

  clearHistory(): Promise<void> {
    return this.#keeper.update((vault) => keepRecords(vault, () => false));
  }

  /** Ends calls that have run out of time. Call it about once a second, since ticks stop with the connection. */
  expire(): void {
    this.#act((nowMs) => this.#plan && this.#phone.dialer.expire(this.#plan, nowMs));
  }

  handleMessages(event: MessageEvent): void {
    if (event.type === 'welcome') this.#presence.proved(event.serverKey);
    if (event.type === 'status') this.#presence.follow(event.status);
    this.#messaging?.messenger.handle(event);
  }

  handle(event: SenderEvent): void {
    const plan = this.#plan;
    if (event.type === 'status') {
      this.#presence.calls = event.status;
      if (event.status.status === 'halted' || event.status.status === 'offline') this.hangUp();
      this.#ports.changed();
    } else if (event.type === 'welcome') {
      this.#plan = event.plan;
      this.#echoOffered = event.echo;
      this.#phone.reset(event.plan.channels);
      this.#save((vault) => (vault.serverKey ? vault : { ...vault, serverKey: event.serverKey }));
    } else if (event.type === 'cue') {
      this.#prepare(event.plan, event.tick);
    } else if (plan && event.type === 'spoiled') {
      this.#phone.spoil(plan, event.round);
    } else if (plan && event.type === 'dial') {
      this.#confirm(this.#act((nowMs) => this.#phone.receiveTable(plan, event, nowMs)));
    } else if (plan && event.type === 'answer') {
      const voices = this.#act((nowMs) => this.#phone.receiveAnswer(plan, event, nowMs));
      this.#ports.heard(voices);
      // In a group's call there is no token under the pair's key, but a voice shows as much.
      for (const { contactId } of voices) {
        const contact = this.#keeper.vault.contacts.find(({ id }) => id === contactId);
        if (contact?.reply && !contact.former) this.#settle(contactId);
      }
    }
  }

  #requireMessaging(): { readonly messenger: Messenger; readonly actions: MessageActions } {
    if (!this.#messaging) throw new Error('this engine was made without messaging');
    return this.#messaging;
  }

  #prepare(plan: Plan, tick: number): void {
    this.#phone.prepare(plan, tick, (parcel) => this.#ports.command({ type: 'stage', parcel }));
    // Keys are erased by a time on which server and device agree, so that a wrong clock destroys nothing.
    if (phaseOf(plan, tick) === PHASE.query + 1) {
      this.#save((vault) => forgetBefore(vault, tickTimeMs(plan, tick) - KEY_GRACE_MS));
    }
    const resized = plan.rows !== this.#plan?.rows || plan.queryRows !== this.#plan.queryRows;
    this.#plan = plan;
    if (resized) this.#ports.changed();
  }

  /** A token shows that its sender has the key that it is under: the newest exchange's, or a group's. */
  #confirm(sightings: readonly Sighting[]): void {
    for (const { contactId, partyId, current } of sightings) {
      const { reply, former } = contactOf(this.#keeper.vault, contactId);
      if (partyId !== contactId) this.#save((vault) => markSeen(vault, partyId, contactId));
      else if (current && (reply || former)) this.#settle(contactId);
    }
  }

  /** This contact has finished the newest exchange. */
  #settle(contactId: string): void {
    this.#save((vault) => {
      const removed = !vault.contacts.some(({ id }) => id === contactId);
      return removed ? vault : changeContact(vault, contactId, { reply: undefined, former: undefined });
    });
  }

  #groups(): GroupView[] {
    const { contacts } = this.#keeper.vault;
    const online = this.#presence.calls.status === 'online';
    return this.#phone.dialer.groups.map((group) => {
      const contactIds = group.members.flatMap((_, seat) => memberContact(group, seat, contacts)?.id ?? []);
      const callerIds = online
        ? this.#phone.dialer.groupCallers.filter(([id]) => id === group.id).map(([, caller]) => caller)
        : [];
      const strangers = group.members.length - 1 - contactIds.length;
      return { id: group.id, name: group.name, contactIds, strangers, callerIds };
    });
  }

  /** Runs a step of the dialer, and tells the user if it changed the call. */
  #act<T>(step: (nowMs: number) => T): T {
    const result = step(this.#ports.wallMs());
    const state = JSON.stringify([this.call, this.#phone.dialer.groupCallers]);
    if (state !== this.#callState) {
      this.#callState = state;
      this.#ports.changed();
    }
    return result;
  }

  #save(step: (vault: Vault) => Vault): void {
    this.#keeper.update(step).catch((error: unknown) => this.#ports.failed(error));
  }
}
