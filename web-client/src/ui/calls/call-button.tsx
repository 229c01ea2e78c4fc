/** The button that rings a contact. */
import type { ContactView } from '@sotto/shared/view';
import { Phone } from 'lucide-preact';
import type { JSX } from 'preact';
import { useSession } from '../context.ts';
import { Button } from '../kit/controls.tsx';
import { toastFailure } from '../kit/toast.tsx';

interface CallButtonProps {
  readonly contact: ContactView;
  readonly verb?: 'Call' | 'Call back' | 'Call again';
}

export function CallButton({ contact, verb = 'Call' }: CallButtonProps): JSX.Element {
  const session = useSession();
  const { call, connection } = session.state.value;
  return (
    <Button
      icon={Phone}
      label={verb === 'Call' ? `Call ${contact.name}` : `${verb}: ${contact.name}`}
      disabled={call.phase !== 'idle' || connection.status !== 'online'}
      onClick={() => toastFailure(session.call(contact.id))}
    >
      <span class="wide-only">{verb}</span>
    </Button>
  );
}
