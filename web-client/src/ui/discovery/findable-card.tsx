/** Opting in to being found, by proving a number or address with a code, and opting out again. */
import { useSignal } from '@preact/signals';
import { latinDigits } from '@sotto/shared/discovery/books/plain';
import { CODE_DIGITS, CODE_MINUTES, type VerificationState } from '@sotto/shared/discovery/verification';
import { DoorOpen } from 'lucide-preact';
import type { JSX } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { protectStorage } from '../../shell/persistence.ts';
import { useSession } from '../context.ts';
import { isolate } from '../format.ts';
import { useAction } from '../kit/action.ts';
import { Button, SwitchRow } from '../kit/controls.tsx';
import { Form, TextField } from '../kit/fields.tsx';
import { rescueFocus } from '../kit/focus.ts';
import { ErrorText, Notice } from '../kit/notice.tsx';
import { Card } from '../kit/page.tsx';
import { toast, toastFailure } from '../kit/toast.tsx';
import { useFinder } from './finder.ts';

const KINDS = { phone: 'phone number', mail: 'mail address' } as const;

function IdentifierForm({ kinds }: Pick<VerificationState, 'kinds'>): JSX.Element {
  const finder = useFinder();
  const typed = useSignal('');
  const action = useAction();
  const send = async (): Promise<void> => {
    const doubt = await finder.sendCode(typed.value);
    if (doubt) toast(doubt);
  };
  return (
    <Form onSubmit={() => action.run(send)}>
      <TextField
        label={`Your ${kinds.map((kind) => KINDS[kind]).join(' or ')}`}
        hint="The server learns that it is yours, and so who you are and when you are online."
        text={typed}
      >
        <Button>{action.busy ? 'Sending…' : 'Send a code'}</Button>
      </TextField>
      <ErrorText>{action.error}</ErrorText>
    </Form>
  );
}

function CodeForm({ identifier }: { readonly identifier: string }): JSX.Element {
  const finder = useFinder();
  const typed = useSignal('');
  const findable = useSignal(true);
  const action = useAction();
  const frame = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => frame.current?.querySelector('input')?.focus(), []);
  const confirm = async (): Promise<void> => {
    const code = latinDigits(typed.value).replace(/\D/g, '');
    if (code.length !== CODE_DIGITS)
      throw new Error(`A code has ${CODE_DIGITS} digits. Check what you typed.`);
    protectStorage();
    await finder.confirm({ identifier, code, findable: findable.value });
    toast(
      findable.value ? `People can now find you by ${isolate(identifier)}.` : 'You can now look for people.',
    );
    rescueFocus();
  };
  const resend = (): Promise<void> =>
    finder.sendCode(identifier).then((doubt) => toast(doubt ?? 'A new code is on its way.'));
  const cancel = (): void => {
    finder.awaited.value = undefined;
  };
  return (
    <div ref={frame}>
      <Form onSubmit={() => action.run(confirm)}>
        <SwitchRow
          label={`Let people find me by ${identifier}`}
          on={findable.value}
          onChange={(on) => {
            findable.value = on;
          }}
        >
          Let people find me by <bdi>{identifier}</bdi>
        </SwitchRow>
        <TextField
          label="Code"
          hint={`It was sent to ${isolate(identifier)}, and works for ${CODE_MINUTES} minutes.`}
          text={typed}
        >
          <Button look="primary">Confirm</Button>
        </TextField>
        <ErrorText>{action.error}</ErrorText>
        <div class="actions">
          <Button onClick={() => action.run(resend)}>Send again</Button>
          <Button look="quiet" onClick={cancel}>
            Cancel
          </Button>
        </div>
      </Form>
    </div>
  );
}

function Listed({ listed }: Pick<VerificationState, 'listed'>): JSX.Element {
  const finder = useFinder();
  const { messages, state } = useSession();
  const optOut = async (identifier: string): Promise<void> => {
    await finder.optOut(identifier);
    toast(`Nobody can find you by ${isolate(identifier)} any more.`);
    rescueFocus();
  };
  return (
    <>
      <ul class="rows" aria-label="You can be found by">
        {listed.map(({ identifier, source }) => (
          <li key={identifier}>
            <div class="two-lines">
              <bdi>{identifier}</bdi>
              <span>
                {source === 'imported' ? 'Listed by whoever runs this server' : 'Confirmed by a code'}
              </span>
            </div>
            <Button label={`Remove ${identifier}`} onClick={() => toastFailure(optOut(identifier))}>
              Remove
            </Button>
          </li>
        ))}
      </ul>
      {state.value.messaging && !state.value.messaging.findable && (
        <Notice
          tone="calm"
          icon={DoorOpen}
          title="People who find you can’t knock yet"
          action={<Button onClick={() => toastFailure(messages.setFindable(true))}>Let them knock</Button>}
        >
          They will see your name. You decide whether to add them.
        </Notice>
      )}
    </>
  );
}

export function FindableCard({ kinds, listed }: VerificationState): JSX.Element {
  const awaited = useFinder().awaited.value;
  return (
    <Card title="Be found">
      <p>
        Optional. Anyone on this server who has your number or address can then see your name, and knock.
        Remove it whenever you like.
      </p>
      {listed.length > 0 && <Listed listed={listed} />}
      {kinds.length === 0 ? (
        <p class="hint">
          This server can’t send codes, so only whoever runs it can list you. You can claim a handle in
          Settings instead.
        </p>
      ) : awaited ? (
        <CodeForm identifier={awaited} />
      ) : (
        <IdentifierForm kinds={kinds} />
      )}
    </Card>
  );
}
