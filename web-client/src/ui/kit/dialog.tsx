/** Native modal dialogs, open for as long as they are rendered. The browser traps and restores focus. */
import { useSignal } from '@preact/signals';
import { type LucideIcon, X } from 'lucide-preact';
import type { ComponentChildren, JSX } from 'preact';
import { useId, useLayoutEffect, useRef } from 'preact/hooks';
import { useAction } from './action.ts';
import { Button } from './controls.tsx';
import { rescueFocus } from './focus.ts';
import { ErrorText } from './notice.tsx';

interface DialogProps {
  readonly title: ComponentChildren;
  readonly look?: 'wide' | 'ringing';
  readonly onClose: () => void;
  readonly children: ComponentChildren;
}

export function Dialog({ title, look, onClose, children }: DialogProps): JSX.Element {
  const id = useId();
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const element = dialog.current;
    element?.showModal();
    // Never a button: a dialog can appear while the user is typing, and a stray key must not answer or accept.
    (element?.querySelector<HTMLElement>('[data-first-focus]') ?? element?.querySelector('h2'))?.focus();
    return () => {
      element?.close();
      rescueFocus();
    };
  }, []);
  return (
    <dialog
      ref={dialog}
      class={look}
      aria-labelledby={id}
      onClose={(event) => event.currentTarget.isConnected && onClose()}
    >
      <header>
        <h2 id={id} tabIndex={-1}>
          {title}
        </h2>
        <Button look="quiet" icon={X} label="Close" onClick={onClose} />
      </header>
      <div class="stack">{children}</div>
    </dialog>
  );
}

interface ConfirmProps {
  readonly title: ComponentChildren;
  readonly confirm: string;
  readonly onConfirm: () => Promise<void>;
  readonly onClose: () => void;
  readonly children: ComponentChildren;
}

/** Asks before something that can't be undone. */
export function Confirm({ title, confirm, onConfirm, onClose, children }: ConfirmProps): JSX.Element {
  const action = useAction();
  return (
    <Dialog title={title} onClose={onClose}>
      <p>{children}</p>
      <ErrorText>{action.error}</ErrorText>
      <div class="actions end">
        <Button onClick={onClose}>Cancel</Button>
        <Button look="danger" onClick={() => action.run(() => onConfirm().then(onClose))}>
          {confirm}
        </Button>
      </div>
    </Dialog>
  );
}

type ConfirmedButtonProps = Omit<ConfirmProps, 'onClose'> & {
  readonly icon: LucideIcon;
  readonly label: string;
};

/** A button that asks first. */
export function ConfirmedButton({ icon, label, ...question }: ConfirmedButtonProps): JSX.Element {
  const asking = useSignal(false);
  const setAsking = (value: boolean) => (): void => {
    asking.value = value;
  };
  return (
    <>
      <Button icon={icon} onClick={setAsking(true)}>
        {label}
      </Button>
      {asking.value && <Confirm {...question} onClose={setAsking(false)} />}
    </>
  );
}
