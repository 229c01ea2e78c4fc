/** The running app: navigation, the call and any problems above the current screen, and dialogs over it. */
import { useSignalEffect } from '@preact/signals';
import { Clock, Eye, Film, type LucideIcon, Mail, MessageCircle, Settings2, UsersRound } from 'lucide-preact';
import type { JSX } from 'preact';
import { useEffect, useLayoutEffect } from 'preact/hooks';
import type { SessionState } from '../session/types.ts';
import type { Shell } from '../shell/shell.ts';
import { CallArea } from './calls/call-area.tsx';
import { RecentScreen } from './calls/recent-screen.tsx';
import { tabTitle } from './calls/wording.ts';
import { ContactDialog } from './contacts/contact-dialog.tsx';
import { ContactsScreen } from './contacts/contacts-screen.tsx';
import {
  closeSheet,
  findContact,
  findConversation,
  findGroup,
  type ScreenName,
  screen,
  sheet,
  unreadCount,
  useSession,
} from './context.ts';
import { DiscoveryScreen } from './discovery/index.tsx';
import { GroupDialog, NewGroupDialog } from './groups/group-dialogs.tsx';
import { useHelping } from './helpers/index.tsx';
import { Dialog } from './kit/dialog.tsx';
import { rescueFocus } from './kit/focus.ts';
import { Logo } from './kit/marks.tsx';
import { Toast, toast } from './kit/toast.tsx';
import { AcceptDialog } from './links/accept-dialog.tsx';
import { OpenLinkDialog } from './links/open-link-dialog.tsx';
import { InviteDialog, ReplyDialog } from './links/share-dialogs.tsx';
import { MailScreen, unreadMail, useMail } from './mail/index.ts';
import { MessageAlerts } from './messages/alerts.tsx';
import { FindDialog } from './messages/find-dialog.tsx';
import { MessagesScreen } from './messages/messages-screen.tsx';
import { NewRoomDialog, RoomDialog } from './messages/room-dialogs.tsx';
import { ServerScreen } from './server/server-screen.tsx';
import { SettingsScreen } from './settings-screen.tsx';
import { SoundSettings } from './sound/sound-settings.tsx';
import { Presence } from './status/presence.tsx';
import { Problems } from './status/problems.tsx';
import { FilmsScreen } from './video/index.tsx';

interface Destination {
  readonly label: string;
  /** The part of the label for which a phone has room. */
  readonly short?: string;
  readonly icon: LucideIcon;
  readonly Screen: () => JSX.Element;
  /** It has no place in the navigation, and is reached from this one. */
  readonly within?: ScreenName;
  /** How many things there wait for the user, and what a screen reader calls them. */
  readonly news?: (state: SessionState) => readonly [number, string];
}

/** A new feature joins the app by adding its screen here. */
const DESTINATIONS: Record<ScreenName, Destination> = {
  messages: {
    label: 'Messages',
    icon: MessageCircle,
    Screen: MessagesScreen,
    news: (state) => [unreadCount(state), 'unread'],
  },
  mail: { label: 'Mail', icon: Mail, Screen: MailScreen, news: () => [unreadMail(), 'unread'] },
  contacts: {
    label: 'Contacts',
    icon: UsersRound,
    Screen: ContactsScreen,
    news: ({ messaging }) => [messaging?.knocks.length ?? 0, 'knocking'],
  },
  discovery: { label: 'People you know', icon: UsersRound, Screen: DiscoveryScreen, within: 'contacts' },
  recent: {
    label: 'Recent',
    icon: Clock,
    Screen: RecentScreen,
    news: (state) => [state.unseenMissed, 'missed'],
  },
  films: { label: 'Films', icon: Film, Screen: FilmsScreen },
  server: { label: 'What the server sees', short: 'Server', icon: Eye, Screen: ServerScreen },
  settings: { label: 'Settings', icon: Settings2, Screen: SettingsScreen },
};

function Badge({ news }: { readonly news: readonly [number, string] | undefined }): JSX.Element | null {
  if (!news?.[0]) return null;
  return (
    <span class="badge">
      {news[0]}
      <span class="visually-hidden"> {news[1]}</span>
    </span>
  );
}

function Navigation(): JSX.Element {
  const state = useSession().state.value;
  return (
    <nav aria-label="Main">
      {Object.entries(DESTINATIONS).map(
        ([name, { label, short, icon: Icon, news, within }]) =>
          !within && (
            <button
              key={name}
              type="button"
              aria-label={short && label}
              aria-current={(DESTINATIONS[screen.value].within ?? screen.value) === name ? 'page' : undefined}
              onClick={() => {
                screen.value = name as ScreenName;
                scrollTo(0, 0);
              }}
            >
              <Icon size={20} aria-hidden="true" />
              <span class={short && 'full-label'}>{label}</span>
              {short && <span class="short-label">{short}</span>}
              <Badge news={news?.(state)} />
            </button>
          ),
      )}
    </nav>
  );
}

/** The open dialog. It goes when its subject does, as an invite does once it has been answered. */
function Sheets({ shell }: { readonly shell: Shell }): JSX.Element | undefined {
  const state = useSession().state.value;
  const link = shell.link.value;
  const open = sheet.value;
  if (link) {
    const close = (): void => {
      if (shell.link.value === link) shell.link.value = undefined;
    };
    return <AcceptDialog key={link.code} link={link} onClose={close} />;
  }
  if (!open) return undefined;
  if (open.name === 'open-link') return <OpenLinkDialog onLink={(found) => shell.openLink(found)} />;
  if (open.name === 'new-group') return <NewGroupDialog />;
  if (open.name === 'new-room') return <NewRoomDialog />;
  if (open.name === 'find') return <FindDialog />;
  if (!('id' in open)) {
    return (
      <Dialog title="Microphone and speaker" onClose={closeSheet}>
        <SoundSettings />
      </Dialog>
    );
  }
  if (open.name === 'group') {
    const group = findGroup(state, open.id);
    return group && <GroupDialog group={group} />;
  }
  if (open.name === 'room') {
    const conversation = findConversation(state, open.id);
    return conversation?.room && <RoomDialog conversation={conversation} room={conversation.room} />;
  }
  if (open.name === 'invite') {
    const invite = state.invites.find(({ id }) => id === open.id);
    return invite && <InviteDialog invite={invite} />;
  }
  const contact = findContact(state, open.id);
  if (open.name === 'contact') return contact && <ContactDialog contact={contact} />;
  return contact && <ReplyDialog contact={contact} />;
}

export function App({ shell, slot }: { readonly shell: Shell; readonly slot: number }): JSX.Element {
  const session = useSession();
  useEffect(rescueFocus, []);
  useLayoutEffect(() => {
    // Someone who writes starts at their conversations.
    if (session.state.peek().messaging?.conversations.some(({ last }) => last && last.kind !== 'notice'))
      screen.value = 'messages';
  }, [session]);
  useHelping(slot);
  useMail();
  useSignalEffect(() => {
    const title = tabTitle(session.state.value, shell.link.value?.kind, slot > 0);
    if (document.title !== title) document.title = title;
  });
  useSignalEffect(() => {
    const verdict = shell.delivery.value?.verdict;
    if (verdict !== 'pending' && verdict?.taken)
      toast('That reply is for another tab, and is waiting there.');
  });
  const { Screen } = DESTINATIONS[screen.value];
  return (
    <div class="app">
      <header class="rail">
        <Logo />
        <Navigation />
        <Presence />
      </header>
      <main>
        <CallArea />
        <Problems />
        <Screen />
      </main>
      <Sheets shell={shell} />
      <MessageAlerts />
      <Toast />
    </div>
  );
}
