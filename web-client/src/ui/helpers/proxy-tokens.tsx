/** Letting another machine help in the user's name, and helping in someone else's. */

import { useSignal } from '@preact/signals';
import { readToken } from '@sotto/shared/helpers/token';
import { Copy, KeyRound } from 'lucide-preact';
import type { JSX } from 'preact';
import { useId } from 'preact/hooks';
import type { Helping } from '../../helpers/index.ts';
import { useSession } from '../context.ts';
import { useAction } from '../kit/action.ts';
import { Button } from '../kit/controls.tsx';
import { Form, TextField } from '../kit/fields.tsx';
import { ErrorText } from '../kit/notice.tsx';
import { toast } from '../kit/toast.tsx';

interface Props {
  readonly helping: Helping;
}

function OwnTokens({ helping }: Props): JSX.Element {
  const session = useSession();
  const id = useId();
  const token = useSignal('');
  const action = useAction();
  const issue = async (): Promise<void> => {
    token.value = await session.helpers.issueToken();
  };
  const revoke = async (): Promise<void> => {
    await helping.revokeTokens();
    token.value = '';
    toast('Your tokens no longer work.');
  };
  const copy = async (): Promise<void> => {
    await navigator.clipboard.writeText(token.value).catch(() => {
      throw new Error('Your browser didn’t allow that. Select the token, and copy it from there.');
    });
    toast('Token copied.');
  };
  return (
    <>
      <p>
        A token lets another machine help in your name. It can’t call, or read anything of yours. The server
        sees that the two belong together.
      </p>
      <div class="actions">
        <Button icon={KeyRound} onClick={() => action.run(issue)}>
          Make a token
        </Button>
        <Button look="quiet" onClick={() => action.run(revoke)}>
          Revoke all tokens
        </Button>
      </div>
      {token.value && (
        <div class="field">
          <label for={id}>Your new token</label>
          <div class="field-row">
            <input
              id={id}
              type="text"
              readOnly
              value={token.value}
              onFocus={(event) => event.currentTarget.select()}
            />
            <Button icon={Copy} onClick={() => action.run(copy)}>
              Copy
            </Button>
          </div>
          <p class="hint">
            Paste it below in another browser, or save it in a file and run{' '}
            <code>sotto help {location.origin} --token-file FILE</code>
          </p>
        </div>
      )}
      <ErrorText>{action.error}</ErrorText>
    </>
  );
}

function BorrowedToken({ helping }: Props): JSX.Element {
  const draft = useSignal('');
  const action = useAction();
  if (helping.preferences.value.token) {
    return (
      <div class="setting">
        <span>This browser helps in someone else’s name, and they get the credit.</span>
        <Button onClick={() => helping.change({ token: '', on: false })}>Remove token</Button>
      </div>
    );
  }
  const borrow = async (): Promise<void> => {
    readToken(draft.value);
    helping.change({ token: draft.value.trim(), on: true });
    draft.value = '';
  };
  return (
    <Form onSubmit={() => action.run(borrow)}>
      <TextField label="Someone else’s token" text={draft}>
        <Button>Help for them</Button>
      </TextField>
      <ErrorText>{action.error}</ErrorText>
    </Form>
  );
}

export function ProxyTokens({ helping }: Props): JSX.Element {
  const startsOpen = useSignal(helping.preferences.peek().token !== '');
  return (
    <details class="help-tokens" open={startsOpen.peek()}>
      <summary>Help from another machine</summary>
      <div class="stack">
        <OwnTokens helping={helping} />
        <BorrowedToken helping={helping} />
      </div>
    </details>
  );
}
