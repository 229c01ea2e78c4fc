/** The user's own data, in Settings: keeping it, taking it elsewhere, and destroying it. */
import { Download, HardDrive, Trash2, UserRoundX } from 'lucide-preact';
import type { JSX } from 'preact';
import { useEffect } from 'preact/hooks';
import { restart } from '../../shell/leaving.ts';
import { askForPersistence, checkPersistence, storageIsPersistent } from '../../shell/persistence.ts';
import { useSession } from '../context.ts';
import { useAction } from '../kit/action.ts';
import { Button } from '../kit/controls.tsx';
import { ConfirmedButton, useOpener } from '../kit/dialog.tsx';
import { ErrorText, Notice } from '../kit/notice.tsx';
import { Card } from '../kit/page.tsx';
import { ExportDialog } from './export-dialog.tsx';
import { ImportButton } from './import-button.tsx';

function Persistence(): JSX.Element {
  const action = useAction();
  useEffect(() => void checkPersistence(), []);
  const ask = async (): Promise<void> => {
    if (await askForPersistence()) return;
    throw new Error(
      'The browser said no. Bookmarking Sotto or allowing its notifications may change its mind.',
    );
  };
  if (storageIsPersistent.value)
    return <p class="hint">The browser has agreed not to clear them to make room.</p>;
  return (
    <>
      <Notice
        tone="calm"
        icon={HardDrive}
        title="The browser may clear them to make room"
        action={<Button onClick={() => action.run(ask)}>Ask it not to</Button>}
      />
      <ErrorText>{action.error}</ErrorText>
    </>
  );
}

export function DataCards(): JSX.Element {
  const session = useSession();
  const exporting = useOpener();
  return (
    <>
      <Card title="Your data">
        <p>
          Your identity, contacts, history and mail keys exist only in this browser. Export them as a backup,
          or to move.
        </p>
        <Persistence />
        <div class="actions">
          <Button icon={Download} onClick={exporting.open}>
            Export
          </Button>
          <ImportButton>Import</ImportButton>
        </div>
        {exporting.isOpen && <ExportDialog onClose={exporting.close} />}
      </Card>
      <Card title="Erase or delete">
        <p>
          Erasing clears this browser, and an export still works elsewhere. Deleting the account also removes
          your handle and your undelivered messages from the server.
        </p>
        <div class="actions">
          <ConfirmedButton
            icon={Trash2}
            label="Erase identity"
            title="Erase this identity?"
            confirm="Erase everything"
            onConfirm={() => session.erase().then(restart)}
          >
            Your contacts, messages, recent calls and mail keys will be gone from this browser for good.
            Without an export, you will need new invites to talk to anyone again.
          </ConfirmedButton>
          <ConfirmedButton
            icon={UserRoundX}
            label="Delete account"
            title="Delete your account?"
            confirm="Delete everything"
            onConfirm={() => session.data.deleteAccount().then(restart)}
          >
            The server erases your account, and this browser your contacts and history. Messages that haven’t
            been delivered never will be. Your contacts aren’t told, and keep what you sent them. You must be
            online.
          </ConfirmedButton>
        </div>
      </Card>
    </>
  );
}
