/** Recent and missed calls. */
import type { CallRecord } from '@sotto/shared/view';
import { ArrowDownLeft, ArrowUpRight } from 'lucide-preact';
import type { JSX } from 'preact';
import { useEffect } from 'preact/hooks';
import { findContact, findGroup, findParty, partyName, useSession } from '../context.ts';
import { formatMoment } from '../format.ts';
import { Button } from '../kit/controls.tsx';
import { Avatar } from '../kit/marks.tsx';
import { EmptyState, Page } from '../kit/page.tsx';
import { toastFailure } from '../kit/toast.tsx';
import { CallButton } from './call-button.tsx';
import { callOutcome } from './wording.ts';

function RecentCall({ record }: { readonly record: CallRecord }): JSX.Element {
  const state = useSession().state.value;
  const party = findParty(state, record.partyId);
  const name = partyName(state, record.partyId);
  const incoming = record.direction === 'incoming';
  const Arrow = incoming ? ArrowDownLeft : ArrowUpRight;
  return (
    <li>
      <Avatar
        name={name}
        echo={findContact(state, record.partyId)?.echo}
        group={findGroup(state, record.partyId) !== undefined}
      />
      <div class="two-lines">
        <bdi>{name}</bdi>
        <span>
          <span class={record.outcome === 'missed' ? 'missed' : undefined}>
            <Arrow size={15} aria-hidden="true" />
            <span class="visually-hidden">{incoming ? 'Incoming. ' : 'Outgoing. '}</span>
            {callOutcome(record)}
          </span>
          {' · '}
          <time dateTime={new Date(record.startedAtMs).toISOString()}>
            {formatMoment(record.startedAtMs)}
          </time>
        </span>
      </div>
      {party && <CallButton party={party} verb={incoming ? 'Call back' : 'Call again'} />}
    </li>
  );
}

export function RecentScreen(): JSX.Element {
  const session = useSession();
  const { history, unseenMissed } = session.state.value;
  // A call missed while this screen is in a background tab has not been seen.
  useEffect(() => {
    if (unseenMissed === 0) return undefined;
    const markSeen = (): void => {
      if (!document.hidden) toastFailure(session.markHistorySeen());
    };
    markSeen();
    document.addEventListener('visibilitychange', markSeen);
    return () => document.removeEventListener('visibilitychange', markSeen);
  }, [session, unseenMissed]);
  return (
    <Page
      title="Recent"
      actions={
        history.length > 0 && <Button onClick={() => toastFailure(session.clearHistory())}>Clear list</Button>
      }
    >
      {history.length === 0 ? (
        <EmptyState title="No calls yet">
          <p>
            Call someone from Contacts. Your calls will be listed here for a week, and nowhere but in this
            browser.
          </p>
        </EmptyState>
      ) : (
        <ul class="rows" aria-label="Recent calls">
          {history.map((record) => (
            <RecentCall key={`${record.startedAtMs} ${record.partyId}`} record={record} />
          ))}
        </ul>
      )}
    </Page>
  );
}
