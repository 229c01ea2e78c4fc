/** The screen on which the user finds people they know by number or mail address, and chooses to be found. */
import { ArrowLeft, KeyRound } from 'lucide-preact';
import type { JSX } from 'preact';
import { useEffect } from 'preact/hooks';
import { screen, useSession } from '../context.ts';
import { useAction } from '../kit/action.ts';
import { Button } from '../kit/controls.tsx';
import { rescueFocus } from '../kit/focus.ts';
import { ErrorText, Notice } from '../kit/notice.tsx';
import { Page } from '../kit/page.tsx';
import { FindableCard } from './findable-card.tsx';
import { useFinder } from './finder.ts';
import { Matches } from './matches.tsx';
import { RegionField, SearchCard } from './search-card.tsx';
import './discovery.css';

function NoLookups({ canVerify }: { readonly canVerify: boolean }): JSX.Element {
  return (
    <Notice
      tone="calm"
      icon={KeyRound}
      title={
        canVerify ? 'Confirm your own number or address first' : 'You can’t look for people on this server'
      }
    >
      {canVerify
        ? 'That keeps strangers from trying every number. You can do it below, and still choose not to be found.'
        : 'Only people whom it has invited or listed can. Ask whoever runs it, or send an invite from Contacts.'}
    </Notice>
  );
}

export function DiscoveryScreen(): JSX.Element {
  const finder = useFinder();
  const { bound } = useSession().state.value;
  const opening = useAction();
  const open = (): void => opening.run(() => finder.open());
  useEffect(rescueFocus, []);
  useEffect(() => {
    if (bound) open();
  }, [bound, finder]);
  const back = (): void => {
    screen.value = 'contacts';
  };
  const [status, verification, findings] = [
    finder.status.value,
    finder.verification.value,
    finder.findings.value,
  ];
  return (
    <Page
      title="People you know"
      actions={
        <Button icon={ArrowLeft} onClick={back}>
          Back to Contacts
        </Button>
      }
    >
      <p class="lead">
        See who in your address book is here. The server learns neither who is in it nor who matched.
      </p>
      {opening.error && (
        <div class="setting">
          <ErrorText>{opening.error}</ErrorText>
          <Button onClick={open}>Try again</Button>
        </div>
      )}
      {status && verification ? (
        <>
          {status.standing === 'none' ? (
            <NoLookups canVerify={verification.kinds.length > 0} />
          ) : (
            <SearchCard quota={status.quota} />
          )}
          {findings && <Matches findings={findings} />}
          <FindableCard {...verification} />
          {status.standing === 'none' && verification.kinds.includes('phone') && <RegionField />}
        </>
      ) : (
        !opening.error && (
          <p role="status">{bound ? 'Asking the server…' : 'Go online to look for people.'}</p>
        )
      )}
    </Page>
  );
}
