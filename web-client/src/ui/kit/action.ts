/** Runs what a button asks for, and keeps its failure for the user to read. */
import { useSignal } from '@preact/signals';

export interface Action {
  readonly busy: boolean;
  readonly error: string | undefined;
  /** Does nothing while an earlier run is unfinished, so a double click acts once. */
  run(work: () => Promise<unknown>): void;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function useAction(): Action {
  const busy = useSignal(false);
  const error = useSignal<string | undefined>(undefined);
  return {
    get busy(): boolean {
      return busy.value;
    },
    get error(): string | undefined {
      return error.value;
    },
    async run(work): Promise<void> {
      if (busy.peek()) return;
      busy.value = true;
      error.value = undefined;
      try {
        await work();
      } catch (failure) {
        error.value = messageOf(failure);
      } finally {
        busy.value = false;
      }
    },
  };
}
