/** The invite that makes a contact, and the reply to it, which needs sending by hand only if it can't travel by itself. */
import { useSignal } from '@preact/signals';
import type { ContactView, InviteView } from '@sotto/shared/view';
import { Link2, MessageCircle } from 'lucide-preact';
import type { JSX } from 'preact';
import { closeSheet, findConversation, openConversation, sheet, useSession } from '../context.ts';
import { formatMoment } from '../format.ts';
import { Button } from '../kit/controls.tsx';
import { Dialog } from '../kit/dialog.tsx';
import { ShareLink } from './share-link.tsx';

export function InviteDialog({ invite }: { readonly invite: InviteView }): JSX.Element {
  const openReply = (): void => {
    sheet.value = { name: 'open-link' };
  };
  return (
    <Dialog title="Invite someone" look="wide" onClose={closeSheet}>
      <ShareLink
        label="Invite link"
        code={invite.code}
        intro="Send this link to one person, by a route you trust. Whoever opens it first becomes your contact."
      >
        <p class="hint">
          It works once, until {formatMoment(invite.expiresAtMs)}. They appear in Contacts by themselves, soon
          after they accept or when you are next online. If they send you a reply link instead, open it here.
        </p>
        <div class="actions">
          <Button icon={Link2} onClick={openReply}>
            Open their reply
          </Button>
        </div>
      </ShareLink>
    </Dialog>
  );
}

/** It follows the reply from when it sets out until the contact has been heard from. */
export function ReplyDialog({ contact }: { readonly contact: ContactView }): JSX.Element {
  const conversation = findConversation(useSession().state.value, contact.id);
  const writable = conversation !== undefined;
  const byHand = useSignal(false);
  const name = <bdi class="strong">{contact.name}</bdi>;
  // An invite from before there were messages has no way back but by hand.
  if (contact.reply && (byHand.value || !writable)) {
    return (
      <Dialog key="link" title="Send your reply yourself" look="wide" onClose={closeSheet}>
        <ShareLink
          label="Reply link"
          code={contact.reply}
          intro={<>Send this link back to {name}. Once they open it, you are in their contacts.</>}
        >
          <div class="actions">
            <Button onClick={closeSheet}>Done</Button>
          </div>
        </ShareLink>
      </Dialog>
    );
  }
  const showLink = (): void => {
    byHand.value = true;
  };
  return (
    <Dialog title={contact.reply ? 'Your reply is on its way' : 'You are now contacts'} onClose={closeSheet}>
      <p role="status">
        {contact.reply ? (
          <>
            It reaches {name} by itself, in under a minute if they are online and otherwise when they next
            are. You can write already.{' '}
            <span class="strong">
              {conversation?.replyWaiting
                ? 'Stay online until it has left this device.'
                : 'It has left this device, so you may close Sotto.'}
            </span>
          </>
        ) : (
          <>You and {name} can write to and call each other.</>
        )}
      </p>
      <div class="actions end">
        {contact.reply && (
          <Button look="quiet" onClick={showLink}>
            Send it yourself
          </Button>
        )}
        {writable && (
          <Button look="primary" icon={MessageCircle} onClick={() => openConversation(contact.id)}>
            Write a message
          </Button>
        )}
      </div>
    </Dialog>
  );
}
