/** A form, and its labelled fields: a line of text, a choice from a list, and a file. */
import type { Signal } from '@preact/signals';
import type { LucideIcon } from 'lucide-preact';
import type { ComponentChildren, JSX } from 'preact';
import { useId, useRef } from 'preact/hooks';
import { Button } from './controls.tsx';

function Hint({ of, text }: { readonly of: string; readonly text: string | undefined }): JSX.Element | null {
  if (!text) return null;
  return (
    <p class="hint" id={`${of}-hint`}>
      {text}
    </p>
  );
}

interface TextFieldProps {
  readonly label: string;
  readonly text: Signal<string>;
  readonly hint?: string;
  /** Hides what is typed, and tells a password manager what it is. */
  readonly secret?: 'new-password' | 'current-password';
  readonly maxLength?: number;
  readonly firstFocus?: boolean;
  /** Buttons, beside the field. */
  readonly children?: ComponentChildren;
}

export function TextField(props: TextFieldProps): JSX.Element {
  const { label, text, hint, secret, maxLength, firstFocus, children } = props;
  const id = useId();
  return (
    <div class="field">
      <label for={id}>{label}</label>
      <div class="field-row">
        <input
          id={id}
          {...(secret ? { type: 'password' } : { type: 'text' })}
          dir="auto"
          autocomplete={secret ?? 'off'}
          autocapitalize="off"
          spellcheck={false}
          maxLength={maxLength}
          data-first-focus={firstFocus}
          aria-describedby={hint && `${id}-hint`}
          value={text.value}
          onInput={(event) => {
            text.value = event.currentTarget.value;
          }}
        />
        {children}
      </div>
      <Hint of={id} text={hint} />
    </div>
  );
}

interface SelectFieldProps<Value> {
  readonly label: string;
  readonly hint?: string;
  readonly options: readonly (readonly [value: Value, text: string])[];
  readonly value: Value;
  readonly disabled?: boolean;
  readonly onChange: (value: Value) => void;
}

export function SelectField<Value extends string | number>(props: SelectFieldProps<Value>): JSX.Element {
  const { label, hint, options, value, disabled, onChange } = props;
  const id = useId();
  const choose = (position: number): void => {
    const option = options[position];
    if (option) onChange(option[0]);
  };
  return (
    <div class="field">
      <label for={id}>{label}</label>
      <select
        id={id}
        value={value}
        disabled={disabled}
        aria-describedby={hint && `${id}-hint`}
        onChange={(event) => choose(event.currentTarget.selectedIndex)}
      >
        {options.map(([each, text]) => (
          <option key={each} value={each}>
            {text}
          </option>
        ))}
      </select>
      <Hint of={id} text={hint} />
    </div>
  );
}

interface FileButtonProps {
  readonly icon: LucideIcon;
  readonly look?: 'plain' | 'quiet';
  readonly label?: string;
  readonly onFile: (file: File) => void;
  readonly children?: ComponentChildren;
}

export function FileButton({ onFile, ...button }: FileButtonProps): JSX.Element {
  const input = useRef<HTMLInputElement>(null);
  return (
    <>
      <Button {...button} onClick={() => input.current?.click()} />
      <input
        ref={input}
        type="file"
        hidden
        onChange={({ currentTarget }) => {
          const file = currentTarget.files?.[0];
          // So that the same file can be chosen again.
          currentTarget.value = '';
          if (file) onFile(file);
        }}
      />
    </>
  );
}

interface FormProps {
  readonly onSubmit: () => void;
  readonly children: ComponentChildren;
}

export function Form({ onSubmit, children }: FormProps): JSX.Element {
  return (
    <form
      class="stack"
      onSubmit={(event) => {
        event.preventDefault();
        onSubmit();
      }}
    >
      {children}
    </form>
  );
}
