/** Who is here, and the button that knocks. */
import { useSignal } from '@preact/signals';
import type { Match } from '@sotto/shared/discovery/view';
import { Hourglass, ShieldQuestion } from 'lucide-preact';
import type { JSX } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import type { Session } from '../../session/types.ts';
import { protectStorage } from '../../shell/persistence.ts';
import { useSession } from '../context.ts';
import { counted, formatCount, isolate } from '../format.ts';
import { useAction } from '../kit/action.ts';
import { Button } from '../kit/controls.tsx';
import { Avatar } from '../kit/marks.tsx';
import { ErrorText, Notice } from '../kit/notice.tsx';
import { EmptyState } from '../kit/page.tsx';
import type { Findings } from './finder.ts';
import { Paged } from './paged.tsx';

type Holder = Awaited<ReturnType<Session['messages']['findMatch']>> | 'unread';

function standingOf(holder: Holder, knocked: boolean): string {
  if (holder === undefined) return 'Listed, but takes no knocks yet';
  if (holder !== 'unread' && holder.own) return 'This is you';
  if (holder !== 'unread' && holder.knownAs !== undefined) return `Your contact ${isolate(holder.knownAs)}`;
  if (knocked) return 'You knocked. They join your contacts if they accept';
  return holder === 'unread' ? 'Not verified' : `Not verified. Goes by ${isolate(holder.name)}`;
}

function MatchRow({ match, name }: { readonly match: Match; readonly name: string }): JSX.Element {
  const { messages, state } = useSession();
  const { identifier, cardSecret } = match;
  const holder = useSignal<Holder>('unread');
  const action = useAction();
  const knocked =
    state.value.messaging?.knocking.some((knock) => knock.match && knock.handle === identifier) ?? false;
  const contacts = state.value.contacts.length;
  // Cards take the place of cover reads, so the server sees nothing of this. A new contact may be this very person.
  useEffect(() => {
    messages.findMatch(cardSecret).then(
      (found) => {
        holder.value = found;
      },
      // Knocking reads the card itself, and says what went wrong.
      () => undefined,
    );
  }, [messages, cardSecret, holder, contacts]);
  const found = holder.value;
  const open = !knocked && (found === 'unread' || (found && !found.own && found.knownAs === undefined));
  const knock = (): Promise<void> => {
    protectStorage();
    return messages.knockAtMatch(cardSecret, identifier, '');
  };
  return (
    <li class="match">
      <Avatar name={name || identifier.replace('+', '')} />
      <div class="two-lines">
        <bdi>{name || identifier}</bdi>
        {name && <bdi class="hint">{identifier}</bdi>}
        <span role="status">
          {action.busy ? 'Knocking. Keep Sotto open for a minute or so' : standingOf(found, knocked)}
        </span>
      </div>
      {open && (
        <Button
          label={`Knock for ${name || identifier}`}
          disabled={action.busy}
          onClick={() => action.run(knock)}
        >
          Knock
        </Button>
      )}
      <ErrorText>{action.error}</ErrorText>
    </li>
  );
}

export function Matches({ findings }: { readonly findings: Findings }): JSX.Element {
  const { matches, names, unchecked, shortfall, spent } = findings;
  const section = useRef<HTMLElement>(null);
  useEffect(() => section.current?.scrollIntoView({ block: 'nearest' }), []);
  return (
    <section class="stack" ref={section}>
      <h2 class="caption">Who is here</h2>
      <p class="hint" role="status">
        Found {formatCount(matches.length)} of {formatCount(names.size - unchecked.length)}. That used{' '}
        {spent === 0 ? 'no lookups' : counted(spent, 'lookup')}.
      </p>
      {shortfall && (
        <Notice tone="warning" icon={Hourglass} title={`${formatCount(unchecked.length)} not checked yet`}>
          {shortfall}
        </Notice>
      )}
      {matches.length === 0 ? (
        <EmptyState title="Nobody yet">
          <p>
            People show here only if they have chosen to be found. You can always send an invite from
            Contacts.
          </p>
        </EmptyState>
      ) : (
        <>
          <Notice tone="calm" icon={ShieldQuestion} title="A match is not proof">
            The server could list an impostor, and would learn of you if you knocked there. Compare safety
            numbers once they accept.
          </Notice>
          <Paged
            label="Matches"
            items={matches}
            row={(match) => (
              <MatchRow key={match.identifier} match={match} name={names.get(match.identifier) ?? ''} />
            )}
          />
        </>
      )}
    </section>
  );
}
