/** The user's own key: showing it, saving it, and putting another in its place. */
import { useSignal } from '@preact/signals';
import { Download, KeyRound, Upload } from 'lucide-preact';
import type { JSX } from 'preact';
import { mailActions } from '../../mail/index.ts';
import type { MailView } from '../../mail/types.ts';
import { download } from '../../shell/download.ts';

import { Button } from '../kit/controls.tsx';
import { ConfirmedButton, FormDialog, useOpener } from '../kit/dialog.tsx';
import { FileButton, TextField } from '../kit/fields.tsx';
import { Card } from '../kit/page.tsx';
import { toast, toastFailure } from '../kit/toast.tsx';
import { formatFingerprint } from './wording.ts';

const REPLACING =
  'People who have your present key will be warned of the change. Mail that you can read now stays readable.';

async function save(name: string, armored: Promise<string>): Promise<void> {
  download(name, new TextEncoder().encode(await armored));
}

function UnlockDialog({ file, onClose }: { file: File; onClose: () => void }): JSX.Element {
  const passphrase = useSignal('');
  const use = async (): Promise<void> => {
    await mailActions().importOwnKey(file, passphrase.value);
    onClose();
    toast('That key is now yours.');
  };
  return (
    <FormDialog
      title="Use this key as yours?"
      submit="Use this key"
      busy="Opening…"
      onSubmit={use}
      onClose={onClose}
    >
      <p>
        The key in <bdi class="strong">{file.name}</bdi> must name your address. {REPLACING}
      </p>
      <TextField
        label="The key’s passphrase"
        hint="Leave it empty if there is none."
        secret="current-password"
        text={passphrase}
        firstFocus
      />
    </FormDialog>
  );
}

export function ImportOwnKey(): JSX.Element {
  const file = useSignal<File | undefined>(undefined);
  const choose = (chosen?: File): void => {
    file.value = chosen;
  };
  return (
    <>
      <FileButton icon={Upload} onFile={choose}>
        Import your key
      </FileButton>
      {file.value && <UnlockDialog file={file.value} onClose={() => choose()} />}
    </>
  );
}

export function NewOwnKey(): JSX.Element {
  return (
    <ConfirmedButton
      icon={KeyRound}
      label="Make a new key"
      title="Make a new key?"
      confirm="Replace my key"
      onConfirm={() => mailActions().newOwnKey()}
    >
      {REPLACING}
    </ConfirmedButton>
  );
}

function LockDialog({ onClose }: { readonly onClose: () => void }): JSX.Element {
  const [passphrase, again] = [useSignal(''), useSignal('')];
  const lock = async (): Promise<void> => {
    if (passphrase.value !== again.value) throw new Error('The two passphrases differ. Type them again.');
    await save('secret-key.asc', mailActions().exportOwnKeys(passphrase.value));
    onClose();
  };
  return (
    <FormDialog
      title="Save your secret key"
      submit="Save file"
      busy="Encrypting…"
      onSubmit={lock}
      onClose={onClose}
    >
      <p>
        With this file and its passphrase, any OpenPGP program can read your mail and sign as you. Your
        earlier keys are in it too.
      </p>
      <TextField label="Passphrase" secret="new-password" text={passphrase} firstFocus />
      <TextField label="Passphrase again" secret="new-password" text={again} />
    </FormDialog>
  );
}

export function OwnKeyCard({ view }: { readonly view: MailView }): JSX.Element {
  const saving = useOpener();
  return (
    <Card title="Your key">
      <p>
        Its secret half is only in this browser, and in exports of your data. Without it your mail can’t be
        read. Others can check that they have the right key by its fingerprint:
      </p>
      <code>{formatFingerprint(view.fingerprint ?? '')}</code>
      <div class="actions">
        <Button
          icon={Download}
          onClick={() => toastFailure(save('public-key.asc', mailActions().exportPublicKey()))}
        >
          Save public key
        </Button>
        <Button icon={Download} onClick={saving.open}>
          Save secret key
        </Button>
        <ImportOwnKey />
        <NewOwnKey />
      </div>
      {saving.isOpen && <LockDialog onClose={saving.close} />}
    </Card>
  );
}
