/** The films on this device, and the server's catalogue with its search. */
import { useSignal } from '@preact/signals';
import { durationOf, type Title } from '@sotto/shared/video/catalogue';
import type { JSX } from 'preact';
import { useMemo } from 'preact/hooks';
import { type Films, isWhole, type Library, type SavedFilm, titleSearch } from '../../video/index.ts';
import { counted, formatTimer } from '../format.ts';
import { Button } from '../kit/controls.tsx';
import { TextField } from '../kit/fields.tsx';
import { EmptyState } from '../kit/page.tsx';
import { choose } from './place.ts';
import { Poster } from './poster.tsx';
import { nameOf } from './wording.ts';

const PAGE_TITLES = 48;

function standingOf(film: SavedFilm): string {
  const length = formatTimer(film.durationMs);
  const place = film.positionMs >= 1000 ? `${formatTimer(film.positionMs)} of ${length}` : length;
  return `${place} · ${film.quality} · ${isWhole(film) ? 'Saved' : 'Partly saved'}`;
}

export function SavedList({ films }: { readonly films: Films }): JSX.Element | null {
  const saved = [...films.saved.value.values()].sort((a, b) => b.watchedAtMs - a.watchedAtMs);
  if (saved.length === 0) return null;
  return (
    <section class="stack" aria-label="On this device">
      <h2 class="caption">On this device</h2>
      <ul class="rows saved-films">
        {saved.map((film) => (
          <li key={film.id}>
            <button type="button" class="row-main" onClick={() => choose(film.titleId, film.part)}>
              <Poster jpeg={film.poster} />
              <span class="two-lines">
                <bdi>{nameOf(film)}</bdi>
                <span>{standingOf(film)}</span>
              </span>
            </button>
          </li>
        ))}
      </ul>
    </section>
  );
}

function Titles({ titles }: { readonly titles: readonly Title[] }): JSX.Element {
  const query = useSignal('');
  const pages = useSignal(1);
  const search = useMemo(() => titleSearch(titles), [titles]);
  const found = search(query.value);
  const shown = found.slice(0, pages.value * PAGE_TITLES).map((at) => titles[at] as Title);
  return (
    <section class="stack" aria-label="All films">
      <TextField label="Search films" text={query} />
      <p class="hint" role="status">
        {found.length > 0 ? counted(found.length, 'film') : 'No film has all of those words. Try fewer.'}
      </p>
      <ul class="posters">
        {shown.map((title) => (
          <li key={title.id}>
            <button type="button" onClick={() => choose(title.id)}>
              <Poster jpeg={title.poster} />
              <bdi class="strong">{title.name}</bdi>
              <span class="hint">
                {formatTimer(durationOf(title))}
                {title.parts.length > 1 && ` · ${title.parts.length} parts`}
              </span>
            </button>
          </li>
        ))}
      </ul>
      {shown.length < found.length && <Button onClick={() => pages.value++}>Show more</Button>}
    </section>
  );
}

export function Catalogue({ library }: { readonly library: Library }): JSX.Element {
  if (library.status === 'open' && library.catalogue.titles.length > 0)
    return <Titles titles={library.catalogue.titles} />;
  if (library.status === 'barred') {
    return (
      <EmptyState title="Films aren’t open to you here">
        <p>Ask whoever runs this server to let your account watch them.</p>
      </EmptyState>
    );
  }
  return (
    <EmptyState title="No films here yet">
      <p>
        Whoever runs this server can add some, with <code>sotto video add</code>.
      </p>
    </EmptyState>
  );
}
