/** The two links that make a contact: an invite, and the reply to it. */
import type { InviteView } from '@sotto/shared/view';
import { Link2 } from 'lucide-preact';
import type { JSX } from 'preact';
import { closeSheet, sheet } from '../context.ts';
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
        intro="Send this link to one person, by a route you trust. They will send you a link in reply."
      >
        <p class="hint">It works once, until {formatMoment(invite.expiresAtMs)}.</p>
        <div class="actions">
          <Button icon={Link2} onClick={openReply}>
            Open their reply
          </Button>
        </div>
      </ShareLink>
    </Dialog>
  );
}

export function ReplyDialog({ name, code }: { readonly name: string; readonly code: string }): JSX.Element {
  return (
    <Dialog title="Now send your reply" look="wide" onClose={closeSheet}>
      <ShareLink
        label="Reply link"
        code={code}
        intro={
          <>
            Send this link back to <bdi class="strong">{name}</bdi>. Once they open it, you can call each
            other.
          </>
        }
      >
        <p class="hint">It stays in Contacts until your first call.</p>
        <div class="actions">
          <Button onClick={closeSheet}>Done</Button>
        </div>
      </ShareLink>
    </Dialog>
  );
}
