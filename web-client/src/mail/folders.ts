/** The mail that this browser holds: which folder each is in, searching, and deleting. Nothing here makes a request. */
import { Refusal } from '@sotto/shared/errors';
import type { Digested } from './desk.ts';
import { matcher } from './search.ts';
import type { Changes, MailStore } from './store.ts';
import type { Folder, ListedMail, MailRecord, StoredMail } from './types.ts';

const GONE = 'That mail has been deleted.';

function folderOf({ source, overruled, verdict }: MailRecord): Folder {
  if (source === 'sent') return 'sent';
  return (overruled ?? verdict) === 'spam' ? 'spam' : 'inbox';
}

export class Folders {
  /** While the filter is at work, mail waits for its verdict, so that spam never flashes through the inbox. */
  awaitVerdicts = false;
  readonly #store: MailStore;
  readonly #changed: () => void;
  readonly #records: Map<string, MailRecord>;
  readonly #gone: Set<string>;
  /** Loaded by the first search. */
  #index: Promise<Map<string, string>> | undefined;

  private constructor(
    store: MailStore,
    changed: () => void,
    records: Map<string, MailRecord>,
    gone: Set<string>,
  ) {
    this.#store = store;
    this.#changed = changed;
    this.#records = records;
    this.#gone = gone;
  }

  static async load(store: MailStore, changed: () => void): Promise<Folders> {
    const [records, gone] = await Promise.all([store.all<MailRecord>('mail/'), store.all('gone/')]);
    return new Folders(store, changed, records, new Set(gone.keys()));
  }

  get records(): MailRecord[] {
    return [...this.#records.values()];
  }

  /** True of deleted mail too, or fetching it again would show the server what was deleted. */
  knows(id: string): boolean {
    return this.#records.has(id) || this.#gone.has(id);
  }

  tries(id: string): number {
    return this.#records.get(id)?.tries ?? 0;
  }

  find(id: string): ListedMail | undefined {
    const record = this.#records.get(id);
    return record?.summary && { ...record, summary: record.summary, folder: folderOf(record) };
  }

  get(id: string): ListedMail {
    const mail = this.find(id);
    if (!mail) throw new Refusal(GONE);
    return mail;
  }

  async stored(id: string): Promise<StoredMail> {
    const [record, raw] = [this.#records.get(id), await this.#store.get<Uint8Array>('raw/', id)];
    if (!record || !raw) throw new Refusal(GONE);
    // The user's own copies are sealed by the page, and not by the provider.
    return { raw, asSent: !record.encryptedOnArrival && record.source !== 'sent' };
  }

  counts(): { unread: Record<Folder, number>; arriving: number } {
    const counts = { unread: { inbox: 0, spam: 0, sent: 0 }, arriving: 0 };
    for (const record of this.#records.values()) {
      if (!this.#isFiled(record)) counts.arriving += Number(record.source !== 'sent');
      else if (!record.read) counts.unread[folderOf(record)]++;
    }
    return counts;
  }

  async list(folder: Folder, words: string, most: number): Promise<ListedMail[]> {
    let wanted = (record: MailRecord): boolean => folderOf(record) === folder;
    if (words.trim()) {
      this.#index ??= this.#store.all<string>('words/');
      const [index, matches] = [await this.#index, matcher(words)];
      wanted = ({ id }): boolean => matches(index.get(id) ?? '');
    }
    return this.records
      .filter((record) => this.#isFiled(record) && wanted(record))
      .sort((a, b) => b.receivedMs - a.receivedMs)
      .slice(0, most)
      .map(({ id }) => this.get(id));
  }

  /** `also` is saved in the same step. */
  async add(record: MailRecord, raw: Uint8Array | undefined, also: Changes = []): Promise<void> {
    await this.#store.write([[`mail/${record.id}`, record], [`raw/${record.id}`, raw], ...also]);
    this.#records.set(record.id, record);
    this.#changed();
  }

  /** Does the same writing for a mail that has been deleted, but for the record itself. */
  async change(id: string, change: Partial<MailRecord>, also: Changes = []): Promise<void> {
    const record = this.#records.get(id);
    if (record) this.#records.set(id, { ...record, ...change });
    this.#changed();
    await this.#store.write([[`mail/${id}`, this.#records.get(id)], ...also]);
  }

  async describe(id: string, { summary, words }: Digested): Promise<void> {
    if (!this.#records.has(id)) return;
    void this.#index?.then((index) => index.set(id, words));
    await this.change(id, { summary, tries: 0 }, [[`words/${id}`, words]]);
  }

  async remove(ids: readonly string[]): Promise<void> {
    for (const id of ids) {
      this.#gone.add(id);
      this.#records.delete(id);
      void this.#index?.then((index) => index.delete(id));
    }
    this.#changed();
    await this.#store.write(
      ids.flatMap((id): [string, unknown][] => [
        [`gone/${id}`, true],
        [`mail/${id}`, undefined],
        [`raw/${id}`, undefined],
        [`words/${id}`, undefined],
      ]),
    );
  }

  #isFiled({ summary, verdict }: MailRecord): boolean {
    return summary !== undefined && !(this.awaitVerdicts && verdict === 'due');
  }
}
