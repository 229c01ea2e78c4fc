/** Takes an invite or a reply, pasted or scanned. */

import { useSignal } from '@preact/signals';
import { findLink } from '@sotto/shared/contacts/link-text';
import { Keyboard, ScanLine } from 'lucide-preact';
import type { JSX } from 'preact';
import { useId } from 'preact/hooks';
import type { Link } from '../../shell/address-bar.ts';
import { closeSheet } from '../context.ts';
import { Button } from '../kit/controls.tsx';
import { Dialog } from '../kit/dialog.tsx';
import { Form } from '../kit/fields.tsx';
import { ErrorText } from '../kit/notice.tsx';
import { Scanner } from './scanner.tsx';

export function OpenLinkDialog({ onLink }: { readonly onLink: (link: Link) => void }): JSX.Element {
  const id = useId();
  const text = useSignal('');
  const scanning = useSignal(false);
  const error = useSignal<string | undefined>(undefined);
  const open = (found: string, otherwise: string): void => {
    const link = findLink(found);
    error.value = link ? undefined : otherwise;
    if (!link) return;
    closeSheet();
    onLink(link);
  };
  const toggle = (): void => {
    error.value = undefined;
    scanning.value = !scanning.value;
  };
  return (
    <Dialog title="Open a link" onClose={closeSheet}>
      <Form
        onSubmit={() =>
          open(text.value, 'There is no Sotto link in that. Copy the whole link, and paste it again.')
        }
      >
        {scanning.value ? (
          <Scanner onText={(found) => open(found, 'That QR code isn’t a Sotto invite or reply.')} />
        ) : (
          <div class="field">
            <label for={id}>Paste an invite or a reply</label>
            <textarea
              id={id}
              rows={4}
              data-first-focus
              autocomplete="off"
              spellcheck={false}
              value={text.value}
              onInput={(event) => {
                text.value = event.currentTarget.value;
              }}
            />
          </div>
        )}
        <ErrorText>{error.value}</ErrorText>
        <div class="actions end">
          <Button icon={scanning.value ? Keyboard : ScanLine} onClick={toggle}>
            {scanning.value ? 'Paste instead' : 'Scan a QR code'}
          </Button>
          {!scanning.value && <Button look="primary">Continue</Button>}
        </div>
      </Form>
    </Dialog>
  );
}
