/** One contact: their safety number, their name, and removing them. */
import type { ContactView } from '@sotto/shared/view';
import { Trash2 } from 'lucide-preact';
import type { JSX } from 'preact';
import { closeSheet, findConversation, useSession } from '../context.ts';
import { useAction } from '../kit/action.ts';
import { NameForm, SwitchRow } from '../kit/controls.tsx';
import { ConfirmedButton, Dialog } from '../kit/dialog.tsx';
import { ErrorText } from '../kit/notice.tsx';
import { ClearHistory } from '../messages/clear-history.tsx';

function SafetyNumber({ contact }: { readonly contact: ContactView }): JSX.Element {
  const session = useSession();
  const action = useAction();
  return (
    <>
      <div class="field">
        <h3>Safety number</h3>
        <p class="hint">
          Compare it in person, or in a call where you know their voice. If you both see the same, nobody has
          come between you. If not, remove the contact and send a new invite.
        </p>
      </div>
      <figure class="safety-number" aria-label="Safety number">
        {contact.safetyNumber}
      </figure>
      <SwitchRow
        label="Mark as verified"
        on={contact.verified}
        onChange={(verified) => action.run(() => session.setVerified(contact.id, verified))}
      />
      <ErrorText>{action.error}</ErrorText>
    </>
  );
}

export function ContactDialog({ contact }: { readonly contact: ContactView }): JSX.Element {
  const session = useSession();
  return (
    <Dialog title={<bdi>{contact.name}</bdi>} onClose={closeSheet}>
      {contact.echo ? (
        <p>
          Echo repeats what you say or write. The server runs it, and so hears and reads all of that. For an
          hour after you write to Echo, the server can also sense your other conversations, unless you turn on
          strict scheduling.
        </p>
      ) : (
        <SafetyNumber contact={contact} />
      )}
      <hr />
      <NameForm
        label="Name"
        hint="Only you see this name."
        saved={contact.name}
        submit="Rename"
        onSave={(name) => session.renameContact(contact.id, name)}
      />
      <div class="actions">
        {findConversation(session.state.value, contact.id) && <ClearHistory id={contact.id} />}
        <ConfirmedButton
          icon={Trash2}
          label="Remove contact"
          title={
            <>
              Remove <bdi>{contact.name}</bdi>?
            </>
          }
          confirm="Remove"
          onConfirm={() => session.removeContact(contact.id).then(closeSheet)}
        >
          They won’t be told. Their calls and messages will go unanswered, and your conversation with them is
          erased from this device. To talk again, you will need a new invite.
        </ConfirmedButton>
      </div>
    </Dialog>
  );
}
