/** Bringing in an export: choosing it, opening it, and agreeing to what it replaces. */
import { useSignal } from '@preact/signals';
import { TriangleAlert, Upload } from 'lucide-preact';
import type { JSX } from 'preact';
import type { ImportView } from '../../engine/data-actions.ts';
import { restart } from '../../shell/leaving.ts';
import { protectStorage } from '../../shell/persistence.ts';
import { useSession } from '../context.ts';
import { counted, formatMoment, isolate } from '../format.ts';
import { Decision, Dialog, FormDialog } from '../kit/dialog.tsx';
import { FileButton, TextField } from '../kit/fields.tsx';
import { Avatar } from '../kit/marks.tsx';
import { Notice } from '../kit/notice.tsx';

function Agreement({ found, onClose }: { found: ImportView; onClose: () => void }): JSX.Element {
  const session = useSession();
  const { name, contacts } = session.state.value;
  const confirm = (): Promise<void> => {
    protectStorage();
    return session.data.confirmImport().then(restart);
  };
  return (
    <Dialog title="Import this identity?" onClose={onClose}>
      <div class="sender">
        <Avatar name={found.name} large />
        <bdi>{found.name}</bdi>
      </div>
      <p>
        It has {counted(found.contacts, 'contact')}, and was exported {formatMoment(found.exportedAtMs)}. This
        device takes over, and any other that has this identity stops for good.
      </p>
      {name && (
        <Notice tone="warning" icon={TriangleAlert} title={`It replaces ${isolate(name)} in this browser`}>
          {found.sameIdentity
            ? 'It is a copy of the same identity. Messages and contacts that came after the export will be lost. So will later mail, unless it is still on the server.'
            : `That identity, its ${counted(contacts.length, 'contact')} and its history will be gone for good. To keep them, export first, or import in a second tab as a separate identity.`}
        </Notice>
      )}
      {found.otherServer && (
        <Notice tone="warning" icon={TriangleAlert} title="It belongs to another server">
          Here you could read its history, but not go online. Import it at its own server’s address.
        </Notice>
      )}
      <Decision
        look={name ? 'danger' : 'primary'}
        confirm={name ? 'Replace identity' : 'Take over here'}
        onConfirm={confirm}
        onCancel={onClose}
      />
    </Dialog>
  );
}

function ImportDialog({ file, onClose }: { file: File; onClose: () => void }): JSX.Element {
  const { data } = useSession();
  const passphrase = useSignal('');
  const found = useSignal<ImportView | undefined>(undefined);
  const open = async (): Promise<void> => {
    found.value = await data.inspectImport(file, passphrase.value);
  };
  if (found.value) return <Agreement found={found.value} onClose={onClose} />;
  return (
    <FormDialog title="Import" submit="Open file" busy="Opening…" onSubmit={open} onClose={onClose}>
      <p>
        Type the passphrase of <bdi class="strong">{file.name}</bdi>. Nothing changes until you agree.
      </p>
      <TextField label="Passphrase" secret="current-password" text={passphrase} firstFocus />
    </FormDialog>
  );
}

export function ImportButton({ children }: { readonly children: string }): JSX.Element {
  const { data } = useSession();
  const file = useSignal<File | undefined>(undefined);
  const close = (): void => {
    file.value = undefined;
    void data.cancelImport();
  };
  return (
    <>
      <FileButton
        icon={Upload}
        onFile={(chosen) => {
          file.value = chosen;
        }}
      >
        {children}
      </FileButton>
      {file.value && <ImportDialog file={file.value} onClose={close} />}
    </>
  );
}
