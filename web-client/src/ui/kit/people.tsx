/** Choosing some of the user's contacts. */
import type { Signal } from '@preact/signals';
import type { JSX } from 'preact';
import { Avatar } from './marks.tsx';

interface PeopleChoiceProps {
  readonly legend: string;
  readonly people: readonly { readonly id: string; readonly name: string }[];
  readonly chosen: Signal<readonly string[]>;
  readonly most: number;
}

export function PeopleChoice({ legend, people, chosen, most }: PeopleChoiceProps): JSX.Element {
  const toggle = (id: string): void => {
    chosen.value = chosen.value.includes(id)
      ? chosen.value.filter((other) => other !== id)
      : [...chosen.value, id];
  };
  return (
    <fieldset class="choices">
      <legend>{legend}</legend>
      {people
        .toSorted((a, b) => a.name.localeCompare(b.name))
        .map(({ id, name }) => (
          <label key={id}>
            <Avatar name={name} />
            <bdi>{name}</bdi>
            <input
              type="checkbox"
              checked={chosen.value.includes(id)}
              disabled={!chosen.value.includes(id) && chosen.value.length >= most}
              onChange={() => toggle(id)}
            />
          </label>
        ))}
    </fieldset>
  );
}
