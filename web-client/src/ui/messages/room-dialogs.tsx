/** Making a group chat, changing its members, and leaving it. */
import { useSignal } from '@preact/signals';
import { type ConversationView, MESSAGE_LIMITS, type RoomView } from '@sotto/shared/messages/view';
import { LogOut } from 'lucide-preact';
import type { JSX } from 'preact';
import { closeSheet, openConversation, useSession } from '../context.ts';
import { useAction } from '../kit/action.ts';
import { Button } from '../kit/controls.tsx';
import { ConfirmedButton, Dialog } from '../kit/dialog.tsx';
import { Form, TextField } from '../kit/fields.tsx';
import { Avatar } from '../kit/marks.tsx';
import { ErrorText } from '../kit/notice.tsx';
import { PeopleChoice } from '../kit/people.tsx';
import { ClearHistory } from './clear-history.tsx';
import { ROOM_STANDINGS } from './wording.ts';

const MOST_OTHERS = MESSAGE_LIMITS.members - 1;

interface RoomFormProps {
  readonly saved?: { readonly name: string; readonly room: RoomView };
  readonly hint: string;
  readonly onSave: (name: string, contactIds: readonly string[]) => Promise<void>;
}

function RoomForm({ saved, hint, onSave }: RoomFormProps): JSX.Element {
  const people = useSession().state.value.messaging?.conversations.filter(({ room }) => !room) ?? [];
  const name = useSignal(saved?.name ?? '');
  const chosen = useSignal<readonly string[]>(
    saved?.room.members.flatMap(({ id }) => (people.some((person) => person.id === id) ? [id] : [])) ?? [],
  );
  const action = useAction();
  const save = async (): Promise<void> => {
    if (chosen.value.length === 0) throw new Error('Choose at least one person.');
    await onSave(name.value, chosen.value);
  };
  return (
    <Form onSubmit={() => action.run(save)}>
      <PeopleChoice
        legend={`Members: you and up to ${MOST_OTHERS} others`}
        people={people}
        chosen={chosen}
        most={MOST_OTHERS}
      />
      <p class="hint">{hint}</p>
      <TextField label="Group name" text={name}>
        <Button look="primary">{saved ? 'Save changes' : 'Create'}</Button>
      </TextField>
      <ErrorText>{action.error}</ErrorText>
    </Form>
  );
}

export function NewRoomDialog(): JSX.Element {
  const { messages } = useSession();
  return (
    <Dialog title="New group chat" onClose={closeSheet}>
      <RoomForm
        hint="They needn’t know each other, and will see each other’s names. Only you can change who is in it."
        onSave={async (name, contactIds) => openConversation(await messages.createRoom(name, contactIds))}
      />
    </Dialog>
  );
}

function Members({ room }: { readonly room: RoomView }): JSX.Element {
  return (
    <>
      <ul class="rows" aria-label="Members">
        {room.members.map(({ id, name, contact }, at) => (
          <li key={id}>
            <Avatar name={name} />
            <span class="two-lines">
              <bdi>{name}</bdi>
              <span>
                {at === 0 && !room.own && 'Made the group · '}
                {contact ? 'Your contact' : 'Not your contact. The group’s maker gave this name'}
              </span>
            </span>
          </li>
        ))}
      </ul>
      <p class="hint">
        {ROOM_STANDINGS[room.status] ?? 'Only whoever made the group can change who is in it.'}
      </p>
    </>
  );
}

interface RoomDialogProps {
  readonly conversation: ConversationView;
  readonly room: RoomView;
}

export function RoomDialog({ conversation, room }: RoomDialogProps): JSX.Element {
  const { messages } = useSession();
  const { id, name } = conversation;
  const closed = room.status === 'removed' || room.status === 'ended';
  const verb = closed ? 'Delete' : room.own ? 'End' : 'Leave';
  return (
    <Dialog title={<bdi>{name}</bdi>} onClose={closeSheet}>
      {room.own && !closed ? (
        <RoomForm
          saved={{ name, room }}
          hint="Someone you add can’t read earlier messages, except undelivered ones that wait for the group’s new keys. Someone you remove can’t read what a member writes once that member has heard of it."
          onSave={(newName, contactIds) => messages.changeRoom(id, newName, contactIds).then(closeSheet)}
        />
      ) : (
        <Members room={room} />
      )}
      <hr />
      <div class="actions">
        <ClearHistory id={id} />
        <ConfirmedButton
          icon={LogOut}
          label={`${verb} group`}
          title={`${verb} this group?`}
          confirm={verb}
          onConfirm={() => messages.leaveRoom(id).then(closeSheet)}
        >
          {!closed && (room.own ? 'You made it, so it ends for everyone. ' : 'The others will be told. ')}
          Its history will be erased from this device.
        </ConfirmedButton>
      </div>
    </Dialog>
  );
}
