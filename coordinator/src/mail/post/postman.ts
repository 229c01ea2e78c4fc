/** Decides where each mail goes: encrypted into a user's mailbox, or, if a user sent it, out through the relay. */
import { dayOf } from '@sotto/shared/contacts/chain';
import { type Address, parseAddress } from '@sotto/shared/mail/address';
import {
  type DeliveryOutcome,
  MAX_MAILS,
  MAX_RECIPIENTS,
  type MailEntry,
  type MailSource,
  type Submission,
} from '@sotto/shared/mail/api';
import type { Relay } from '../../relay.ts';
import type { MailConfig } from '../config.ts';
import { digestInTurns } from '../turns.ts';
import { PostRefusal } from './refusal.ts';
import { EVERYONE } from './schema.ts';
import type { Sealer } from './sealer.ts';
import type { MailStore } from './store.ts';
import type { MailUser, MailUsers } from './users.ts';

/** Whoever reads these speaks for the domain, and can get certificates for it (RFC 2142, and the CA/Browser Forum's list). */
export const ROLE_NAMES: ReadonlySet<string> = new Set(
  'postmaster abuse admin administrator hostmaster webmaster security root mailer-daemon no-reply noreply'.split(
    ' ',
  ),
);

/** Deliveries that are remembered, so that a sender who tries again causes no second copy. */
export const REMEMBERED_DELIVERIES = 10_000;

export interface PostmanOptions {
  readonly config: MailConfig;
  readonly users: MailUsers;
  readonly store: MailStore;
  readonly sealer: Sealer;
  readonly relay: Relay | undefined;
  now(): number;
  /** Told of each failure that is not the sender's fault. */
  failed(error: unknown): void;
  counted(source: MailSource, outcome: DeliveryOutcome): void;
}

const succeeded = (outcome: DeliveryOutcome | undefined): boolean =>
  outcome === 'delivered' || outcome === 'relayed';

export class Postman {
  readonly #options: PostmanOptions;
  /** A digest and a recipient each, oldest first. */
  readonly #done = new Set<string>();

  constructor(options: PostmanOptions) {
    this.#options = options;
  }

  addressOf({ name }: Pick<MailUser, 'name'>): string {
    return `${name}@${this.#options.config.domain}`;
  }

  isLocal({ domain }: Address): boolean {
    return domain === this.#options.config.domain;
  }

  /** Case and a `+tag` make no difference. */
  userAt(address: Address): MailUser | undefined {
    if (!this.isLocal(address)) return undefined;
    const { users, config } = this.#options;
    const [name = ''] = address.local.toLowerCase().split('+');
    return users.named(ROLE_NAMES.has(name) ? (config.postmaster ?? '') : name);
  }

  async hasRoom(user: MailUser, bytes: number): Promise<boolean> {
    const used = await this.#options.store.usage(user);
    return used.bytes + bytes < this.#options.config.quotaBytes && used.mails < MAX_MAILS;
  }

