/** Who is in a group's call, and who is speaking. */
import type { MemberView } from '@sotto/shared/view';
import { BellRing, MicOff } from 'lucide-preact';
import type { JSX } from 'preact';
import type { LiveCall } from '../calls/wording.ts';
import { partyName, useSession } from '../context.ts';
import { Button } from '../kit/controls.tsx';
import { Avatar } from '../kit/marks.tsx';
import { toastFailure } from '../kit/toast.tsx';

const PRESENCE: Readonly<Record<MemberView['presence'], string>> = {
  ringing: 'Ringing…',
  joining: 'Joining…',
  listening: 'Listening',
  present: 'Here',
  interrupted: 'Interrupted',
  away: 'Not here',
};

export function CallMembers({
  members,
  incoming,
}: {
  members: readonly MemberView[];
  incoming: boolean;
}): JSX.Element {
  const { state, sound } = useSession();
  return (
    <ul class="members" aria-label="People in this call">
      {members.map(({ contactId, presence, muted }) => {
        const name = partyName(state.value, contactId);
        const speaking = sound.speakers.value.includes(contactId);
        const here = presence === 'present' || (incoming && presence === 'joining');
        const doing = muted ? 'Muted' : speaking ? 'Speaking' : PRESENCE.present;
        return (
          <li key={contactId} data-presence={presence} data-speaking={speaking}>
            <Avatar name={name} />
            <bdi>{name}</bdi>
            <span>
              {here && muted && <MicOff size={13} aria-hidden="true" />}
              {here ? doing : PRESENCE[presence]}
            </span>
          </li>
        );
      })}
    </ul>
  );
}

/** What the user should know before answering, or can do about those who aren't here. */
export function MembersNote({ call }: { readonly call: LiveCall }): JSX.Element | null {
  const session = useSession();
  if (!call.members) return null;
  if (call.phase === 'incoming') {
    return <p class="hint">If you answer, the members can tell which of them are your contacts.</p>;
  }
  if (call.phase !== 'talking' || !call.members.some(({ presence }) => presence === 'away')) return null;
  return (
    <p class="hint">
      <Button look="quiet" icon={BellRing} onClick={() => toastFailure(session.ringAgain())}>
        Ring the others
      </Button>
    </p>
  );
}
