/** The page's mailbox in Node, against a real mail server. It records all that it asks, and when by its own clock. */
import 'fake-indexeddb/auto';
import { MailClient } from '@sotto/shared/mail/client';
import { FilterUnavailable, type MailFilter } from '@sotto/shared/mail/filter/api';
import { isSpam } from '@sotto/shared/mail/filter/model';
import { newAccount, type PostServer } from '../../../coordinator/test/mail/post-rig.ts';
import { tinySpamModel } from '../../../coordinator/test/mail/tiny-models.ts';
import { type Desk, desk } from '../../../web-client/src/mail/desk.ts';
import { openMailbox } from '../../../web-client/src/mail/mailbox.ts';
import { MailStore } from '../../../web-client/src/mail/store.ts';
import type { DraftText, Folder } from '../../../web-client/src/mail/types.ts';

const model = tinySpamModel();
let slots = 0;

export interface BrowserOptions {
  readonly secret?: Uint8Array;
  readonly records?: Map<string, unknown>;
  /** The desk doesn't finish before a run is due. */
  readonly slowDesk?: boolean;
  /** In place of one that only notes its runs. */
  readonly filter?: MailFilter;
}

export async function browserAt(server: PostServer, options: BrowserOptions = {}) {
  const { secret, records, slowDesk } = options;
  const account = await newAccount(server, secret);
  const store = await MailStore.open(slots++);
  if (records) await store.write(records);
  const trace: string[] = [];
  const state = { nowMs: 0, filterDown: false };
  const note = (what: string) => trace.push(`${Math.round(state.nowMs / 50)} ${what}`);
  // The private filter has tests of its own. Here it is enough to know when it is asked.
  const filter: MailFilter = {
    status: async () => ({ spam: true, topics: { count: 1, downloadBytes: 1 } }),
    async spam(features) {
      note('spam run');
      if (state.filterDown) throw new FilterUnavailable('connection', 'down');
      return isSpam(model, features) ? 'spam' : 'ham';
    },
    async topic() {
      note('topic run');
      return { candidates: ['cooking'], repeated: false };
    },
    dropTopicModel: async () => undefined,
    hangUp: () => undefined,
  };
  const gate = resolvers();
  let busy = 0;
  const watched: Desk = {
    ...desk,
    async digest(...args) {
      busy++;
      if (slowDesk) await gate.promise;
      return desk.digest(...args).finally(() => busy--);
    },
  };
  /** Reading the store takes turns with the desk's own reads and writes. */
  const settle = async () => {
    for (let quiet = 0; quiet < 5; quiet = busy ? 0 : quiet + 1) await store.head();
  };
  const { actions, view } = await openMailbox({
    api: new MailClient({
      ticket: account.client.ticket,
      fetch(path, request) {
        note(path.split('?')[0] ?? '');
        return fetch(server.url + path, request);
      },
    }),
    filter: options.filter ?? filter,
    desk: watched,
    store,
    clock: {
      nowMs: () => state.nowMs,
      async sleep(ms) {
        if (!slowDesk) await settle();
        state.nowMs += ms;
      },
    },
    changed: () => undefined,
  });
  await actions.setOnline(true);
  await actions.check();
  const subjects = async (folder: Folder, words = '') => {
    await settle();
    return (await actions.list(folder, words, 100)).map(({ summary }) => summary.subject).sort();
  };
  const draft = async (text: Partial<DraftText>) => {
    const { id } = await actions.newDraft();
    await actions.saveDraft(id, {
      to: '',
      cc: '',
      bcc: '',
      subject: 'Hello',
      text: 'See you at lunch',
      ...text,
    });
    return id;
  };
  const newest = async (folder: Folder = 'inbox') => {
    await actions.check();
    await settle();
    return actions.open((await actions.list(folder, '', 1))[0]?.id ?? '');
  };
  return {
    ...account,
    actions,
    view,
    store,
    trace,
    state,
    subjects,
    draft,
    newest,
    releaseDesk: gate.resolve,
  };
}

function resolvers() {
  let resolve = (): void => undefined;
  const promise = new Promise<void>((done) => {
    resolve = done;
  });
  return { promise, resolve };
}

export async function browserOf(server: PostServer, name: string, options?: BrowserOptions) {
  const browser = await browserAt(server, options);
  await browser.actions.claim(name);
  await browser.actions.check();
  browser.trace.length = 0;
  return { ...browser, address: `${name}@example.org` };
}
