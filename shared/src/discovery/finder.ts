/**
 * The client of contact discovery. It is handed its socket and its store. It hangs up before it looks at what it has
 * found, so the server sees two padded counts and nothing else of an address book.
 */
import { utf8ToBytes } from '@noble/hashes/utils.js';
import { FormatError, randomBytes } from '../bytes.ts';
import { Refusal } from '../errors.ts';
import type { Pir } from '../pir.ts';
import { Turns } from '../turns.ts';
import { fetchFilter, readBlocks } from './compare.ts';
import { Connection, type DiscoveryHost, MAX_REPLY_BYTES } from './connection.ts';
import { entryOf } from './filter.ts';
import { DISCOVERY_VERSION, type FilterVersion, NO_FILTER, type Terms } from './frames.ts';
import { decodeCopy, encodeCopy, type FilterCopy, nameOf, Values } from './memory.ts';
import { batchesFor, readsFor } from './plan.ts';
import { MAX_EXCHANGES, MAX_IDENTIFIER_BYTES, type Prf, type PrfReceiver } from './prf.ts';
import {
  type CheckProgress,
  type CheckResult,
  type DiscoveryActions,
  type DiscoveryStatus,
  type DiscoveryStore,
  MAX_CONTACTS,
} from './view.ts';
import { CANCELLED, explained, shortfall, UNVERIFIED } from './wording.ts';

export interface FinderPorts {
  readonly host: DiscoveryHost;
  readonly store: DiscoveryStore;
  readonly prf: Prf;
  readonly pir: Pir;
  ticket(): Promise<string>;
}

interface Contact {
  readonly identifier: string;
  readonly input: Uint8Array;
  readonly name: string;
}

type Report = (progress: CheckProgress) => void;

const MAX_WAITING_CALLS = 16;
const COVER_INPUT_BYTES = 16;

function contactsOf(identifiers: readonly string[]): Contact[] {
  const distinct = [...new Set(identifiers)];
  if (distinct.length === 0) throw new Refusal('There is no phone number or mail address to check.');
  if (distinct.length > MAX_CONTACTS) {
    const most = MAX_CONTACTS.toLocaleString('en');
    throw new Refusal(`Sotto checks up to ${most} numbers and addresses at once. Split the address book.`);
  }
  return distinct.map((identifier) => {
    const input = utf8ToBytes(identifier);
    if (input.length === 0 || input.length > MAX_IDENTIFIER_BYTES)
      throw new Refusal(`A number or address must have from 1 to ${MAX_IDENTIFIER_BYTES} bytes.`);
    return { identifier, input, name: nameOf(input) };
  });
}

async function evaluate(
  connection: Connection,
  receiver: PrfReceiver,
  inputs: readonly Uint8Array[],
): Promise<readonly Uint8Array[]> {
  let message = receiver.begin(inputs);
  for (let exchange = 0; exchange < MAX_EXCHANGES; exchange++) {
    const count = exchange === 0 ? inputs.length : 0;
    const reply = await connection.ask({ type: 'evaluate', count, message }, ['evaluated']);
    const step = receiver.step(reply.message);
    if ('values' in step) return step.values;
    message = step.message;
  }
  throw new FormatError('a batch does not end');
}

export class Finder implements DiscoveryActions {
  readonly #ports: FinderPorts;
  readonly #turns = new Turns();
  #waiting = 0;
  #cancels = 0;
  #checking: Connection | undefined;

  constructor(ports: FinderPorts) {
    this.#ports = ports;
  }

