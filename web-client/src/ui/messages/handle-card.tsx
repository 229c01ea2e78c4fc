/** The handle by which strangers can find the user, and the people who are blocked from knocking. */
import { useSignal } from '@preact/signals';
import type { MessagingView } from '@sotto/shared/messages/view';
import type { JSX } from 'preact';
import { useSession } from '../context.ts';
import { isolate } from '../format.ts';
import { useAction } from '../kit/action.ts';
import { Button } from '../kit/controls.tsx';
import { Form, TextField } from '../kit/fields.tsx';
import { ErrorText } from '../kit/notice.tsx';
import { Card } from '../kit/page.tsx';

function standing({ name, status }: NonNullable<MessagingView['handle']>): string {
  if (status === 'claiming') return `Asking the server for ${isolate(name)}…`;
  if (status === 'taken') return `Someone else has ${isolate(name)}. Choose another.`;
  return `People can find you as ${isolate(name)}.`;
}

export function HandleCard({ messaging }: { readonly messaging: MessagingView }): JSX.Element {
  const { messages } = useSession();
  const { handle, blocked } = messaging;
  const draft = useSignal(handle?.name ?? '');
  const action = useAction();
  const claim = async (): Promise<void> => {
    if (!draft.value.trim()) throw new Error('Type a handle first.');
    await messages.setHandle(draft.value);
  };
  const giveUp = async (): Promise<void> => {
    await messages.setHandle('');
    draft.value = '';
  };
  return (
    <Card title="Let people find you">
      <Form onSubmit={() => action.run(claim)}>
        <TextField
          label="Your handle"
          hint="Optional. Anyone on this server who knows it can see your name and knock. The server sees that you have one and can guess it, but not who looks it up."
          text={draft}
        >
          <Button>Claim</Button>
        </TextField>
      </Form>
      <div class="live setting" role="status">
        {handle && (
          <>
            <p class={handle.status === 'taken' ? 'error' : 'tag'}>{standing(handle)}</p>
            <Button look="quiet" onClick={() => action.run(giveUp)}>
              Give it up
            </Button>
          </>
        )}
      </div>
      <ErrorText>{action.error}</ErrorText>
      {blocked.length > 0 && (
        <>
          <h3>Blocked</h3>
          <ul class="rows" aria-label="Blocked">
            {blocked.map(({ id, name }) => (
              <li key={id} class="setting">
                <bdi>{name}</bdi>
                <Button label={`Unblock ${name}`} onClick={() => action.run(() => messages.unblock(id))}>
                  Unblock
                </Button>
              </li>
            ))}
          </ul>
        </>
      )}
    </Card>
  );
}
