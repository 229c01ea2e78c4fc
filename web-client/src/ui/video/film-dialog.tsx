/** A title's dialog: what it is, and the ways to watch it, each with what it would tell the servers. */
import { useSignal } from '@preact/signals';
import { durationOf, type Title } from '@sotto/shared/video/catalogue';
import { Download, Play, Trash2, TriangleAlert } from 'lucide-preact';
import type { JSX } from 'preact';
import { type Edition, type Films, fileBytes, isWhole, type SavedFilm, savedId } from '../../video/index.ts';
import { formatSize, formatTimer, isolate } from '../format.ts';
import { useAction } from '../kit/action.ts';
import { Button } from '../kit/controls.tsx';
import { ConfirmedButton, Dialog } from '../kit/dialog.tsx';
import { SelectField } from '../kit/fields.tsx';
import { ErrorText, Notice } from '../kit/notice.tsx';
import { closeDialog, play } from './place.ts';
import { Poster } from './poster.tsx';
import { downloadTime, LEAVING_EARLY, nameOf, STARTING_LATE } from './wording.ts';

interface SavedProps {
  readonly films: Films;
  readonly film: SavedFilm;
}

const resumeLabel = (film: SavedFilm | undefined): string | undefined =>
  film && film.positionMs >= 1000 ? `Resume at ${formatTimer(film.positionMs)}` : undefined;

function RemoveButton({ films, film }: SavedProps): JSX.Element {
  const download = films.download.value;
  const running = download?.state === 'running' && download.id === film.id;
  return (
    <ConfirmedButton
      icon={Trash2}
      label="Remove"
      title="Remove it from this device?"
      confirm="Remove"
      onConfirm={() => films.remove(film.id).then(closeDialog)}
    >
      That frees {formatSize(fileBytes(film.row))}, and forgets where you were.
      {running && ` It also stops the download. ${LEAVING_EARLY}`}
    </ConfirmedButton>
  );
}

interface FetchProps {
  readonly films: Films;
  readonly edition: Edition;
  readonly title: number;
  readonly part: number;
  readonly film: SavedFilm | undefined;
  /** The saved copy can be played as it is, so a download is the lesser choice. */
  readonly again: boolean;
}

function Fetch({ films, edition, title, part, film, again }: FetchProps): JSX.Element {
  const { qualities, columns } = edition.catalogue;
  const savedQuality = qualities.findIndex(({ name }) => name === film?.quality);
  const quality = useSignal(savedQuality < 0 ? qualities.length - 1 : savedQuality);
  const action = useAction();
  const start = async (fromColumn: number): Promise<void> =>
    play(await films.fetch(edition, { title, part, quality: quality.value, fromColumn }));
  const download = films.download.value;
  const interrupted = download?.state === 'running' ? films.saved.value.get(download.id) : undefined;
  // By the generation and not by the root, which a server could change for one title and then watch for this choice.
  const continues =
    !again &&
    film?.generation === edition.generation &&
    quality.value === savedQuality &&
    film.resumeColumn > 0;
  return (
    <>
      <SelectField
        label="Quality"
        value={quality.value}
        options={qualities.map(({ name, chunkBytes }, at) => [
          at,
          `${name} · downloads ${formatSize(2 * columns * chunkBytes)}`,
        ])}
        onChange={(at) => {
          quality.value = at;
        }}
      />
      <p class="hint">
        {again && 'The servers may guess that this is the same film again, and why. '}
        {continues && 'What is saved plays at once, and the download starts over, to look like any other. '}
        Keep this tab open until the download ends, in {downloadTime(columns)}. Leaving sooner hints at the
        film’s length.
      </p>
      {interrupted && (
        <Notice
          tone="warning"
          icon={TriangleAlert}
          title={`This stops the download of ${isolate(nameOf(interrupted))}`}
        >
          {LEAVING_EARLY}
        </Notice>
      )}
      <ErrorText>{action.error}</ErrorText>
      <div class="actions">
        <Button
          look={again ? 'plain' : 'primary'}
          icon={again ? Download : Play}
          disabled={action.busy}
          onClick={() => action.run(() => start(0))}
        >
          {again ? 'Download again' : (resumeLabel(film) ?? 'Watch')}
        </Button>
        {continues && (
          <ConfirmedButton
            icon={Download}
            label="Fetch only the rest"
            title="Fetch only the rest?"
            confirm="Fetch the rest"
            onConfirm={() => start(film.resumeColumn)}
          >
            {STARTING_LATE} They can also tell that it is the film that you left before.
          </ConfirmedButton>
        )}
        {film && !again && <RemoveButton films={films} film={film} />}
      </div>
    </>
  );
}

function About({ title }: { readonly title: Title }): JSX.Element {
  return (
    <>
      {title.description && <p dir="auto">{title.description}</p>}
      <p class="hint">
        {formatTimer(durationOf(title))}
        {title.subtitles.length > 0 && ` · Subtitles: ${title.subtitles.map(isolate).join(', ')}`}
      </p>
    </>
  );
}

interface Props {
  readonly films: Films;
  readonly titleId: string;
  readonly part: number;
}

export function FilmDialog({ films, titleId, part: firstPart }: Props): JSX.Element | null {
  const part = useSignal(firstPart);
  const library = films.library.value;
  const edition = library?.status === 'open' ? library : undefined;
  const at = edition?.catalogue.titles.findIndex(({ id }) => id === titleId) ?? -1;
  const title = edition?.catalogue.titles[at];
  const film = films.saved.value.get(savedId(titleId, part.value));
  const shown = title ?? film;
  if (!shown) return null;
  const offered = edition !== undefined && title?.parts[part.value] !== undefined;
  const download = films.download.value;
  const arriving = download?.state === 'running' && download.id === film?.id;
  const playable = film !== undefined && (isWhole(film) || arriving || !offered);
  const fetch = offered && (
    <Fetch
      key={part.value}
      films={films}
      edition={edition}
      title={at}
      part={part.value}
      film={film}
      again={playable}
    />
  );
  return (
    <Dialog title={<bdi>{shown.name}</bdi>} onClose={closeDialog}>
      <Poster jpeg={shown.poster} />
      {title && <About title={title} />}
      {title && title.parts.length > 1 && (
        <SelectField
          label="Part"
          hint="Each part is a download of its own. Watching them back to back hints at a long film."
          value={part.value}
          options={title.parts.map(({ durationMs }, n) => [n, `Part ${n + 1} · ${formatTimer(durationMs)}`])}
          onChange={(n) => {
            part.value = n;
          }}
        />
      )}
      {playable && (
        <div class="actions">
          <Button look="primary" icon={Play} onClick={() => play(film.id)}>
            {resumeLabel(film) ?? 'Play'}
          </Button>
          <RemoveButton films={films} film={film} />
        </div>
      )}
      {playable && fetch ? (
        <details class="film-again">
          <summary>Another quality, or a fresh copy</summary>
          <div class="stack">{fetch}</div>
        </details>
      ) : (
        fetch
      )}
    </Dialog>
  );
}
