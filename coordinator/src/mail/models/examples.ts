/** Gathers labelled mail as features, each distinct mail once, and counts what had to be left out. */
import { createHash } from 'node:crypto';
import { featuresOf } from '@sotto/shared/mail/features';
import type { Features } from '@sotto/shared/mail/filter/model';
import { MailLimitError } from '@sotto/shared/mail/mime/limits';
import { headerOf, parseMail } from '@sotto/shared/mail/mime/parse';
import { formatCount } from '../../commands/output.ts';
import { OperatorError } from '../../errors.ts';
import { type Found, readMailbox } from './mailboxes.ts';
import type { Example } from './selection.ts';

/** Of all mails together, which is some 400,000 of usual length. Training takes about 20 bytes for each. */
export const MAX_TRAINING_FEATURES = 100_000_000;
export const MAX_TRAINING_MAILS = 500_000;
export const HELD_ONE_IN = 5;

export type Omission =
  'not mail' | 'too large' | 'too complex' | 'encrypted' | 'without words' | 'repeated' | 'under two labels';

/** `held` says whether it belongs to the fifth that is kept out of training. */
export interface HeldExample extends Example {
  readonly held: boolean;
}

export class Examples {
  readonly omitted = new Map<Omission, number>();
  /** By their digests. One that has had two labels stays, as nothing, so that a third copy is left out too. */
  readonly #found = new Map<string, HeldExample | undefined>();
  #features = 0;

  get all(): HeldExample[] {
    return [...this.#found.values()].filter((example) => example !== undefined);
  }

  /** Without `held`, the content decides, so a mail is on the same side in every run. */
  add(features: Features, label: number, held?: boolean): void {
    const digest = createHash('sha256').update(features.hashes).update(features.counts).digest('hex');
    if (features.hashes.length === 0) this.#omit('without words');
    else if (!this.#found.has(digest)) {
      this.#features += features.hashes.length;
      if (this.#features > MAX_TRAINING_FEATURES || this.#found.size >= MAX_TRAINING_MAILS) {
        throw new OperatorError(
          `there is more mail than can be used at once. Give at most ${formatCount(this.#found.size)} mails`,
        );
      }
      this.#found.set(digest, { features, label, held: held ?? isHeld(digest) });
    } else if (this.#found.get(digest)?.label === label) this.#omit('repeated');
    else {
      this.#omit('under two labels', this.#found.get(digest) ? 2 : 1);
      this.#found.set(digest, undefined);
    }
  }

  /** Returns how many mails it could read. */
  async addMailbox(path: string, label: number): Promise<number> {
    let read = 0;
    for await (const found of readMailbox(path)) {
      const features = await featuresOrOmission(found);
      if (typeof features === 'string') this.#omit(features);
      else {
        this.add(features, label);
        read++;
      }
    }
    return read;
  }

  #omit(why: Omission, count = 1): void {
    this.omitted.set(why, (this.omitted.get(why) ?? 0) + count);
  }
}

/** Takes a hash in hex. */
export const isHeld = (digest: string): boolean =>
  Number.parseInt(digest.slice(0, 8), 16) % HELD_ONE_IN === 0;

async function featuresOrOmission(found: Found): Promise<Features | Omission> {
  if (typeof found === 'string') return found;
  try {
    const mail = await parseMail(found);
    if (!['from', 'subject', 'date'].some((name) => headerOf(mail, name) !== undefined)) return 'not mail';
    const encrypted = /^multipart\/encrypted/i.test(headerOf(mail, 'content-type') ?? '');
    return encrypted || mail.text.startsWith('-----BEGIN PGP MESSAGE') ? 'encrypted' : featuresOf(mail);
  } catch (error) {
    if (error instanceof MailLimitError) return 'too complex';
    throw error;
  }
}
