/** Saving everything to a file under a passphrase, as a backup or to move. */
import { useSignal } from '@preact/signals';
import { Download } from 'lucide-preact';
import type { JSX } from 'preact';
import { download } from '../../shell/download.ts';
import { useSession } from '../context.ts';
import { Button, SwitchRow } from '../kit/controls.tsx';
import { Dialog, FormDialog } from '../kit/dialog.tsx';
import { TextField } from '../kit/fields.tsx';

export function ExportDialog({ onClose }: { readonly onClose: () => void }): JSX.Element {
  const { data } = useSession();
  const [passphrase, again] = [useSignal(''), useSignal('')];
  const moving = useSignal(false);
  const made = useSignal<{ readonly file: Uint8Array; readonly moved: boolean } | undefined>(undefined);
  const name = `sotto-${new Date().toISOString().slice(0, 10)}.age`;
  const make = async (): Promise<void> => {
    if (passphrase.value !== again.value) throw new Error('The two passphrases differ. Type them again.');
    const moved = moving.value;
    made.value = { file: await data.exportAll(passphrase.value, moved), moved };
    download(name, made.value.file);
  };

  if (made.value) {
    const { file, moved } = made.value;
    return (
      <Dialog key="done" title="Your export is ready" onClose={onClose}>
        <p>
          Look for <span class="strong">{name}</span> in your downloads.{' '}
          {moved
            ? 'Open Sotto on the other device, and choose Import. Once that has worked, erase this identity here and delete the file.'
            : 'Keep it safe: with the passphrase, it gives your history and your identity to whoever has it.'}
        </p>
        <div class="actions end">
          <Button icon={Download} onClick={() => download(name, file)}>
            Save again
          </Button>
          <Button look="primary" onClick={onClose}>
            Done
          </Button>
        </div>
      </Dialog>
    );
  }
  return (
    <FormDialog title="Export" submit="Save file" busy="Encrypting…" onSubmit={make} onClose={onClose}>
      <p>
        One file holds your identity, contacts, history and mail. Nobody can recover its passphrase for you.
      </p>
      <TextField
        label="Passphrase"
        hint="Five unrelated words make a good one."
        secret="new-password"
        text={passphrase}
        firstFocus
      />
      <TextField label="Passphrase again" secret="new-password" text={again} />
      <SwitchRow
        label="I am moving to another device"
        on={moving.value}
        onChange={(on) => {
          moving.value = on;
        }}
      />
      <p class="hint">
        {moving.value
          ? 'This device goes offline for good, so that no message ends up here and not there. You can still read your history on it.'
          : 'This device carries on. The file is a backup, and won’t have the messages that come after it.'}
      </p>
    </FormDialog>
  );
}
