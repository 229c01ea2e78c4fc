/** What the provider keeps of the topics that it learns: a total for each, with no account and no time. */
import type { Database } from '../../storage/database.ts';
import type { Journal } from '../../storage/journal.ts';
import { registerJson } from '../../storage/json-changes.ts';

type Count = readonly [topic: string, mails: number];

/** Even with the longest names, this many fit in a change. */
const COUNTS_PER_CHANGE = 1000;

/** Counts wait in memory, so that neither a reply's timing nor the journal's order ties a topic to a run. */
export class TopicCounts {
  readonly #pending = new Map<string, number>();
  readonly #add: (counts: Count[]) => Promise<void>;

  constructor(database: Database, journal: Journal) {
    const add = database.prepare(
      'INSERT INTO mail_topic_counts VALUES (?, ?) ON CONFLICT DO UPDATE SET mails = mails + excluded.mails',
    );
    const addAll = database.transaction((counts: Count[]) => {
      for (const count of counts) add.run(...count);
    });
    this.#add = registerJson(journal, 'mail-filter.topics', addAll.immediate);
  }

  count(topic: string): void {
    this.#pending.set(topic, (this.#pending.get(topic) ?? 0) + 1);
  }

  /** If it rejects, the counts are not tried again, as they may yet be applied. */
  async flush(): Promise<void> {
    const counts = [...this.#pending].sort(([a], [b]) => (a < b ? -1 : 1));
    this.#pending.clear();
    while (counts.length > 0) await this.#add(counts.splice(0, COUNTS_PER_CHANGE));
  }
}

/** The most frequent first. */
export function readTopicCounts(database: Database): { topic: string; mails: number }[] {
  return database
    .prepare<[], { topic: string; mails: number }>(
      'SELECT topic, mails FROM mail_topic_counts ORDER BY mails DESC, topic',
    )
    .all();
}
