/** The conversations beside the open one, or on a narrow screen one or the other. */
import { CloudOff, Hourglass, Plus } from 'lucide-preact';
import type { JSX } from 'preact';
import { findConversation, reading, screen, sheet, useSession } from '../context.ts';
import { Button } from '../kit/controls.tsx';
import { LevelledVoice } from '../kit/marks.tsx';
import { Notice } from '../kit/notice.tsx';
import { EmptyState, Page } from '../kit/page.tsx';
import { haltAdvice } from '../status/wording.ts';
import { ConversationList } from './conversation-list.tsx';
import { Thread } from './thread.tsx';

/** What the notices above every screen don't cover, since they follow the connection for calls. */
function MessageProblems(): JSX.Element {
  const { connection, messaging } = useSession().state.value;
  const own = connection.status === 'online' ? messaging?.connection : undefined;
  return (
    <div class="live stack">
      {(own?.status === 'retrying' || own?.status === 'waiting') && (
        <Notice tone="warning" icon={Hourglass} title="Messages aren’t getting through">
          Sotto keeps trying. What you write waits on this device.
        </Notice>
      )}
      {own?.status === 'halted' && (
        <Notice tone="problem" icon={CloudOff} title={`Messages have stopped. ${haltAdvice(own.halt).title}`}>
          {haltAdvice(own.halt).text}
        </Notice>
      )}
      {messaging?.serverFailing && (
        <Notice tone="warning" icon={CloudOff} title="The server can’t store messages just now">
          They reach only people who are online while you are. Tell whoever runs the server.
        </Notice>
      )}
    </div>
  );
}

function NobodyYet(): JSX.Element {
  const addSomeone = (): void => {
    screen.value = 'contacts';
  };
  return (
    <Page title="Messages">
      <EmptyState title="Nobody to write to yet">
        <p>
          Each contact has a conversation here. Messages reach them even if they are offline when you write.
        </p>
        <Button look="primary" icon={Plus} onClick={addSomeone}>
          Add a contact
        </Button>
      </EmptyState>
    </Page>
  );
}

export function MessagesScreen(): JSX.Element {
  const state = useSession().state.value;
  const conversations = state.messaging?.conversations ?? [];
  const open = reading.value && findConversation(state, reading.value.id);
  const newRoom = (): void => {
    sheet.value = { name: 'new-room' };
  };
  return (
    <>
      <MessageProblems />
      {conversations.length === 0 ? (
        <NobodyYet />
      ) : (
        <div class={open ? 'messenger reading' : 'messenger'}>
          <Page
            title="Messages"
            actions={
              <Button icon={Plus} label="New group chat" onClick={newRoom}>
                Group
              </Button>
            }
          >
            <ConversationList all={conversations} />
          </Page>
          {open ? (
            <Thread key={open.id} conversation={open} soughtId={reading.value?.messageId} />
          ) : (
            <div class="thread vacant">
              <LevelledVoice />
              <p class="hint">Choose a conversation.</p>
            </div>
          )}
        </div>
      )}
    </>
  );
}
