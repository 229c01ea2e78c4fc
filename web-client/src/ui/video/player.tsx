/** The player. Pausing, seeking and volume are the browser's own controls, which work by keyboard and in full screen. */
import { useSignal } from '@preact/signals';
import { CHUNK_MS } from '@sotto/shared/video/catalogue';
import { ArrowLeft, Maximize, SkipForward, SlidersHorizontal } from 'lucide-preact';
import type { JSX } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { type Films, Playback, type Reel, type SavedFilm, SOUND } from '../../video/index.ts';
import { messageOf } from '../kit/action.ts';
import { Button } from '../kit/controls.tsx';
import { SelectField } from '../kit/fields.tsx';
import { ErrorText } from '../kit/notice.tsx';
import { Page } from '../kit/page.tsx';
import { DownloadCard } from './download-card.tsx';
import { Obstacles } from './obstacles.tsx';
import { choose, leavePlayer, subtitleChoice } from './place.ts';
import { OneOperatorWarning } from './privacy.tsx';
import { nameOf } from './wording.ts';

/** Which stretches of the film are on this device, under the browser's own timeline. */
function Arrived({
  columns,
  durationMs,
}: {
  readonly columns: Uint8Array;
  readonly durationMs: number;
}): JSX.Element {
  const length = Math.ceil(durationMs / CHUNK_MS);
  let [path, sound] = ['', 0];
  for (let start = columns.indexOf(SOUND); start >= 0 && start < length; ) {
    let end = start;
    while (end < length && columns[end] === SOUND) end++;
    path += `M${start} 0H${end}V1H${start}Z`;
    sound += end - start;
    start = columns.indexOf(SOUND, end);
  }
  return (
    <svg class="film-arrived" role="img" viewBox={`0 0 ${length} 1`} preserveAspectRatio="none">
      <title>{`${Math.floor((100 * sound) / length)}% of the film is on this device`}</title>
      <path d={path} />
    </svg>
  );
}

/** Follows the element's own subtitle menu too. */
function Subtitles({ video }: { readonly video: HTMLVideoElement }): JSX.Element | null {
  const labels = useSignal<readonly string[]>([]);
  const show = (label: string): void => {
    subtitleChoice.value = label;
    for (const track of video.textTracks) track.mode = track.label === label ? 'showing' : 'hidden';
  };
  useLayoutEffect(() => {
    const tracks = video.textTracks;
    tracks.onaddtrack = (): void => {
      labels.value = [...tracks].map((track) => track.label);
      show(subtitleChoice.peek());
    };
    tracks.onchange = (): void => {
      subtitleChoice.value = [...tracks].find((track) => track.mode === 'showing')?.label ?? '';
    };
    labels.value = [...tracks].map((track) => track.label);
  }, [video]);
  if (labels.value.length === 0) return null;
  return (
    <SelectField
      label="Subtitles"
      options={[...['Off', ...labels.value].entries()]}
      value={labels.value.indexOf(subtitleChoice.value) + 1}
      onChange={(at) => show(labels.value[at - 1] ?? '')}
    />
  );
}

export function Player({ films, film }: { readonly films: Films; readonly film: SavedFilm }): JSX.Element {
  const element = useRef<HTMLVideoElement>(null);
  const running = useSignal<{ video: HTMLVideoElement; reel: Reel; playback: Playback } | undefined>(
    undefined,
  );
  const failure = useSignal<string | undefined>(undefined);
  useLayoutEffect(() => {
    const video = element.current as HTMLVideoElement;
    const leaving = new AbortController();
    const note = ({ type }: Pick<Event, 'type'>): void => {
      if (video.readyState === video.HAVE_NOTHING) return;
      films.watched(film.id, video.ended ? 0 : video.currentTime * 1000, type !== 'timeupdate');
    };
    for (const type of ['timeupdate', 'seeking', 'pause', 'ended'])
      video.addEventListener(type, note, { signal: leaving.signal });
    films.reel(film).then(
      (reel) => {
        if (!leaving.signal.aborted)
          running.value = { video, reel, playback: new Playback(video, reel, film.positionMs) };
      },
      (error: unknown) => {
        failure.value = messageOf(error);
      },
    );
    video.focus({ preventScroll: true });
    return () => {
      note({ type: 'pause' });
      leaving.abort();
      running.peek()?.playback.close();
    };
  }, []);

  const { video, reel, playback } = running.value ?? {};
  const library = films.library.value;
  const seek = (ms: number): void => {
    if (video) video.currentTime = ms / 1000;
  };
  const back = (
    <Button icon={ArrowLeft} onClick={leavePlayer}>
      All films
    </Button>
  );
  return (
    <Page title={<bdi>{nameOf(film)}</bdi>} actions={back}>
      <div class="film-screen">
        {/* biome-ignore lint/a11y/useMediaCaption: the tracks come inside the stream, and are added by script. */}
        <video
          ref={element}
          controls
          playsInline
          disableRemotePlayback
          controlsList="nodownload"
          aria-label={nameOf(film)}
        />
        {reel && <Arrived columns={reel.columns.value} durationMs={film.durationMs} />}
        <p class="live" role="status">
          {playback?.obstacle.value === 'absent' && 'Waiting for the download…'}
        </p>
      </div>
      <ErrorText>{failure.value ?? films.fault.value}</ErrorText>
      {reel && playback && (
        <Obstacles films={films} film={film} playback={playback} columns={reel.columns.value} seek={seek} />
      )}
      <div class="actions film-controls">
        {video && <Subtitles video={video} />}
        {document.fullscreenEnabled && (
          <Button icon={Maximize} onClick={() => void video?.requestFullscreen().catch(() => {})}>
            Full screen
          </Button>
        )}
        <Button
          icon={SlidersHorizontal}
          label={`Quality: ${film.quality}`}
          onClick={() => choose(film.titleId, film.part)}
        >
          {film.quality}
        </Button>
        {film.part + 1 < film.parts && (
          <Button icon={SkipForward} onClick={() => choose(film.titleId, film.part + 1)}>
            Next part
          </Button>
        )}
      </div>
      <DownloadCard films={films} named={films.download.value?.id !== film.id} />
      {library?.status === 'open' && <OneOperatorWarning servers={library.servers} />}
    </Page>
  );
}
