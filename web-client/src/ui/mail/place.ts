/** Where the user is within the mail screen. It outlasts a visit to another screen. */
import { type Signal, signal } from '@preact/signals';
import type { Draft, Folder } from '../../mail/types.ts';
import { rescueFocus } from '../kit/focus.ts';
import { toastFailure } from '../kit/toast.tsx';

export type Tab = Folder | 'drafts';

export type Pane =
  | { readonly name: 'mail'; readonly id: string }
  | { readonly name: 'draft'; readonly draft: Draft }
  | { readonly name: 'settings' };

export const tab: Signal<Tab> = signal('inbox');
export const query: Signal<string> = signal('');
/** What is beside the list, or on a narrow screen in its place. */
export const pane: Signal<Pane | undefined> = signal(undefined);

export function closePane(): void {
  pane.value = undefined;
  rescueFocus();
}

export function showSettings(): void {
  pane.value = { name: 'settings' };
}

export function write(starting: Promise<Draft>): void {
  toastFailure(
    starting.then((draft) => {
      pane.value = { name: 'draft', draft };
    }),
  );
}
