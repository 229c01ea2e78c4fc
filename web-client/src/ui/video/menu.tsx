/** A labelled choice of one among a few texts, by position. */
import type { JSX } from 'preact';
import { useId } from 'preact/hooks';

interface MenuProps {
  readonly label: string;
  readonly hint?: string;
  readonly options: readonly string[];
  readonly chosen: number;
  readonly onChoose: (position: number) => void;
}

export function Menu({ label, hint, options, chosen, onChoose }: MenuProps): JSX.Element {
  const id = useId();
  return (
    <div class="field">
      <label for={id}>{label}</label>
      <select
        id={id}
        value={chosen}
        aria-describedby={hint && `${id}-hint`}
        onChange={(event) => onChoose(Number(event.currentTarget.value))}
      >
        {options.map((text, at) => (
          <option key={text} value={at}>
            {text}
          </option>
        ))}
      </select>
      {hint && (
        <p class="hint" id={`${id}-hint`}>
          {hint}
        </p>
      )}
    </div>
  );
}
