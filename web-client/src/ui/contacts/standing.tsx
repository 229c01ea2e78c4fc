/** The line under a contact's name. */
import type { ContactView } from '@sotto/shared/view';
import { BadgeCheck } from 'lucide-preact';
import type { JSX } from 'preact';
import { findConversation, useSession } from '../context.ts';

export function Standing({ contact }: { readonly contact: ContactView }): JSX.Element {
  const state = useSession().state.value;
  if (contact.echo) return <span>Repeats what you say or write. Run by the server</span>;
  if (state.messaging && !findConversation(state, contact.id))
    return <span class="pending">Calls only. For messages, send them a new invite</span>;
  if (contact.reply) return <span class="pending">Your reply is on its way</span>;
  if (!contact.verified) return <span>Not verified</span>;
  return (
    <span class="verified">
      <BadgeCheck size={15} aria-hidden="true" />
      Verified
    </span>
  );
}
