/** The user's own keys and address, and the key that is pinned for each correspondent. */
import { Refusal } from '@sotto/shared/errors';
import type { OwnMailKey, PublicMailKey } from '@sotto/shared/mail/pgp/keys';
import type { SignatureState } from '@sotto/shared/mail/pgp/packets';
import type { Desk } from './desk.ts';
import { type Head, joinKeys, type MailStore } from './store.ts';
import type { Correspondent, KeySource, SignatureView } from './types.ts';

const MAX_FORMER_KEYS = 10;

interface KeyringPorts {
  readonly store: MailStore;
  readonly desk: Desk;
  changed(): void;
}

export class Keyring {
  readonly #ports: KeyringPorts;
  #head: Head;
  readonly #people: Map<string, Correspondent>;
  /** Changes to pins wait for the desk, and must not overtake each other. */
  #turn: Promise<unknown> = Promise.resolve();

  private constructor(ports: KeyringPorts, head: Head, people: Map<string, Correspondent>) {
    this.#ports = ports;
    this.#head = head;
    this.#people = people;
  }

  static async load(ports: KeyringPorts): Promise<Keyring> {
    return new Keyring(ports, await ports.store.head(), await ports.store.all('correspondent/'));
  }

  get head(): Head {
    return this.#head;
  }

  get privateKeys(): string[] {
    return this.#head.keys.map(({ privateKey }) => privateKey);
  }

  get correspondents(): Correspondent[] {
    return [...this.#people.values()];
  }

  own(): OwnMailKey & { readonly address: string } {
    const { address, keys, fingerprint } = this.#head;
    const key = keys.find((each) => each.fingerprint === fingerprint);
    if (!address || !key) throw new Refusal('Choose a mail address first.');
    return { ...key, address };
  }

  async changeHead(change: Partial<Head>): Promise<void> {
    this.#head = { ...this.#head, ...change };
    await this.#ports.store.saveHead(this.#head);
    this.#ports.changed();
  }

  /** None is put to use yet. */
  addOwn(keys: readonly OwnMailKey[]): Promise<void> {
    return this.changeHead({ keys: joinKeys(keys, this.#head.keys) });
  }

  find(address: string): Correspondent | undefined {
    return this.#people.get(address);
  }

  /** Every key whose signature says something about that address. `judge` says how much. */
  verifying(address: string): string[] {
    if (address === this.#head.address) return this.#head.keys.map(({ publicKey }) => publicKey);
    const person = this.find(address);
    const keys = person ? [person.key, ...person.former, ...(person.offered ? [person.offered] : [])] : [];
    return keys.map(({ armored }) => armored);
  }

  /** Whether it is, or once was, the accepted key of that address. */
  holds(address: string, fingerprint: string): boolean {
    return this.judge(address, { state: 'valid', fingerprint }) !== 'unaccepted-key';
  }

  judge(address: string, signature: SignatureState): SignatureView {
    if (signature.state !== 'valid') return signature.state;
    const same = (key: { fingerprint: string }): boolean => key.fingerprint === signature.fingerprint;
    if (address === this.#head.address) return this.#head.keys.some(same) ? 'good' : 'unaccepted-key';
    const person = this.find(address);
    if (person && same(person.key)) return 'good';
    return person?.former.some(same) ? 'former-key' : 'unaccepted-key';
  }

  /** The user's choice, which replaces the pin. */
  accept(address: string, key: PublicMailKey, source: KeySource): Promise<void> {
    return this.#change(address, async (person) => {
      if (address === this.#head.address)
        throw new Refusal('That is your own address. Import your key above.');
      if (!person) return { address, key, source, former: [] };
      const same = (other: PublicMailKey): boolean => other.fingerprint === key.fingerprint;
      const known = [person.key, ...person.former];
      const copy = known.find(same);
      return {
        address,
        key: copy ? await this.#ports.desk.mergeKeys(copy.armored, key.armored) : key,
        source,
        former: known.filter((other) => !same(other)).slice(0, MAX_FORMER_KEYS),
        offered: person.offered && same(person.offered) ? undefined : person.offered,
        declined: person.declined,
      };
    });
  }

  /** The provider's first key for an address is pinned. Any other is only noted, for the user to decide on. */
  noteProviders(address: string, armored: string): Promise<void> {
    return this.#change(address, async (person) => {
      if (address === this.#head.address || armored === person?.key.armored)
        return person?.offered ? { ...person, offered: undefined } : person;
      const key = await this.#ports.desk.checkPublicKey(armored, address);
      if (!person) return { address, key, source: 'provider', former: [] };
      if (key.fingerprint === person.key.fingerprint)
        return { ...(await this.#renewed(person, key)), offered: undefined };
      return key.fingerprint === person.declined ? person : { ...person, offered: key };
    });
  }

  /** Takes renewals and revocations from a copy of the pinned key. Only that key itself can have signed them. */
  renew(address: string, key: PublicMailKey): Promise<void> {
    return this.#change(address, async (person) =>
      person?.key.fingerprint === key.fingerprint ? this.#renewed(person, key) : person,
    );
  }

  decline(address: string): Promise<void> {
    return this.#change(address, async (person) =>
      person?.offered ? { ...person, offered: undefined, declined: person.offered.fingerprint } : person,
    );
  }

  forget(address: string): Promise<void> {
    return this.#change(address, async () => undefined);
  }

  async #renewed(person: Correspondent, { armored }: PublicMailKey): Promise<Correspondent> {
    if (armored === person.key.armored) return person;
    return { ...person, key: await this.#ports.desk.mergeKeys(person.key.armored, armored) };
  }

  #change(
    address: string,
    next: (person?: Correspondent) => Promise<Correspondent | undefined>,
  ): Promise<void> {
    const done = this.#turn.then(async () => {
      const person = await next(this.find(address));
      if (person === this.find(address)) return;
      await this.#ports.store.write([[`correspondent/${address}`, person]]);
      if (person) this.#people.set(address, person);
      else this.#people.delete(address);
      this.#ports.changed();
    });
    this.#turn = done.catch(() => undefined);
    return done;
  }
}