  /** Mail from outside. Rejects with a `PostRefusal` if it is past a limit. */
  async receive(recipients: readonly MailUser[], message: Uint8Array): Promise<DeliveryOutcome[]> {
    const digest = await digestInTurns(message);
    const outcomes: DeliveryOutcome[] = [];
    for (const user of recipients) outcomes.push(await this.#deliver(user, message, digest, 'outside'));
    // The sender will not try again, so the same bytes once more would be another mail.
    if (outcomes.every(succeeded)) for (const { name } of recipients) this.#done.delete(`${digest} ${name}`);
    return outcomes;
  }

  /** Rejects with a `PostRefusal`, having sent nothing, if the mail or its sender is at fault. */
  async send(sender: MailUser, { recipients, message }: Submission): Promise<DeliveryOutcome[]> {
    if (recipients.length > MAX_RECIPIENTS) throw new PostRefusal('too-many-recipients');
    const addresses = recipients.flatMap((recipient) => parseAddress(recipient) ?? []);
    if (addresses.length === 0 || addresses.length < recipients.length)
      throw new PostRefusal('bad-recipient');
    await this.#options.sealer.run('checkSubmission', message, this.addressOf(sender));

    const unique = new Map(addresses.map((address) => [spelled(address), address]));
    const outside = [...unique].flatMap(([text, address]) => (this.isLocal(address) ? [] : text));
    const relayed = this.#relay ? outside.length : 0;
    const day = dayOf(this.#options.now());
    if (!(await this.#charge(sender, day, unique.size, relayed))) throw new PostRefusal('send-quota');

    const digest = await digestInTurns(message);
    const outcomes = await this.#forward(sender, outside, message, digest);
    for (const [text, address] of unique) {
      if (!this.isLocal(address)) continue;
      const user = this.userAt(address);
      outcomes.set(text, user ? await this.#deliver(user, message, digest, 'local') : 'unknown-recipient');
    }
    // An outage is not the sender's doing.
    const delayed = (texts: Iterable<string>): number =>
      [...texts].filter((text) => outcomes.get(text) === 'try-later').length;
    if (delayed(unique.keys()) > 0)
      await this.#charge(sender, day, -delayed(unique.keys()), -delayed(outside)).catch(this.#options.failed);
    return addresses.map((address) => outcomes.get(spelled(address)) ?? 'try-later');
  }

  /** Stores a mail for one user, encrypted if it was not. */
  async file(user: MailUser, message: Uint8Array, source: MailSource): Promise<MailEntry> {
    const { sealer, store, now } = this.#options;
    const { mail, arrivedUnencrypted } = await sealer.run('seal', message, user.publicKey);
    const entry = await store.add(user, mail, {
      source,
      encryptedOnArrival: arrivedUnencrypted,
      receivedMs: now(),
    });
    if (entry === 'mailbox-full') throw new PostRefusal(entry);
    return entry;
  }

  /** A server without a domain has no address to which anyone could reply. */
  get sendsOutside(): boolean {
    return this.#relay !== undefined;
  }

  get #relay(): Relay | undefined {
    return this.#options.config.smtp && this.#options.relay;
  }

  #charge({ accountKey }: MailUser, day: number, recipients: number, relayed: number): Promise<boolean> {
    const { users, config } = this.#options;
    return users.charge(day, [
      { accountKey, recipients, limit: config.sendsPerDay },
      { accountKey: EVERYONE, recipients: relayed, limit: config.relayedPerDay },
    ]);
  }

  async #deliver(
    user: MailUser,
    message: Uint8Array,
    digest: string,
    source: MailSource,
  ): Promise<DeliveryOutcome> {
    const delivery = `${digest} ${user.name}`;
    if (this.#done.has(delivery)) return 'delivered';
    const outcome = await this.file(user, message, source).then(
      (): DeliveryOutcome => 'delivered',
      (error: unknown) => this.#outcomeOf(error),
    );
    if (outcome === 'delivered') this.#remember(delivery);
    this.#options.counted(source, outcome);
    return outcome;
  }

  #outcomeOf(error: unknown): DeliveryOutcome {
    if (!(error instanceof PostRefusal)) this.#options.failed(error);
    else if (error.problem === 'mailbox-full') return error.problem;
    // A recipient's key that has expired is not the sender's fault, and may yet be renewed.
    else if (error.problem !== 'bad-key') throw error;
    return 'try-later';
  }

  async #forward(
    sender: MailUser,
    recipients: readonly string[],
    message: Uint8Array,
    digest: string,
  ): Promise<Map<string, DeliveryOutcome>> {
    const relay = this.#relay;
    const outcomes = new Map<string, DeliveryOutcome>(
      recipients.map((to) => [to, relay ? 'relayed' : 'no-relay']),
    );
    const fresh = recipients.filter((to) => !this.#done.has(`${digest} ${to}`));
    if (!relay || fresh.length === 0) return outcomes;
    const relayed = await relay.forward(this.addressOf(sender), fresh, message);
    for (const [index, to] of fresh.entries()) {
      const outcome = relayed[index] ?? 'try-later';
      outcomes.set(to, outcome);
      if (outcome === 'relayed') this.#remember(`${digest} ${to}`);
      this.#options.counted('local', outcome);
    }
    return outcomes;
  }

  #remember(delivery: string): void {
    this.#done.add(delivery);
    const [oldest] = this.#done;
    if (this.#done.size > REMEMBERED_DELIVERIES) this.#done.delete(oldest as string);
  }
}

const spelled = ({ local, domain }: Address): string => `${local}@${domain}`;
