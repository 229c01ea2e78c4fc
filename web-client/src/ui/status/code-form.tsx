/** Takes the invitation code that a server asks of a new identity. */
import { useSignal } from '@preact/signals';
import type { JSX } from 'preact';
import { useId } from 'preact/hooks';
import { useSession } from '../context.ts';
import { useAction } from '../kit/action.ts';
import { Button } from '../kit/controls.tsx';
import { ErrorText } from '../kit/notice.tsx';
import { haltAdvice } from './wording.ts';

export function CodeForm(): JSX.Element {
  const session = useSession();
  const id = useId();
  const code = useSignal('');
  const action = useAction();
  return (
    <form
      class="field"
      onSubmit={(event) => {
        event.preventDefault();
        action.run(() => session.registration.redeem(code.value));
      }}
    >
      <label for={id}>Invitation code</label>
      <div class="field-row">
        <input
          id={id}
          type="text"
          autocomplete="off"
          autocapitalize="characters"
          spellcheck={false}
          placeholder="XXXXX-XXXXX-XXXXX-XXXXX"
          value={code.value}
          onInput={(event) => {
            code.value = event.currentTarget.value;
          }}
        />
        <Button look="primary">Join</Button>
      </div>
      <ErrorText>{action.error}</ErrorText>
    </form>
  );
}

/** For a dialog that covers the page while it waits for the server. */
export function CodeIfNeeded(): JSX.Element | null {
  const { connection } = useSession().state.value;
  if (connection.status !== 'halted' || connection.halt.reason !== 'needs-code') return null;
  const { title, text } = haltAdvice(connection.halt);
  return (
    <>
      <p>
        {title}. {text}
      </p>
      <CodeForm />
    </>
  );
}
