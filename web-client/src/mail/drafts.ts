/** Mail that is being written. Every change is saved, and a draft goes only when it is sent or discarded. */
import { Refusal } from '@sotto/shared/errors';
import { writeRecipients } from '@sotto/shared/mail/mime/addresses';
import { checkAttachments } from '@sotto/shared/mail/mime/limits';
import type { MailAddress, MailAttachment } from '@sotto/shared/mail/mime/parse';
import type { Presented } from './desk.ts';
import type { Changes, MailStore } from './store.ts';
import type { Draft, DraftFile } from './types.ts';

const BLANK = { to: '', cc: '', bcc: '', subject: '', text: '', files: [], references: [] } as const;

export class Drafts {
  readonly #store: MailStore;
  readonly #changed: () => void;
  readonly #drafts: Map<string, Draft>;

  private constructor(store: MailStore, changed: () => void, drafts: Map<string, Draft>) {
    this.#store = store;
    this.#changed = changed;
    this.#drafts = drafts;
  }

  static async load(store: MailStore, changed: () => void): Promise<Drafts> {
    return new Drafts(store, changed, await store.all('draft/'));
  }

  get all(): Draft[] {
    return [...this.#drafts.values()].sort((a, b) => b.savedMs - a.savedMs);
  }

  get(id: string): Draft {
    const draft = this.#drafts.get(id);
    if (!draft) throw new Refusal('That draft has been sent or discarded.');
    return draft;
  }

  async create(start: Partial<Draft>, attachments: readonly MailAttachment[] = []): Promise<Draft> {
    checkAttachments(attachments.map(({ content }) => content.length));
    const id = crypto.randomUUID();
    this.#drafts.set(id, { ...BLANK, ...start, id, savedMs: Date.now() });
    await this.attach(id, attachments);
    return this.get(id);
  }

  async change(id: string, change: Partial<Draft>, also: Changes = []): Promise<void> {
    const draft = { ...this.get(id), ...change, savedMs: Date.now() };
    this.#drafts.set(id, draft);
    await this.#store.write([[`draft/${id}`, draft], ...also]);
    this.#changed();
  }

  checkRoom(id: string, sizes: readonly number[]): void {
    checkAttachments([...this.get(id).files.map(({ bytes }) => bytes), ...sizes]);
  }

  async attach(id: string, attachments: readonly MailAttachment[]): Promise<void> {
    this.checkRoom(
      id,
      attachments.map(({ content }) => content.length),
    );
    const added = attachments.map(({ name, type, content }) => {
      const file: DraftFile = { id: crypto.randomUUID(), name, type, bytes: content.length };
      return { file, content };
    });
    const files = [...this.get(id).files, ...added.map(({ file }) => file)];
    await this.change(
      id,
      { files },
      added.map(({ file, content }) => [`file/${file.id}`, content]),
    );
  }

  detach(id: string, fileId: string): Promise<void> {
    const files = this.get(id).files.filter((file) => file.id !== fileId);
    return this.change(id, { files }, [[`file/${fileId}`, undefined]]);
  }

  attachmentsOf({ files }: Draft): Promise<MailAttachment[]> {
    return Promise.all(
      files.map(async ({ id, name, type }) => {
        const content = await this.#store.get<Uint8Array>('file/', id);
        if (!content) throw new Refusal(`“${name}” could not be saved. Remove it, and attach it again.`);
        return { name, type, content };
      }),
    );
  }

  async discard(id: string): Promise<void> {
    const names = [`draft/${id}`, ...(this.#drafts.get(id)?.files ?? []).map((file) => `file/${file.id}`)];
    this.#drafts.delete(id);
    await this.#store.write(names.map((name) => [name, undefined]));
    this.#changed();
  }
}

function prefixed(prefix: string, subject: string): string {
  return subject.toLowerCase().startsWith(prefix.toLowerCase()) ? subject : `${prefix} ${subject}`;
}

function byline({ from, date }: Presented['mail']): string {
  const who = from ? writeRecipients([from]) : 'Somebody';
  return date === undefined ? who : `On ${new Date(date).toUTCString()}, ${who}`;
}

/**
 * Anyone who holds a ciphertext can send it again under their own name, hoping for a reply that quotes it. So an
 * encrypted mail is quoted only if its sender is named inside, or has signed it. Other recipients count only
 * from inside. A subject from inside is as secret as the text.
 */
export function replyTo(opened: Presented, own: string, all: boolean): Partial<Draft> {
  const { mail, encryption, headersProtected, signature, outerSubject = mail.subject } = opened;
  const exposed = encryption === 'end-to-end' && !headersProtected;
  const author = mail.from ? [mail.from] : [];
  const mine = mail.from?.address === own;
  const to = mine ? mail.to : mail.replyTo.length > 0 ? mail.replyTo : author;
  const taken = new Set([own, ...to.map(({ address }) => address)]);
  const isNew = ({ address }: MailAddress): boolean => !taken.has(address) && !!taken.add(address);
  const cc = all ? [...mail.to, ...mail.cc].filter(isNew) : [];
  const unquoted = exposed && (signature.state !== 'valid' || mine || cc.length > 0);
  const quote = mail.text
    .trimEnd()
    .split('\n')
    .map((line) => (line ? `> ${line}` : '>'));
  return {
    to: writeRecipients(to),
    cc: writeRecipients(cc),
    subject: prefixed('Re:', unquoted ? outerSubject : mail.subject),
    text: unquoted ? '' : `\n\n${byline(mail)} wrote:\n${quote.join('\n')}\n`,
    references: [...mail.references, ...(mail.messageId ? [mail.messageId] : [])],
    unquoted,
  };
}

export function forwardOf({ mail }: Presented): Partial<Draft> {
  return { subject: prefixed('Fwd:', mail.subject), text: `\n\n${byline(mail)} wrote:\n\n${mail.text}` };
}
