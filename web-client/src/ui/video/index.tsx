/** The Films screen: the library, or the film that is playing. */
import { signal } from '@preact/signals';
import { CircleAlert, RefreshCw } from 'lucide-preact';
import type { JSX } from 'preact';
import { useEffect } from 'preact/hooks';
import { Films } from '../../video/index.ts';
import { useSession } from '../context.ts';
import { messageOf } from '../kit/action.ts';
import { Button } from '../kit/controls.tsx';
import { Notice } from '../kit/notice.tsx';
import { Page } from '../kit/page.tsx';
import { DownloadCard } from './download-card.tsx';
import { FilmDialog } from './film-dialog.tsx';
import { Catalogue, SavedList } from './lists.tsx';
import { chosen, playing } from './place.ts';
import { Player } from './player.tsx';
import { OneOperatorWarning, PrivacyCard } from './privacy.tsx';
import './video.css';

/** Started when the screen is first opened, and kept from then on, so that a download outlasts the screen. */
const current = signal<Films | undefined>(undefined);
/** How the latest request for the library stands. It is absent before the first. */
const loading = signal<{ readonly busy: boolean; readonly error?: string } | undefined>(undefined);

function Shelves(): JSX.Element {
  const session = useSession();
  const load = async (): Promise<void> => {
    if (loading.peek()?.busy) return;
    loading.value = { busy: true };
    try {
      current.value ??= await Films.open(session.slot, () => session.access.ticket('video'));
      await current.value.refresh();
      loading.value = { busy: false };
    } catch (error) {
      loading.value = { busy: false, error: messageOf(error) };
    }
  };
  // Once only: a request on each return from the player would tell the coordinator when the film ended, or failed.
  useEffect(() => void (loading.peek() ?? load()), []);
  const films = current.value;
  const library = films?.library.value;
  const problem = films?.fault.value ?? loading.value?.error;
  const refresh = library && (
    <Button icon={RefreshCw} disabled={loading.value?.busy} onClick={load}>
      Refresh
    </Button>
  );
  return (
    <Page title="Films" actions={refresh}>
      {library?.status === 'open' && <OneOperatorWarning servers={library.servers} />}
      {problem && (
        <Notice
          tone="problem"
          icon={CircleAlert}
          title="The list of films can’t be fetched"
          action={<Button onClick={load}>Try again</Button>}
        >
          {problem}
        </Notice>
      )}
      {films && <DownloadCard films={films} named />}
      {films && <SavedList films={films} />}
      {library && <Catalogue library={library} />}
      {!library && !problem && <p role="status">Fetching the list of films…</p>}
      {library?.status === 'open' && <PrivacyCard servers={library.servers} />}
    </Page>
  );
}

export function FilmsScreen(): JSX.Element {
  const films = current.value;
  const choice = chosen.value;
  const shown = playing.value;
  const film = shown && films?.saved.value.get(shown.id);
  return (
    <>
      {films && film ? <Player key={shown} films={films} film={film} /> : <Shelves />}
      {films && choice && <FilmDialog key={choice} films={films} {...choice} />}
    </>
  );
}
