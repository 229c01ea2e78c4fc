/** Finding someone by their handle, and knocking. */
import { useSignal } from '@preact/signals';
import { MESSAGE_LIMITS } from '@sotto/shared/messages/view';
import type { JSX } from 'preact';
import { closeSheet, useSession } from '../context.ts';
import { isolate } from '../format.ts';
import { useAction } from '../kit/action.ts';
import { Button } from '../kit/controls.tsx';
import { Dialog } from '../kit/dialog.tsx';
import { Form, TextField } from '../kit/fields.tsx';
import { Avatar } from '../kit/marks.tsx';
import { ErrorText } from '../kit/notice.tsx';

interface Found {
  readonly handle: string;
  readonly name: string;
  readonly knownAs?: string;
}

function Knock({ found }: { readonly found: Found }): JSX.Element {
  const { messages } = useSession();
  const note = useSignal('');
  const action = useAction();
  return (
    <Form onSubmit={() => action.run(() => messages.knock(found.handle, note.value).then(closeSheet))}>
      <TextField
        label="Note"
        hint="Say who you are. They see it with your name, and decide whether to add you."
        text={note}
        maxLength={MESSAGE_LIMITS.noteLength}
      >
        <Button look="primary">Knock</Button>
      </TextField>
      <ErrorText>{action.error}</ErrorText>
    </Form>
  );
}

export function FindDialog(): JSX.Element {
  const session = useSession();
  const typed = useSignal('');
  const found = useSignal<Found | undefined>(undefined);
  const action = useAction();
  const find = async (): Promise<void> => {
    const handle = typed.value.trim();
    found.value = undefined;
    if (!handle) throw new Error('Type their handle first.');
    const person = await session.messages.findHandle(handle);
    if (!person)
      throw new Error(`Nobody here has the handle ${isolate(handle)}. Check it, or send an invite.`);
    found.value = { ...person, handle };
  };
  const wait = session.state.value.messaging?.mode === 'saver' ? 'a few minutes in Saver' : 'half a minute';
  const person = found.value;
  return (
    <Dialog title="Find someone" onClose={closeSheet}>
      <Form onSubmit={() => action.run(find)}>
        <TextField
          label="Their handle"
          hint="The server can’t tell who you look for."
          text={typed}
          firstFocus
        >
          <Button look={person ? 'plain' : 'primary'}>Find</Button>
        </TextField>
      </Form>
      <div class="live stack" role="status">
        {action.busy && <p>Looking… This can take {wait}.</p>}
        {person && (
          <>
            <div class="sender">
              <Avatar name={person.name} large />
              <bdi>{person.name}</bdi>
            </div>
            <p>
              {person.knownAs === undefined
                ? 'The server could list an impostor, so compare safety numbers once they accept.'
                : `This is your contact ${isolate(person.knownAs)}.`}
            </p>
          </>
        )}
      </div>
      <ErrorText>{action.error}</ErrorText>
      {person && person.knownAs === undefined && <Knock found={person} />}
    </Dialog>
  );
}
