/** Changes of the journal that are small enough to be JSON. */
import type { Journal } from './journal.ts';

export function registerJson<Change, Result>(
  journal: Journal,
  kind: string,
  apply: (change: Change) => Result,
): (change: Change) => Promise<Result> {
  const submit = journal.register(kind, (bytes) =>
    apply(JSON.parse(Buffer.from(bytes).toString()) as Change),
  );
  return (change) => submit(Buffer.from(JSON.stringify(change)));
}
