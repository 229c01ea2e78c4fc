/** Making a group, and one group's members, name and leaving. */
import { useSignal } from '@preact/signals';
import { type GroupView, MAX_CALLERS } from '@sotto/shared/view';
import { LogOut } from 'lucide-preact';
import type { JSX } from 'preact';
import { closeSheet, listNames, useSession } from '../context.ts';
import { NameForm } from '../kit/controls.tsx';
import { ConfirmedButton, Dialog } from '../kit/dialog.tsx';
import { PeopleChoice } from '../kit/people.tsx';

export function NewGroupDialog(): JSX.Element {
  const session = useSession();
  const chosen = useSignal<readonly string[]>([]);
  const contacts = session.state.value.contacts.filter(({ echo }) => !echo);
  return (
    <Dialog title="New group" onClose={closeSheet}>
      <PeopleChoice
        legend="Choose two or three people"
        people={contacts}
        chosen={chosen}
        most={MAX_CALLERS - 1}
      />
      <p class="hint">To hear each other, they must be each other’s contacts too.</p>
      <NameForm
        label="Group name"
        hint="They see the group when you first call it."
        saved=""
        submit="Create"
        look="primary"
        onSave={(name) => session.createGroup(name, chosen.value).then(closeSheet)}
      />
    </Dialog>
  );
}

export function Strangers({ count }: { readonly count: number }): JSX.Element | null {
  if (count === 0) return null;
  return (
    <p class="hint">
      {count === 1 ? 'One member is not your contact' : `${count} members are not your contacts`}. You can’t
      hear each other until you swap links.
    </p>
  );
}

export function GroupDialog({ group }: { readonly group: GroupView }): JSX.Element {
  const session = useSession();
  return (
    <Dialog title={<bdi>{group.name}</bdi>} onClose={closeSheet}>
      <div class="field">
        <h3>With</h3>
        <p>{listNames(session.state.value, group.contactIds) || 'None of your contacts'}</p>
        <Strangers count={group.strangers} />
        <p class="hint">A group’s members are fixed. For other people, make a new group.</p>
      </div>
      <hr />
      <NameForm
        label="Name"
        hint="Members who already have the group keep their own name for it."
        saved={group.name}
        submit="Rename"
        onSave={(name) => session.renameGroup(group.id, name)}
      />
      <div class="actions">
        <ConfirmedButton
          icon={LogOut}
          label="Leave group"
          title="Leave this group?"
          confirm="Leave"
          onConfirm={() => session.leaveGroup(group.id).then(closeSheet)}
        >
          The others won’t be told. To be in their calls again, you may need a new group.
        </ConfirmedButton>
      </div>
    </Dialog>
  );
}
