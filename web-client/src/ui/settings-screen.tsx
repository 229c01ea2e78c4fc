/** The user's own name, sound, advice on staying online, and erasing the identity. */
import { useSignal } from '@preact/signals';
import { Trash2 } from 'lucide-preact';
import type { JSX } from 'preact';
import { useSession } from './context.ts';
import { HelpCard } from './helpers/index.tsx';
import { Button, NameForm } from './kit/controls.tsx';
import { Confirm } from './kit/dialog.tsx';
import { Card, Page } from './kit/page.tsx';
import { toast } from './kit/toast.tsx';
import { SoundSettings } from './sound/sound-settings.tsx';

export function SettingsScreen(): JSX.Element {
  const session = useSession();
  const erasing = useSignal(false);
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
      <Card title="Sound">
        <SoundSettings />
      </Card>
      <HelpCard />
      <Card title="Stay online to stay private">
        <p>
          The server can see when you are online. If you come online only to call, it can work out over time
          who calls whom. It can also cut someone off and watch who leaves next.
        </p>
        <p>So leave this tab open, and stay for a while after a call ends or drops.</p>
      </Card>
      <Card title="Erase this identity">
        <p>Your identity, contacts and recent calls exist only in this browser. There is no backup.</p>
        <div class="actions">
          <Button
            icon={Trash2}
            onClick={() => {
              erasing.value = true;
            }}
          >
            Erase identity
          </Button>
        </div>
      </Card>
      {erasing.value && (
        <Confirm
          title="Erase this identity?"
          confirm="Erase everything"
          onConfirm={() => session.erase().then(() => location.reload())}
          onClose={() => {
            erasing.value = false;
          }}
        >
          Your contacts, invites and recent calls will be gone for good. To talk to anyone again, you will
          need to swap new links.
        </Confirm>
      )}
    </Page>
  );
}
