/** The button that erases one conversation's history. */
import { Eraser } from 'lucide-preact';
import type { JSX } from 'preact';
import { closeSheet, useSession } from '../context.ts';
import { ConfirmedButton } from '../kit/dialog.tsx';

export function ClearHistory({ id }: { readonly id: string }): JSX.Element {
  const { messages } = useSession();
  return (
    <ConfirmedButton
      icon={Eraser}
      label="Clear messages"
      title="Clear these messages?"
      confirm="Clear"
      onConfirm={() => messages.clearConversation(id).then(closeSheet)}
    >
      They will be erased from this device, except those still on their way. Other people keep their copies.
    </ConfirmedButton>
  );
}
