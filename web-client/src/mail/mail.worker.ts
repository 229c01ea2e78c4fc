/** The Worker that holds the mailbox, and is alone in talking to the server about mail. */
import { MailClient } from '@sotto/shared/mail/client';
import { FILTER_PATH } from '@sotto/shared/mail/filter/api';
import { FilterClient } from '@sotto/shared/mail/filter/client';
import { socketLine } from '@sotto/shared/mail/filter/line';
import { loadMailCrypto } from '@sotto/wasm';
import { expose, proxy, wrap } from 'comlink';
import type { Desk } from './desk.ts';
import { openMailbox } from './mailbox.ts';
import { MailStore } from './store.ts';
import type { MailActions, MailView } from './types.ts';

const CHECK_MS = 30_000;
/** Changes come in bursts, and the page is told once of each burst. */
const VIEW_MS = 20;

export interface MailPage {
  ticket(): Promise<string>;
  show(view: MailView): void;
}

export type StartMail = typeof start;

async function start(slot: number, deskPort: MessagePort, page: MailPage): Promise<MailActions> {
  const [store, crypto] = await Promise.all([MailStore.open(slot), loadMailCrypto()]);
  const ticket = (): Promise<string> => page.ticket();
  const address = new URL(FILTER_PATH, location.origin.replace(/^http/, 'ws'));
  let [loaded, told] = [false, true];
  const changed = (): void => {
    if (!loaded || !told) return;
    told = false;
    setTimeout(() => {
      told = true;
      page.show(mailbox.view());
    }, VIEW_MS);
  };
  const mailbox = await openMailbox({
    api: new MailClient({ fetch, ticket }),
    filter: new FilterClient({
      crypto,
      storage: store.filterStorage,
      ticket,
      connect: () => socketLine(new WebSocket(address)),
    }),
    // Every function of the desk is asynchronous already.
    desk: wrap(deskPort) as unknown as Desk,
    store,
    clock: {
      nowMs: () => performance.now(),
      sleep: (ms) => new Promise((resolve) => setTimeout(resolve, ms)),
    },
    changed,
  });
  loaded = true;
  changed();
  setInterval(() => void (mailbox.view().stage === 'no-address' || mailbox.actions.check()), CHECK_MS);
  return proxy(mailbox.actions);
}

expose(start);
