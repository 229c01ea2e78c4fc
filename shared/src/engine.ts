/**
 * The half of a client that holds its secrets: contacts, calls and queries.
 *
 * It reaches the server only by staging content with the `Sender`, and by the user's own choice to be online.
 * The browser, the echo contact and the tests all run this same code, and hand it their storage and clock.
 */
import type { Speech } from './calls/mailbox.ts';
import { Phone } from './calls/phone.ts';
import { MAX_SKEW_MS, type SenderCommand, type SenderEvent } from './connection/messages.ts';
import { changeContact, contactOf, forgetBefore, removeContact } from './contacts/book.ts';
import { Contacts } from './contacts/contacts.ts';
import { Refusal } from './errors.ts';
import { addRecord, keepRecords } from './history.ts';
import { derive } from './keys.ts';
import type { Pir } from './pir.ts';
import { PHASE, type Plan, phaseOf, tickTimeMs } from './plan.ts';
import { RoundGuard } from './round-guard.ts';
import type { Vault, VaultStore } from './vault.ts';
import { VaultKeeper } from './vault-keeper.ts';
import type { ClientView, ConnectionView } from './view.ts';

export interface EnginePorts {
  readonly pir: Pir;
  readonly store: VaultStore;
  wallMs(): number;
  command(command: SenderCommand): void;
  /** `view` may have changed. */
  changed(): void;
  /** Called for every answer, with the speech in it if there was any. */
  heard(speech: Speech | undefined): void;
  /** A save that no user action is waiting for has failed. */
  failed(error: unknown): void;
}

export class Engine {
  readonly contacts: Contacts;
  readonly #ports: EnginePorts;
  readonly #keeper: VaultKeeper;
  readonly #phone: Phone;
  #connection: ConnectionView = { status: 'offline' };
  #plan: Plan | undefined;
  #echoOffered = false;
  #callState = '';

  constructor(vault: Vault, reservedUntilMs: number, ports: EnginePorts) {
    this.#ports = ports;
    this.#keeper = new VaultKeeper(vault, ports.store, () => ports.changed());
    this.contacts = new Contacts(this.#keeper, () => ports.wallMs());
    const guard = new RoundGuard(reservedUntilMs, (untilMs) =>
      ports.store.saveReservation(untilMs).catch((error: unknown) => {
        ports.failed(error);
        throw error;
      }),
    );
    this.#phone = new Phone(ports.pir, guard, (record) => this.#save((old) => addRecord(old, record)));
  }

  get view(): ClientView {
    const { name, serverKey, history, unseenMissed } = this.#keeper.vault;
    return {
      name,
      bound: serverKey !== undefined,
      connection: this.#connection,
      plan: this.#plan,
      ...this.contacts.view,
      call: this.call,
      muted: this.#phone.muted,
      history,
      unseenMissed,
      echoOffered: this.#echoOffered,
    };
  }

  get plan(): Plan | undefined {
    return this.#plan;
  }

  get call(): ClientView['call'] {
    return this.#phone.dialer.view(this.#plan, this.#ports.wallMs());
  }

  /** Takes the next Opus packet. Feed it all the time: packets outside a call go nowhere. */
  speak(packet: Uint8Array): void {
    this.#phone.speak(packet);
  }

  setOnline(online: boolean): void {
    const { seed, serverKey } = this.#keeper.vault;
    const credentials = { accountSecret: derive(seed, 'account key'), serverKey };
    this.#ports.command(online ? { type: 'start', credentials } : { type: 'stop' });
  }

  dial(contactId: string): void {
    if (this.#connection.status !== 'online') throw new Refusal('You are not online. Go online to call.');
    this.#act((nowMs) => this.#phone.dialer.call(contactOf(this.#keeper.vault, contactId), nowMs));
  }

  answer(contactId: string): void {
    this.#act((nowMs) => this.#phone.dialer.answer(contactId, nowMs));
  }

  decline(): void {
    this.#act((nowMs) => this.#phone.dialer.decline(nowMs));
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
    if (this.#phone.dialer.contactId === id) this.hangUp();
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

  handle(event: SenderEvent): void {
    const plan = this.#plan;
    if (event.type === 'status') {
      this.#connection = event.status;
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
      this.#confirm(this.#act((nowMs) => this.#phone.receiveTable(plan, event, this.#keeper.vault, nowMs)));
    } else if (plan && event.type === 'answer') {
      this.#ports.heard(this.#act((nowMs) => this.#phone.receiveAnswer(plan, event, nowMs)));
    }
  }

  #prepare(plan: Plan, tick: number): void {
    this.#phone.prepare(plan, tick, this.#keeper.vault, (parcel) =>
      this.#ports.command({ type: 'stage', parcel }),
    );
    // Keys are erased by a time on which server and device agree, so that a wrong clock destroys nothing.
    if (phaseOf(plan, tick) === PHASE.query + 1) {
      this.#save((vault) => forgetBefore(vault, tickTimeMs(plan, tick) - 2 * MAX_SKEW_MS));
    }
    const resized = plan.rows !== this.#plan?.rows || plan.queryRows !== this.#plan.queryRows;
    this.#plan = plan;
    if (resized) this.#ports.changed();
  }

  /** A token from a contact shows that they have finished the newest exchange. */
  #confirm(ids: readonly string[]): void {
    for (const id of ids) {
      const { reply, former } = contactOf(this.#keeper.vault, id);
      if (reply || former)
        this.#save((vault) => changeContact(vault, id, { reply: undefined, former: undefined }));
    }
  }

  /** Runs a step of the dialer, and tells the user if it changed the call. */
  #act<T>(step: (nowMs: number) => T): T {
    const result = step(this.#ports.wallMs());
    const state = JSON.stringify(this.call);
    if (state !== this.#callState) {
      this.#callState = state;
      this.#ports.changed();
    }
    return result;
  }

  #save(step: (vault: Vault) => Vault): void {
    this.#keeper.update(step).catch((error: unknown) => {
      if (!(error instanceof Refusal)) this.#ports.failed(error);
    });
  }
}
