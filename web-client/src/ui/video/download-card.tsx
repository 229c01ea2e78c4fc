/** How the download stands, and the one way to stop it. */
import { CircleStop, CloudOff } from 'lucide-preact';
import type { JSX } from 'preact';
import type { Download, Films } from '../../video/index.ts';
import { ConfirmedButton } from '../kit/dialog.tsx';
import { Notice } from '../kit/notice.tsx';
import { downloadTime, LEAVING_EARLY, nameOf } from './wording.ts';

function Silence({
  download,
  origins,
}: {
  readonly download: Download;
  readonly origins: readonly string[];
}): JSX.Element | null {
  const silent = origins.filter((_, server) => download.silent[server]);
  if (silent.length === 0) return null;
  return (
    <Notice
      tone="problem"
      icon={CloudOff}
      title={silent.length > 1 ? 'Neither film server is answering' : 'A film server isn’t answering'}
    >
      {silent.map((origin, n) => (
        <span key={origin}>
          {n > 0 && ' and '}
          {/* Where its certificate is self-signed, this is how to accept it. */}
          <a href={origin} target="_blank" rel="noreferrer">
            {origin}
          </a>
        </span>
      ))}{' '}
      can’t be reached.{' '}
      {download.state === 'running'
        ? 'What has arrived still plays, and Sotto keeps asking for the rest. A connection that is too slow for this quality looks the same.'
        : 'Sotto has stopped asking. Choose the film again later.'}
    </Notice>
  );
}

/** `named`: it stands where the film's name doesn't show already. */
export function DownloadCard({
  films,
  named,
}: {
  readonly films: Films;
  readonly named: boolean;
}): JSX.Element | null {
  const download = films.download.value;
  const library = films.library.value;
  const film = films.saved.value.get(download?.id ?? '');
  if (!download || !film || download.state === 'stopped' || download.state === 'complete') return null;
  return (
    <>
      {library?.status === 'open' && <Silence download={download} origins={library.servers.origins} />}
      {download.state === 'running' && (
        <section class="card film-download" aria-label="Download">
          <div>
            <strong>Downloading{named && <bdi> {nameOf(film)}</bdi>}</strong>
            <meter class="level" aria-label="Downloaded" max={download.total} value={download.received} />
            <p class="hint">
              Keep this tab open for {downloadTime(download.total - download.received)} more, even if the film
              ends.
            </p>
          </div>
          <ConfirmedButton
            icon={CircleStop}
            label="Stop"
            title="Stop the download?"
            confirm="Stop it"
            onConfirm={() => films.stop()}
          >
            {LEAVING_EARLY} What has arrived stays on this device.
          </ConfirmedButton>
        </section>
      )}
    </>
  );
}
