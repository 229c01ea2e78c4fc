/** Before there is a mailbox: choosing an address, or bringing back the key of one that exists. */
import { useSignal } from '@preact/signals';
import { MAX_NAME_LENGTH } from '@sotto/shared/mail/address';
import type { MailAccount } from '@sotto/shared/mail/api';
import { Eye } from 'lucide-preact';
import type { JSX } from 'preact';
import { mailActions } from '../../mail/index.ts';
import type { MailView } from '../../mail/types.ts';
import { protectStorage } from '../../shell/persistence.ts';

import { useAction } from '../kit/action.ts';
import { Button } from '../kit/controls.tsx';
import { Form, TextField } from '../kit/fields.tsx';
import { ErrorText, Notice } from '../kit/notice.tsx';
import { Card } from '../kit/page.tsx';
import { ImportOwnKey, NewOwnKey } from './own-key.tsx';
import { WHO_WRITES_TO_WHOM } from './wording.ts';

export function ChooseAddress({ account }: { readonly account: MailAccount }): JSX.Element {
  const name = useSignal('');
  const action = useAction();
  const claim = (): void => {
    protectStorage();
    action.run(() => mailActions().claim(name.value));
  };
  return (
    <>
      <Card title="Choose your address">
        <p>
          Your mail is signed and encrypted in this browser.{' '}
          {account.receivesOutside
            ? 'Anyone with a mail address can write to you.'
            : 'Only people on this server can write to you.'}
        </p>
        <Form onSubmit={claim}>
          <TextField
            label="Your address"
            hint="It can’t be changed later."
            text={name}
            maxLength={MAX_NAME_LENGTH}
          >
            <span class="mail-domain">@{account.domain}</span>
          </TextField>
          <ErrorText>{action.error}</ErrorText>
          <div class="actions">
            <Button look="primary">{action.busy ? 'Making your key…' : 'Create address'}</Button>
          </div>
        </Form>
      </Card>
      <Notice tone="calm" icon={Eye} title="Mail hides less">
        {WHO_WRITES_TO_WHOM} Your provider is whoever runs this server.
      </Notice>
    </>
  );
}

export function KeyMissing({ view }: { readonly view: MailView }): JSX.Element {
  return (
    <Card title="Your mail key isn’t in this browser">
      <p>
        You have the address <span class="strong">{view.address}</span>, and your mail is waiting. To read it,
        import your key, or a newer export of your data in Settings. With a new key you can read only the mail
        that comes after.
      </p>
      <div class="actions">
        <ImportOwnKey />
        <NewOwnKey />
      </div>
    </Card>
  );
}
