/** Says why a film stands still or has holes, and what the user can do. Nothing here acts by itself. */
import { firstColumnAt } from '@sotto/shared/video/stream';
import { CircleAlert, FastForward, HardDrive, Hourglass } from 'lucide-preact';
import type { JSX } from 'preact';
import {
  CORRUPT,
  type Films,
  type Obstacle,
  type Playback,
  RUN_UP_MS,
  type SavedFilm,
  UNSAVED,
} from '../../video/index.ts';
import { Button } from '../kit/controls.tsx';
import { ConfirmedButton } from '../kit/dialog.tsx';
import { Notice } from '../kit/notice.tsx';
import { choose } from './place.ts';
import { downloadTime, STARTING_LATE } from './wording.ts';

/** A download that is nearer than this gets there about as soon as a new one would. */
const NEAR_COLUMNS = 8;
const STAY = 'Let the download finish all the same: stopping now could tell the servers which film this is.';

const FINAL: Partial<Record<Obstacle, readonly [title: string, advice: string]>> = {
  'wrong-key': [
    'The server sent the wrong key',
    'The film can’t be played without the right one. Try again later.',
  ],
  unsupported: [
    'This browser can’t play protected films',
    'It needs H.264, AAC and Clear Key. Try Chrome or Firefox.',
  ],
  version: ['Another version of Sotto made this film', 'Reload the page, or tell whoever runs the server.'],
  unplayable: [
    'This film can’t be played',
    'Open it again. If that doesn’t help, tell whoever runs the server.',
  ],
};

interface Props {
  readonly films: Films;
  readonly film: SavedFilm;
  readonly playback: Playback;
  readonly columns: Uint8Array;
  readonly seek: (ms: number) => void;
}

function Absence({ films, film }: Pick<Props, 'films' | 'film'>): JSX.Element | null {
  const download = films.download.value;
  if (download?.id !== film.id || download.state === 'stopped' || download.state === 'incomplete') {
    return (
      <Notice
        tone="calm"
        icon={Hourglass}
        title="This part isn’t on this device"
        action={<Button onClick={() => choose(film.titleId, film.part)}>Download…</Button>}
      />
    );
  }
  const wanted = firstColumnAt(Math.max(0, film.positionMs - RUN_UP_MS));
  const distance = wanted - download.fromColumn - download.received;
  const passed = wanted < download.fromColumn;
  if (!passed && distance < NEAR_COLUMNS) return null;
  const jump = (
    <ConfirmedButton
      icon={FastForward}
      label="Download from here"
      title="Download from here?"
      confirm="Move the download"
      onConfirm={() => films.jump(wanted)}
    >
      {STARTING_LATE}
    </ConfirmedButton>
  );
  return (
    <Notice tone="calm" icon={Hourglass} title="This part hasn’t arrived" action={jump}>
      {passed
        ? 'The download began after it.'
        : `The download gets here in about ${downloadTime(distance)}. Waiting tells the servers nothing.`}
    </Notice>
  );
}

export function Obstacles({ films, film, playback, columns, seek }: Props): JSX.Element {
  const obstacle = playback.obstacle.value;
  const download = films.download.value;
  const stay = download?.id === film.id && download.state === 'running' && ` ${STAY}`;
  const [title, advice] = (obstacle && FINAL[obstacle]) ?? [];
  const onward = obstacle === 'damaged' ? playback.afterDamageMs : undefined;
  const skip = onward !== undefined && <Button onClick={() => seek(onward)}>Skip the gap</Button>;
  const unsaved = columns.includes(UNSAVED);
  return (
    <>
      {title && (
        <Notice tone="problem" icon={CircleAlert} title={title}>
          {advice}
          {stay}
        </Notice>
      )}
      {obstacle === 'absent' && <Absence films={films} film={film} />}
      {unsaved && (
        <Notice tone="problem" icon={HardDrive} title="This device is out of space" action={skip}>
          Some of the film couldn’t be saved. Free some space, and download it again later.{stay}
        </Notice>
      )}
      {/* For padding as for film, or whether the user reacts would tell a server where the film ends. */}
      {columns.includes(CORRUPT) && (
        <Notice
          tone="warning"
          icon={CircleAlert}
          title="Some of this download is damaged"
          action={!unsaved && skip}
        >
          A piece failed its check and won’t be played, so the film may have a gap.{stay}
        </Notice>
      )}
    </>
  );
}
