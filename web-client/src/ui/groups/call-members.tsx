/** Who is in a group's call, and who is speaking. */
import type { MemberView } from '@sotto/shared/view';
import { MicOff } from 'lucide-preact';
import type { JSX } from 'preact';
import { partyName, useSession } from '../context.ts';
import { Avatar } from '../kit/marks.tsx';

const PRESENCE: Readonly<Record<MemberView['presence'], string>> = {
  ringing: 'Ringing…',
  joining: 'Joining…',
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
