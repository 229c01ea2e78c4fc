/** Where the user is among the films. It is kept while another screen is open. */
import { type Signal, signal } from '@preact/signals';

/** The title whose dialog is open. */
export const chosen: Signal<{ readonly titleId: string; readonly part: number } | undefined> =
  signal(undefined);

/** The saved film in the player. A new object starts the player afresh. */
export const playing: Signal<{ readonly id: string } | undefined> = signal(undefined);

/** The label of the subtitles last chosen, which the next film then shows too. */
export const subtitleChoice: Signal<string> = signal('');

export function choose(titleId: string, part = 0): void {
  chosen.value = { titleId, part };
}

export function closeDialog(): void {
  chosen.value = undefined;
}

export function play(id: string): void {
  closeDialog();
  playing.value = { id };
  scrollTo(0, 0);
}

export function leavePlayer(): void {
  playing.value = undefined;
}
