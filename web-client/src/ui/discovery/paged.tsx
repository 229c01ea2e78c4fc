/** A list that may be too long to draw at once. */
import { useSignal } from '@preact/signals';
import type { JSX } from 'preact';
import { formatCount } from '../format.ts';
import { Button } from '../kit/controls.tsx';

const PAGE_ROWS = 50;

interface PagedProps<Item> {
  readonly label: string;
  readonly items: readonly Item[];
  readonly row: (item: Item, at: number) => JSX.Element;
}

export function Paged<Item>({ label, items, row }: PagedProps<Item>): JSX.Element {
  const shown = useSignal(PAGE_ROWS);
  const more = (): void => {
    shown.value += PAGE_ROWS;
  };
  return (
    <>
      <ul class="rows" aria-label={label}>
        {items.slice(0, shown.value).map(row)}
      </ul>
      {items.length > shown.value && (
        <Button look="quiet" onClick={more}>
          Show more ({formatCount(items.length - shown.value)} left)
        </Button>
      )}
    </>
  );
}
