/** The browser's own question before the tab closes. */

function ask(event: BeforeUnloadEvent): void {
  event.preventDefault();
}

let restarting = false;

export function warnBeforeLeaving(warn: boolean): void {
  if (warn && !restarting) addEventListener('beforeunload', ask);
  else removeEventListener('beforeunload', ask);
}

/** Reloads without a question, for when the running identity is gone. */
export function restart(): void {
  restarting = true;
  warnBeforeLeaving(false);
  location.reload();
}
