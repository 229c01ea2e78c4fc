/** The button that rings a contact or a group. */
import { Phone } from 'lucide-preact';
import type { JSX } from 'preact';
import { callsAreOn, useSession } from '../context.ts';
import { Button } from '../kit/controls.tsx';
import { toastFailure } from '../kit/toast.tsx';

interface CallButtonProps {
  readonly party: { readonly id: string; readonly name: string };
  readonly verb?: 'Call' | 'Join' | 'Call back' | 'Call again';
}

export function CallButton({ party, verb = 'Call' }: CallButtonProps): JSX.Element | null {
  const session = useSession();
  const { call, connection } = session.state.value;
  if (!callsAreOn(session.state.value)) return null;
  return (
    <Button
      look={verb === 'Join' ? 'primary' : 'plain'}
      icon={Phone}
      label={`${verb}${verb.includes(' ') ? ':' : ''} ${party.name}`}
      disabled={call.phase !== 'idle' || connection.status !== 'online'}
      onClick={() => toastFailure(session.call(party.id))}
    >
      <span class="wide-only">{verb}</span>
    </Button>
  );
}
