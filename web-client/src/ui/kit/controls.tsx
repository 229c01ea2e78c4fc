/** Buttons, switches and the name form. */

import { useSignal } from '@preact/signals';
import { MAX_NAME_LENGTH } from '@sotto/shared/contacts/names';
import type { LucideIcon } from 'lucide-preact';
import type { ComponentChildren, JSX } from 'preact';
import { useId } from 'preact/hooks';
import { useAction } from './action.ts';
import { ErrorText } from './notice.tsx';

interface ButtonProps {
  readonly look?: 'primary' | 'plain' | 'quiet' | 'danger' | 'answer';
  readonly icon?: LucideIcon;
  /** The accessible name, where the text is absent or needs its context. */
  readonly label?: string;
  readonly disabled?: boolean;
  /** Without it, the button submits its form. */
  readonly onClick?: () => void;
  readonly children?: ComponentChildren;
}

export function Button({ look = 'plain', icon: Icon, label, children, ...rest }: ButtonProps): JSX.Element {
  return (
    <button
      type={rest.onClick ? 'button' : 'submit'}
      class={`button ${look}${children ? '' : ' round'}`}
      aria-label={label}
      title={children ? undefined : label}
      {...rest}
    >
      {Icon && <Icon size={18} aria-hidden="true" />}
      {children}
    </button>
  );
}

interface SwitchProps {
  readonly label: string;
  readonly on: boolean;
  readonly onChange: (on: boolean) => void;
}

export function Switch({ label, on, onChange }: SwitchProps): JSX.Element {
  return (
    <button
      type="button"
      class="switch"
      role="switch"
      aria-label={label}
      aria-checked={on}
      onClick={() => onChange(!on)}
    />
  );
}

/** A switch beside its label. `children` show in place of the label, where that needs markup. */
export function SwitchRow({
  children,
  ...control
}: SwitchProps & { children?: ComponentChildren }): JSX.Element {
  return (
    <div class="setting">
      <span class="strong" aria-hidden="true">
        {children ?? control.label}
      </span>
      <Switch {...control} />
    </div>
  );
}

interface NameFormProps {
  readonly label: string;
  readonly hint?: string;
  readonly saved: string;
  readonly submit: string;
  readonly look?: 'primary' | 'plain';
  readonly onSave: (name: string) => Promise<void>;
}

export function NameForm({ label, hint, saved, submit, look = 'plain', onSave }: NameFormProps): JSX.Element {
  const id = useId();
  const draft = useSignal(saved);
  const action = useAction();
  const name = draft.value.trim();
  return (
    <form
      class="field"
      onSubmit={(event) => {
        event.preventDefault();
        action.run(async () => {
          if (!name) throw new Error('Type a name first.');
          await onSave(name);
        });
      }}
    >
      <label for={id}>{label}</label>
      <div class="field-row">
        <input
          id={id}
          type="text"
          dir="auto"
          autocomplete="off"
          spellcheck={false}
          maxLength={MAX_NAME_LENGTH}
          aria-describedby={hint && `${id}-hint`}
          value={draft.value}
          onInput={(event) => {
            draft.value = event.currentTarget.value;
          }}
        />
        <Button look={look} disabled={saved !== '' && name === saved}>
          {submit}
        </Button>
      </div>
      {hint && (
        <p class="hint" id={`${id}-hint`}>
          {hint}
        </p>
      )}
      <ErrorText>{action.error}</ErrorText>
    </form>
  );
}
