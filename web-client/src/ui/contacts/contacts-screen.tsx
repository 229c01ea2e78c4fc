/** The home screen: contacts, invites that wait for a reply, and the ways to add someone. */
import type { ContactView, InviteView } from '@sotto/shared/view';
import { AtSign, AudioLines, BookUser, Hourglass, Link2, MessageCircle, Plus, Send, X } from 'lucide-preact';
import type { JSX } from 'preact';
import { protectStorage } from '../../shell/persistence.ts';
import { CallButton } from '../calls/call-button.tsx';
import { NotificationOffer } from '../calls/notification-offer.tsx';
import { callsAreOn, findConversation, openConversation, screen, sheet, useSession } from '../context.ts';
import { formatMoment } from '../format.ts';
import { GroupsList } from '../groups/groups-list.tsx';
import { useAction } from '../kit/action.ts';
import { Button } from '../kit/controls.tsx';
import { Avatar } from '../kit/marks.tsx';
import { ErrorText, Notice } from '../kit/notice.tsx';
import { EmptyState, Page } from '../kit/page.tsx';
import { toastFailure } from '../kit/toast.tsx';
import { Knocks, OwnKnocks } from '../messages/knocks.tsx';
import { Standing } from './standing.tsx';

function ContactRow({ contact }: { readonly contact: ContactView }): JSX.Element {
  const writable = findConversation(useSession().state.value, contact.id) !== undefined;
  const open = (name: 'contact' | 'reply') => (): void => {
    sheet.value = { name, id: contact.id };
  };
  return (
    <li>
      <button type="button" class="row-main" aria-haspopup="dialog" onClick={open('contact')}>
        <Avatar name={contact.name} echo={contact.echo} />
        <span class="two-lines">
          <bdi>{contact.name}</bdi>
          <Standing contact={contact} />
        </span>
      </button>
      {contact.reply && !contact.echo && (
        <Button look="quiet" icon={Send} label={`Send reply to ${contact.name}`} onClick={open('reply')} />
      )}
      {writable && (
        <Button
          icon={MessageCircle}
          label={`Write to ${contact.name}`}
          onClick={() => openConversation(contact.id)}
        >
          <span class="wide-only">Write</span>
        </Button>
      )}
      <CallButton party={contact} />
    </li>
  );
}

function InviteRow({ invite }: { readonly invite: InviteView }): JSX.Element {
  const session = useSession();
  const show = (): void => {
    sheet.value = { name: 'invite', id: invite.id };
  };
  return (
    <li>
      <span class="avatar vacant" aria-hidden="true">
        <Hourglass size={18} />
      </span>
      <div class="two-lines">
        <span>Made {formatMoment(invite.createdAtMs)}</span>
        <span>Expires {formatMoment(invite.expiresAtMs)}</span>
      </div>
      <Button look="quiet" onClick={show}>
        Show
      </Button>
      <Button
        look="quiet"
        icon={X}
        label="Cancel invite"
        onClick={() => toastFailure(session.cancelInvite(invite.id))}
      />
    </li>
  );
}

function EchoOffer(): JSX.Element {
  const session = useSession();
  const { connection, call } = session.state.value;
  const action = useAction();
  const start = async (): Promise<void> => session.call((await session.addEcho()).id);
  return (
    <>
      <Notice
        tone="calm"
        icon={AudioLines}
        title="Hear how you sound"
        action={
          <Button
            disabled={connection.status !== 'online' || call.phase !== 'idle'}
            onClick={() => action.run(start)}
          >
            Try a call with Echo
          </Button>
        }
      >
        Echo repeats what you say or write. The server runs it, and so hears and reads all of that.
      </Notice>
      <ErrorText>{action.error}</ErrorText>
    </>
  );
}

export function ContactsScreen(): JSX.Element {
  const session = useSession();
  const { contacts, invites, echoOffered, bound } = session.state.value;
  const action = useAction();
  const invite = async (): Promise<void> => {
    protectStorage();
    sheet.value = { name: 'invite', id: (await session.createInvite()).id };
  };
  const openLink = (): void => {
    sheet.value = { name: 'open-link' };
  };
  const find = (): void => {
    sheet.value = { name: 'find' };
  };
  const discover = (): void => {
    screen.value = 'discovery';
  };
  const sorted = [...contacts].sort(
    (a, b) => Number(a.echo) - Number(b.echo) || a.name.localeCompare(b.name),
  );
  return (
    <Page
      title="Contacts"
      actions={
        <>
          <Button icon={BookUser} onClick={discover}>
            People you know
          </Button>
          <Button icon={AtSign} onClick={find}>
            Find someone
          </Button>
          <Button icon={Link2} onClick={openLink}>
            Open a link
          </Button>
          <Button look="primary" icon={Plus} disabled={!bound} onClick={() => action.run(invite)}>
            Invite someone
          </Button>
        </>
      }
    >
      <ErrorText>{action.error}</ErrorText>
      <Knocks />
      {sorted.length > 0 ? (
        <ul class="rows" aria-label="Contacts">
          {sorted.map((contact) => (
            <ContactRow key={contact.id} contact={contact} />
          ))}
        </ul>
      ) : (
        <EmptyState title="It takes one link to meet">
          <ol class="steps">
            <li>
              <strong>Invite someone</strong> and send them the link.
            </li>
            <li>
              <strong>They open it</strong> and add you.
            </li>
            <li>
              <strong>They appear here,</strong> ready to write to or call.
            </li>
          </ol>
        </EmptyState>
      )}
      <GroupsList />
      {invites.length > 0 && (
        <section class="stack">
          <h2 class="caption">Open invites</h2>
          <ul class="rows" aria-label="Pending invites">
            {invites.map((each) => (
              <InviteRow key={each.id} invite={each} />
            ))}
          </ul>
        </section>
      )}
      <OwnKnocks />
      {contacts.some(({ echo }) => !echo) && <NotificationOffer />}
      {echoOffered && callsAreOn(session.state.value) && !contacts.some(({ echo }) => echo) && <EchoOffer />}
    </Page>
  );
}
