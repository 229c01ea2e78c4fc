/** The user's own name, handle, mode and sound, advice on staying online, and their data. */
import type { JSX } from 'preact';
import { useSession } from './context.ts';
import { DataCards } from './data/data-cards.tsx';
import { HelpCard } from './helpers/index.tsx';
import { NameForm } from './kit/controls.tsx';
import { Card, Page } from './kit/page.tsx';
import { toast } from './kit/toast.tsx';
import { HandleCard } from './messages/handle-card.tsx';
import { ModeCard } from './messages/mode-card.tsx';
import { SoundSettings } from './sound/sound-settings.tsx';

export function SettingsScreen(): JSX.Element {
  const session = useSession();
  const { messaging } = session.state.value;
  return (
    <Page title="Settings">
      <div class="card">
        <NameForm
          label="Your name"
          hint="It goes into new invites and replies. Contacts keep the name they already have for you."
          saved={session.state.value.name}
          submit="Save"
          onSave={(name) => session.setName(name).then(() => toast('Name saved.'))}
        />
      </div>
      {messaging && <HandleCard messaging={messaging} />}
      {messaging && <ModeCard messaging={messaging} />}
      <Card title="Sound">
        <SoundSettings />
      </Card>
      <HelpCard />
      <Card title="Stay online to stay private">
        <p>
          The server can see when you are online. If you come online only to call or write, it can work out
          over time who talks to whom. It can also cut someone off and watch who leaves next.
        </p>
        <p>So leave this tab open, and stay for a while after a call ends or drops.</p>
      </Card>
      <DataCards />
    </Page>
  );
}