  status(): Promise<DiscoveryStatus> {
    return this.#inTurn(async () => {
      const ticket = await this.#ports.ticket();
      const connection = new Connection(this.#ports.host);
      const terms = await this.#open(connection, ticket, NO_FILTER).finally(() => connection.close());
      return { standing: terms.standing, quota: terms.quota, suite: terms.suite };
    });
  }

  check(identifiers: readonly string[], onProgress: Report = () => undefined): Promise<CheckResult> {
    const cancels = this.#cancels;
    return this.#inTurn(async () => {
      const { store, host } = this.#ports;
      const contacts = contactsOf(identifiers);
      const values = Values.decode(await store.read('values'));
      const held = decodeCopy(await store.read('filter'));
      const ticket = await this.#ports.ticket();
      if (cancels !== this.#cancels) throw new Refusal(CANCELLED);
      const connection = new Connection(host);
      this.#checking = connection;
      try {
        const terms = await this.#open(connection, ticket, held ?? NO_FILTER);
        if (terms.standing === 'none') throw new Refusal(UNVERIFIED);
        values.pin(terms);
        return await this.#check(connection, terms, { contacts, values, held }, onProgress);
      } finally {
        connection.close();
        await store.write('values', values.encode());
      }
    });
  }

  async cancel(): Promise<void> {
    this.#cancels++;
    this.#checking?.close(new Refusal(CANCELLED));
  }

  forget(): Promise<void> {
    return this.#inTurn(async () => {
      for (const name of ['values', 'filter'] as const) await this.#ports.store.write(name, undefined);
    });
  }

  async #inTurn<T>(work: () => Promise<T>): Promise<T> {
    if (this.#waiting >= MAX_WAITING_CALLS) throw new Refusal('Sotto is still busy with earlier checks.');
    this.#waiting++;
    try {
      return await this.#turns.run(work);
    } catch (error) {
      throw explained(error);
    } finally {
      this.#waiting--;
    }
  }

  async #open(connection: Connection, ticket: string, held: FilterVersion): Promise<Terms> {
    await connection.opened();
    const request = { type: 'open', version: DISCOVERY_VERSION, held, ticket: utf8ToBytes(ticket) } as const;
    return (await connection.ask(request, ['terms'])).terms;
  }

  async #check(
    connection: Connection,
    terms: Terms,
    {
      contacts,
      values,
      held,
    }: { contacts: readonly Contact[]; values: Values; held: FilterCopy | undefined },
    report: Report,
  ): Promise<CheckResult> {
    const fresh = contacts.filter(({ name }) => !values.get(name));
    const batches = batchesFor(fresh.length, terms.quota.left, terms.suite);
    const spent = batches.reduce((sum, size) => sum + size, 0);
    const quota = { ...terms.quota, left: terms.quota.left - spent };
    if (spent > 0) await this.#pay(connection, terms, { fresh, batches, spent, values }, report);
    const online = connection.bytes;

    const known = contacts.map(({ name }) => values.get(name));
    const { found, route } = await this.#compare(connection, terms, known, held, report);
    const matches = contacts.flatMap(({ identifier, name }, index) => {
      const value = known[index];
      if (value) values.set(name, value);
      return value && found[index] ? [{ identifier, cardSecret: new Uint8Array(value) }] : [];
    });
    const unchecked = fresh.slice(spent).map(({ identifier }) => identifier);
    if (unchecked.length === contacts.length) throw new Refusal(shortfall(unchecked.length, quota));
    return {
      matches,
      unchecked,
      ...(unchecked.length > 0 && { shortfall: shortfall(unchecked.length, quota) }),
      spent,
      quota,
      route,
      bytes: { online, filter: connection.bytes - online },
    };
  }

  async #pay(
    connection: Connection,
    { suite, publicKey }: Terms,
    { fresh, batches, spent, values }: { fresh: Contact[]; batches: number[]; spent: number; values: Values },
    report: Report,
  ): Promise<void> {
    const { prf, store } = this.#ports;
    const receiver = prf.receiver(suite, publicKey);
    try {
      let done = 0;
      report({ step: 'asking', done, total: spent });
      for (const size of batches) {
        const batch = fresh.slice(done, done + size);
        const inputs = Array.from({ length: size }, (_, index) => {
          const cover = randomBytes(COVER_INPUT_BYTES);
          return batch[index]?.input ?? cover;
        });
        const results = await evaluate(connection, receiver, inputs);
        // Cover is kept too, or the time that saving takes would show how much of the batch was real.
        for (const [index, input] of inputs.entries())
          values.set(nameOf(input), results[index] as Uint8Array);
        done += size;
        report({ step: 'asking', done, total: spent });
        // A page that is closed in a long check keeps most of what it has paid for.
        if (done < spent) await store.write('values', values.encode());
      }
    } finally {
      receiver.dispose();
    }
  }

  async #compare(
    connection: Connection,
    terms: Terms,
    values: readonly (Uint8Array | undefined)[],
    held: FilterCopy | undefined,
    report: Report,
  ): Promise<{ found: boolean[]; route: CheckResult['route'] }> {
    const { pir, store } = this.#ports;
    const reads = readsFor(values.length, {
      ...terms,
      fetchBytes: Math.min(terms.fetchBytes, MAX_REPLY_BYTES),
    });
    if (reads !== undefined) {
      const found = await readBlocks(connection, pir, terms, { values, reads }, report);
      return { found, route: 'private read' };
    }
    const copy = await fetchFilter(connection, terms.epoch, held, report).catch(async (error: unknown) => {
      // If it is this copy that is wrong, the next check does without it.
      if (error instanceof FormatError) await store.write('filter', undefined);
      throw error;
    });
    connection.close();
    const updated = copy.filter === held?.filter;
    if (!updated || copy.digest !== held.digest) await store.write('filter', encodeCopy(copy));
    const found = values.map((value) => value !== undefined && copy.filter.has(entryOf(value)));
    return { found, route: updated ? 'update' : 'download' };
  }
}
