/** A passing message at the foot of the page. A dialog would cover it, so dialogs show their own errors. */
import { signal } from '@preact/signals';
import type { JSX } from 'preact';
import { messageOf } from './action.ts';

const SHOWN_MS = 6000;
const message = signal<string | undefined>(undefined);
let timer: ReturnType<typeof setTimeout> | undefined;

export function toast(text: string): void {
  message.value = text;
  clearTimeout(timer);
  timer = setTimeout(() => {
    message.value = undefined;
  }, SHOWN_MS);
}

export function toastFailure(work: Promise<unknown>): void {
  work.catch((error: unknown) => toast(messageOf(error)));
}

export function Toast(): JSX.Element {
  return (
    <div class="toast" role="status">
      {message.value && <p>{message.value}</p>}
    </div>
  );
}
