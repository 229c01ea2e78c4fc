/**
 * Who may make a run, and under which secret. A spam verdict is a one-bit decryption oracle, and a few thousand
 * chosen ones would give away a key. So each account has its own, which is counted before use and soon replaced.
 */
import { randomBytes } from 'node:crypto';
import { ByteReader, FormatError, pack, u8, u32 } from '@sotto/shared/bytes';
import { dayOf } from '@sotto/shared/contacts/chain';
import type { Model } from '@sotto/shared/mail/filter/model';
import { MODEL_KINDS } from '@sotto/shared/mail/filter/model-file';
import type { Database } from '../../storage/database.ts';
import type { Journal } from '../../storage/journal.ts';

export const VERDICTS_PER_KEY = 500;
const SECRET_BYTES = 32;
const CHANGE_VERSION = 1;

interface Use {
  spam_secret: Uint8Array;
  secret_verdicts: number;
  day: number;
  spam_today: number;
  topics_today: number;
}

export class Ledger {
  readonly #quota: number;
  readonly #spent: (account: Uint8Array, kind: Model['kind'], day: number) => number;
  readonly #submit: (change: Uint8Array) => Promise<Uint8Array | undefined>;

  /** `quota` is how many runs of each kind an account may make in a UTC day. */
  constructor(database: Database, journal: Journal, quota: number) {
    this.#quota = quota;
    const find = database.prepare<[Uint8Array], Use>('SELECT * FROM mail_filter_use WHERE account = ?');
    const store = database.prepare(
      `REPLACE INTO mail_filter_use
       VALUES (:account, :spam_secret, :secret_verdicts, :day, :spam_today, :topics_today)`,
    );
    const found = database.prepare('INSERT OR IGNORE INTO mail_topic_secret VALUES (1, ?)');
    const topicSecret = database.prepare<[], Uint8Array>('SELECT secret FROM mail_topic_secret').pluck();

    /** A node whose clock is behind doesn't start a day again. */
    const useOn = (account: Uint8Array, day: number): Use | undefined => {
      const use = find.get(account);
      return use && day > use.day ? { ...use, day, spam_today: 0, topics_today: 0 } : use;
    };
    this.#spent = (account, kind, day) => useOn(account, day)?.[`${kind}_today`] ?? 0;

    const spend = database.transaction((change: Uint8Array): Uint8Array | undefined => {
      const input = new ByteReader(change);
      const [version, kind] = [input.u8(), MODEL_KINDS[input.u8()]];
      if (version !== CHANGE_VERSION || !kind)
        throw new FormatError('the run is of an unknown version or kind');
      const [account, day, most] = [input.bytes(32), input.u32(), input.u32()];
      const [freshSpam, freshTopics] = [input.bytes(SECRET_BYTES), input.bytes(SECRET_BYTES)];
      const unused = { spam_secret: freshSpam, secret_verdicts: 0 };
      const use = useOn(account, day) ?? { ...unused, day, spam_today: 0, topics_today: 0 };
      if (use[`${kind}_today`]++ >= most) return undefined;
      if (kind === 'spam') {
        if (use.secret_verdicts >= VERDICTS_PER_KEY) Object.assign(use, unused);
        use.secret_verdicts++;
      } else found.run(freshTopics);
      store.run({ ...use, account });
      return kind === 'spam' ? use.spam_secret : topicSecret.get();
    });
    this.#submit = journal.register('mail-filter.spend', spend.immediate);
  }

  /** Counts one run, and gives the secret to make it under, or nothing if the day's quota is used up. */
  async spend(account: Uint8Array, kind: Model['kind'], nowMs: number): Promise<Uint8Array | undefined> {
    const day = dayOf(nowMs);
    // Refusals stay out of the journal.
    if (this.#spent(account, kind, day) >= this.#quota) return undefined;
    // A change draws no chance of its own, so each brings the secrets that it may need.
    const fresh = randomBytes(2 * SECRET_BYTES);
    return this.#submit(
      pack([u8(CHANGE_VERSION), u8(MODEL_KINDS.indexOf(kind)), account, u32(day), u32(this.#quota), fresh]),
    );
  }
}
