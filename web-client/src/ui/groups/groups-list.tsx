/** The user's groups, each with a button that rings it or joins its call. */
import type { GroupView } from '@sotto/shared/view';
import { Plus } from 'lucide-preact';
import type { JSX } from 'preact';
import { CallButton } from '../calls/call-button.tsx';
import { listNames, sheet, useSession } from '../context.ts';
import { Button } from '../kit/controls.tsx';
import { Avatar } from '../kit/marks.tsx';

function GroupRow({ group }: { readonly group: GroupView }): JSX.Element {
  const state = useSession().state.value;
  const live = group.callerIds.length > 0;
  const open = (): void => {
    sheet.value = { name: 'group', id: group.id };
  };
  return (
    <li>
      <button type="button" class="row-main" aria-haspopup="dialog" onClick={open}>
        <Avatar name={group.name} group />
        <span class="two-lines">
          <bdi>{group.name}</bdi>
          {live ? (
            <span class="verified">In a call: {listNames(state, group.callerIds)}</span>
          ) : (
            <span>{listNames(state, group.contactIds) || 'None of your contacts'}</span>
          )}
        </span>
      </button>
      <CallButton party={group} verb={live ? 'Join' : 'Call'} />
    </li>
  );
}

export function GroupsList(): JSX.Element | null {
  const { groups, contacts } = useSession().state.value;
  const enough = contacts.filter(({ echo }) => !echo).length >= 2;
  if (groups.length === 0 && !enough) return null;
  const create = (): void => {
    sheet.value = { name: 'new-group' };
  };
  return (
    <section class="stack">
      <div class="setting">
        <h2 class="caption">Groups</h2>
        {enough && (
          <Button look="quiet" icon={Plus} onClick={create}>
            New group
          </Button>
        )}
      </div>
      {groups.length === 0 ? (
        <p class="hint">A group lets up to four people talk at once. Group chats are in Messages.</p>
      ) : (
        <ul class="rows" aria-label="Groups">
          {groups
            .toSorted((a, b) => a.name.localeCompare(b.name))
            .map((group) => (
              <GroupRow key={group.id} group={group} />
            ))}
        </ul>
      )}
    </section>
  );
}
