/** Native modal dialogs, open for as long as they are rendered. The browser traps and restores focus. */

import { useSignal } from '@preact/signals';
import { type LucideIcon, X } from 'lucide-preact';
import type { ComponentChildren, JSX } from 'preact';
import { useId, useLayoutEffect, useRef } from 'preact/hooks';
import { useAction } from './action.ts';
import { Button } from './controls.tsx';
import { Form } from './fields.tsx';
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

interface Opener {
  readonly isOpen: boolean;
  open(): void;
  close(): void;
}

/** Whether a dialog that belongs to one component is open. */
export function useOpener(): Opener {
  const isOpen = useSignal(false);
  const set = (value: boolean) => (): void => {
    isOpen.value = value;
  };
  return { isOpen: isOpen.value, open: set(true), close: set(false) };
}

interface DecisionProps {
  readonly look: 'primary' | 'danger';
  readonly confirm: string;
  readonly onConfirm: () => Promise<void>;
  readonly onCancel: () => void;
}

/** The foot of a dialog that asks: its two buttons, and above them why agreeing failed. */
export function Decision({ look, confirm, onConfirm, onCancel }: DecisionProps): JSX.Element {
  const action = useAction();
  return (
    <>
      <ErrorText>{action.error}</ErrorText>
      <div class="actions end">
        <Button onClick={onCancel}>Cancel</Button>
        <Button look={look} onClick={() => action.run(onConfirm)}>
          {confirm}
        </Button>
      </div>
    </>
  );
}

interface FormDialogProps extends DialogProps {
  readonly submit: string;
  /** What the button says meanwhile. */
  readonly busy: string;
  readonly onSubmit: () => Promise<void>;
}

/** Fields, and one button for work that takes a moment. */
export function FormDialog({ submit, busy, onSubmit, children, ...dialog }: FormDialogProps): JSX.Element {
  const action = useAction();
  return (
    <Dialog {...dialog}>
      <Form onSubmit={() => action.run(onSubmit)}>
        {children}
        <ErrorText>{action.error}</ErrorText>
        <div class="actions end" aria-live="polite">
          <Button look="primary">{action.busy ? busy : submit}</Button>
        </div>
      </Form>
    </Dialog>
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
  return (
    <Dialog title={title} onClose={onClose}>
      <p>{children}</p>
      <Decision
        look="danger"
        confirm={confirm}
        onConfirm={() => onConfirm().then(onClose)}
        onCancel={onClose}
      />
    </Dialog>
  );
}

type ConfirmedButtonProps = Omit<ConfirmProps, 'onClose'> & {
  readonly icon: LucideIcon;
  readonly label: string;
};

/** A button that asks first. */
export function ConfirmedButton({ icon, label, ...question }: ConfirmedButtonProps): JSX.Element {
  const asking = useOpener();
  return (
    <>
      <Button icon={icon} onClick={asking.open}>
        {label}
      </Button>
      {asking.isOpen && <Confirm {...question} onClose={asking.close} />}
    </>
  );
}
