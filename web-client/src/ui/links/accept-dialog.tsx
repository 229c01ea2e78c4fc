/** Shows who a link claims to be from, and adds them only when the user agrees. */
import { useSignal } from '@preact/signals';
import type { LinkView } from '@sotto/shared/view';
import type { JSX } from 'preact';
import { useEffect } from 'preact/hooks';
import type { Link } from '../../shell/address-bar.ts';
import { screen, sheet, useSession } from '../context.ts';
import { isolate } from '../format.ts';
import { messageOf, useAction } from '../kit/action.ts';
import { Button } from '../kit/controls.tsx';
import { Dialog } from '../kit/dialog.tsx';
import { Avatar } from '../kit/marks.tsx';
import { ErrorText } from '../kit/notice.tsx';
import { toast } from '../kit/toast.tsx';
import { CodeIfNeeded } from '../status/code-form.tsx';

const RENEWAL = {
  invite:
    'Accepting gives the two of you new keys, and calls and messages may pause until they have your reply.',
  reply:
    'If it has already come by itself, accepting changes nothing. Otherwise it gives the two of you new keys.',
} as const;

interface AcceptDialogProps {
  readonly link: Link;
  readonly onClose: () => void;
}

export function AcceptDialog({ link, onClose }: AcceptDialogProps): JSX.Element {
  const session = useSession();
  const { bound } = session.state.value;
  const sender = useSignal<LinkView | undefined>(undefined);
  const refusal = useSignal<string | undefined>(undefined);
  const action = useAction();

  // A link names its server, so it can't be checked before this identity has one.
  useEffect(() => {
    if (!bound) return;
    session.inspectLink(link.code).then(
      (view) => {
        sender.value = view;
      },
      (error: unknown) => {
        refusal.value = messageOf(error);
      },
    );
  }, [session, link, bound, sender, refusal]);

  const accept = async (): Promise<void> => {
    const contact = await session.acceptLink(link.code);
    screen.value = 'contacts';
    sheet.value = contact.reply ? { name: 'reply', id: contact.id } : undefined;
    if (!contact.reply) toast(`You and ${isolate(contact.name)} are now contacts.`);
    onClose();
  };

  const invite = link.kind === 'invite';
  const title = invite ? 'Accept this invite?' : 'Accept this reply?';
  return (
    <Dialog title={refusal.value ? `This ${link.kind} can’t be used` : title} onClose={onClose}>
      <div class="stack" aria-live="polite">
        {sender.value && (
          <>
            <div class="sender">
              <Avatar name={sender.value.name} large />
              <bdi>{sender.value.name}</bdi>
            </div>
            <p>
              {sender.value.knownAs === undefined
                ? 'Anyone can put any name on a link. Accept it only if you know who sent it.'
                : `This is from your contact ${isolate(sender.value.knownAs)}. ${RENEWAL[link.kind]}`}
            </p>
          </>
        )}
        {!sender.value && !refusal.value && <p>{bound ? 'Checking the link…' : 'Waiting for the server…'}</p>}
      </div>
      <CodeIfNeeded />
      <ErrorText>{refusal.value ?? action.error}</ErrorText>
      <div class="actions end">
        <Button onClick={onClose}>{refusal.value ? 'OK' : 'Not now'}</Button>
        {sender.value && (
          <Button look="primary" onClick={() => action.run(accept)}>
            Add contact
          </Button>
        )}
      </div>
    </Dialog>
  );
}
