/** The browser's own question before the tab closes. */

function ask(event: BeforeUnloadEvent): void {
  event.preventDefault();
}

let restarting = false;
const reasons = new Set<string>();

/** The question is asked for as long as any one `reason` holds. */
export function warnBeforeLeaving(warn: boolean, reason = 'messages'): void {
  if (warn) reasons.add(reason);
  else reasons.delete(reason);
  if (reasons.size > 0 && !restarting) addEventListener('beforeunload', ask);
  else removeEventListener('beforeunload', ask);
}

/** Reloads without a question, for when the running identity is gone. */
export function restart(): void {
  restarting = true;
  warnBeforeLeaving(false);
  location.reload();
}
