/** The page's side of mail. Its Workers, and their libraries, are loaded only for someone who uses mail. */
import { effect, type ReadonlySignal, signal } from '@preact/signals';
import { proxy, transfer, wrap } from 'comlink';
import type { Session } from '../session/types.ts';
import type { MailPage, StartMail } from './mail.worker.ts';
import { MailStore } from './store.ts';
import type { MailActions, MailView } from './types.ts';

const CRASHED = 'Mail has stopped working. Reload the page.';

const view = signal<MailView | undefined>(undefined);
const fault = signal<string | undefined>(undefined);
let running: MailActions | undefined;
let started = false;

/** Undefined until mail has started. A page has one identity in its life, and so one mailbox. */
export const mailView: ReadonlySignal<MailView | undefined> = view;
export const mailFault: ReadonlySignal<string | undefined> = fault;

/** There are actions whenever there is a view. */
export function mailActions(): MailActions {
  if (!running) throw new Error('Mail has not started.');
  return running;
}

export function startMail(session: Session): void {
  if (started) return;
  started = true;
  start(session).catch((error: Error) => {
    fault.value = error.message;
  });
}

export async function startMailIfUsed(session: Session): Promise<void> {
  // If the store is broken, the mail screen says so when it is opened.
  const head = await MailStore.using(session.slot, (store) => store.head()).catch(() => undefined);
  if (head?.keys.length) startMail(session);
}

async function start(session: Session): Promise<void> {
  const desk = new Worker(new URL('./desk.worker.ts', import.meta.url), { type: 'module' });
  const worker = new Worker(new URL('./mail.worker.ts', import.meta.url), { type: 'module' });
  // The other is left running, so that a crash caused by something decrypted doesn't show to the server.
  desk.onerror = worker.onerror = (): void => {
    fault.value = CRASHED;
  };
  const { port1, port2 } = new MessageChannel();
  desk.postMessage(port1, [port1]);
  let latest: MailView | undefined;
  const page: MailPage = {
    ticket: () => session.access.ticket('mail'),
    show(now) {
      latest = now;
      if (running) view.value = now;
    },
  };
  const startWorker = wrap(worker) as unknown as StartMail;
  const actions = await startWorker(session.slot, transfer(port2, [port2]), proxy(page));
  running = actions;
  view.value = latest;
  let online = false;
  effect(() => {
    const now = session.state.value.connection.status === 'online';
    if (now !== online) void actions.setOnline(now);
    online = now;
  });
}
