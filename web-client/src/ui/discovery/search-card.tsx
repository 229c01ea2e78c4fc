/** Choosing whom to look for: an address book or one typed entry, with the region that local numbers belong to. */
import { useSignal } from '@preact/signals';
import type { Region } from '@sotto/shared/discovery/books/identifier';
import { PROBLEMS } from '@sotto/shared/discovery/books/problems';
import type { Quota } from '@sotto/shared/discovery/view';
import { BookUser, Eraser, Search } from 'lucide-preact';
import type { JSX } from 'preact';
import { useEffect, useId, useMemo } from 'preact/hooks';
import { counted, formatCount } from '../format.ts';
import { Button } from '../kit/controls.tsx';
import { ConfirmedButton } from '../kit/dialog.tsx';
import { FileButton, Form, SelectField, TextField } from '../kit/fields.tsx';
import { ErrorText } from '../kit/notice.tsx';
import { Card } from '../kit/page.tsx';
import { toastFailure } from '../kit/toast.tsx';
import { type OpenBook, useFinder, type Work } from './finder.ts';
import { Paged } from './paged.tsx';
import { regionName } from './regions.ts';

const STEPS: Record<Work['step'], string> = {
  reading: 'Reading the file…',
  starting: 'Getting ready…',
  asking: 'Looking them up privately…',
  comparing: 'Comparing on this device…',
};

export function RegionField(): JSX.Element {
  const finder = useFinder();
  const [regions, chosen] = [finder.regions.value, finder.region.value];
  const named = useMemo(
    () =>
      regions
        .map((region) => [region, regionName(region)] as const)
        .sort(([, a], [, b]) => a.localeCompare(b)),
    [regions],
  );
  return (
    <SelectField<Region | ''>
      label="Numbers without a country code are in"
      options={chosen ? named : [['', 'Choose a country'], ...named]}
      value={chosen ?? ''}
      disabled={finder.work.value !== undefined}
      onChange={(region) => region && finder.chooseRegion(region)}
    />
  );
}

/** It takes a file dropped anywhere on the screen, since a near miss would make the browser leave the page. */
function DropZone(): JSX.Element {
  const finder = useFinder();
  const over = useSignal(false);
  useEffect(() => {
    const leaving = new AbortController();
    const dragged = (event: DragEvent): void => {
      if (!event.dataTransfer?.types.includes('Files')) return;
      event.preventDefault();
      over.value = event.type === 'dragover';
      const [file, another] = event.type === 'drop' ? event.dataTransfer.files : [];
      if (another) finder.failure.value = 'Drop one file at a time.';
      else if (file) void finder.read(file);
    };
    for (const type of ['dragover', 'dragleave', 'drop'] as const)
      addEventListener(type, dragged, { signal: leaving.signal });
    return () => leaving.abort();
  }, [finder, over]);
  return (
    <div class={over.value ? 'book-drop over' : 'book-drop'}>
      <FileButton icon={BookUser} onFile={(file) => finder.read(file)}>
        Choose an address book
      </FileButton>
      <p class="hint">
        Or drop it here. Export it as vCard or CSV from your phone, Google, Outlook or a spreadsheet. It stays
        on this device.
      </p>
    </div>
  );
}

function BookSummary({ book }: { readonly book: OpenBook }): JSX.Element {
  const finder = useFinder();
  const { file, names, unusable } = book;
  return (
    <>
      <div class="book-summary">
        <div class="two-lines">
          <bdi>{file.name}</bdi>
          <span role="status">
            {names.size === 1 ? '1 number or address' : `${formatCount(names.size)} numbers and addresses`}
          </span>
        </div>
        <Button
          look="primary"
          icon={Search}
          disabled={names.size === 0}
          onClick={() => finder.checkBook(book)}
        >
          See who is here
        </Button>
      </div>
      {unusable.length > 0 && (
        <details class="book-unusable">
          <summary>{formatCount(unusable.length)} can’t be used</summary>
          <Paged
            label="Unusable entries"
            items={unusable}
            row={({ name, written, problem, line }, at) => (
              <li key={at}>
                <div class="two-lines">
                  <bdi>{name || `Line ${line}`}</bdi>
                  <span>
                    <bdi>{written}</bdi> · {PROBLEMS[problem]}
                  </span>
                </div>
              </li>
            )}
          />
        </details>
      )}
    </>
  );
}

function Progress({ work }: { readonly work: Work }): JSX.Element {
  const finder = useFinder();
  const id = useId();
  return (
    <div class="book-progress">
      <div class="field">
        <span id={id} role="status">
          {STEPS[work.step]}
        </span>
        {'done' in work ? (
          <progress aria-labelledby={id} value={work.done} max={work.total} />
        ) : (
          <progress aria-labelledby={id} />
        )}
      </div>
      {work.step !== 'reading' && (
        <Button look="quiet" onClick={() => toastFailure(finder.stop())}>
          Stop
        </Button>
      )}
    </div>
  );
}

export function SearchCard({ quota }: { readonly quota: Quota }): JSX.Element {
  const finder = useFinder();
  const typed = useSignal('');
  const [book, work] = [finder.book.value, finder.work.value];
  return (
    <Card title="Look for people">
      <DropZone />
      <RegionField />
      {book && <BookSummary book={book} />}
      <Form onSubmit={() => finder.checkTyped(typed.value)}>
        <TextField label="Or type one number or mail address" text={typed}>
          <Button>Look up</Button>
        </TextField>
      </Form>
      {work && <Progress work={work} />}
      <ErrorText>{finder.failure.value}</ErrorText>
      <div class="book-summary">
        <p class="hint">
          You have {counted(quota.left, 'lookup')} left, and get {formatCount(quota.perDay)} more a day, up to{' '}
          {formatCount(quota.most)}. Only new entries use them, and their count is rounded up to hide it.
        </p>
        <ConfirmedButton
          icon={Eraser}
          label="Forget checks"
          title="Forget earlier checks?"
          confirm="Forget"
          onConfirm={() => finder.forget()}
        >
          This device keeps a scrambled record of what you have looked up, which someone holding it could test
          numbers against. Without it, the same entries use lookups again.
        </ConfirmedButton>
      </div>
    </Card>
  );
}
