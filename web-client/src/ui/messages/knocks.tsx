/** Strangers who are knocking, and the user's own knocks that nobody has accepted. */
import type { KnockView } from '@sotto/shared/messages/view';
import { Hourglass, X } from 'lucide-preact';
import type { JSX } from 'preact';
import { protectStorage } from '../../shell/persistence.ts';
import { useSession } from '../context.ts';
import { formatMoment, isolate } from '../format.ts';
import { Button } from '../kit/controls.tsx';
import { rescueFocus } from '../kit/focus.ts';
import { Avatar } from '../kit/marks.tsx';
import { toast, toastFailure } from '../kit/toast.tsx';

const ANSWERS = [
  ['block', 'Block', 'quiet', 'is blocked. You can undo that in Settings'],
  ['ignore', 'Ignore', 'plain', 'won’t be told'],
  ['accept', 'Accept', 'primary', 'is now a contact'],
] as const;

function KnockRow({ knock: { id, name, note, timeMs } }: { readonly knock: KnockView }): JSX.Element {
  const { messages } = useSession();
  const give = async (answer: (typeof ANSWERS)[number][0], outcome: string): Promise<void> => {
    if (answer === 'accept') protectStorage();
    await messages.answerKnock(id, answer);
    toast(`${isolate(name)} ${outcome}.`);
    rescueFocus();
  };
  return (
    <li class="knock">
      <Avatar name={name} />
      <div class="two-lines">
        <bdi>{name}</bdi>
        {note && <q dir="auto">{note}</q>}
        <time>{formatMoment(timeMs)}</time>
      </div>
      <div class="actions">
        {ANSWERS.map(([answer, verb, look, outcome]) => (
          <Button
            key={answer}
            look={look}
            label={`${verb} ${name}`}
            onClick={() => toastFailure(give(answer, outcome))}
          >
            {verb}
          </Button>
        ))}
      </div>
    </li>
  );
}

export function Knocks(): JSX.Element | null {
  const knocks = useSession().state.value.messaging?.knocks ?? [];
  if (knocks.length === 0) return null;
  return (
    <section class="stack">
      <h2 class="caption">Knocking</h2>
      <ul class="rows" aria-label="Knocks">
        {knocks.map((knock) => (
          <KnockRow key={knock.id} knock={knock} />
        ))}
      </ul>
      <p class="hint">Anyone can give any name. To them, Ignore and Block look like no answer.</p>
    </section>
  );
}

export function OwnKnocks(): JSX.Element | null {
  const session = useSession();
  const knocking = session.state.value.messaging?.knocking ?? [];
  if (knocking.length === 0) return null;
  return (
    <section class="stack">
      <h2 class="caption">You knocked</h2>
      <ul class="rows" aria-label="Your knocks">
        {knocking.map(({ id, handle, name }) => (
          <li key={id}>
            <span class="avatar vacant" aria-hidden="true">
              <Hourglass size={18} />
            </span>
            <div class="two-lines">
              <bdi>{name}</bdi>
              <span>
                <bdi>{handle}</bdi> · They join your contacts if they accept
              </span>
            </div>
            <Button
              look="quiet"
              icon={X}
              label={`Stop knocking for ${name}`}
              onClick={() => toastFailure(session.messages.cancelKnock(id))}
            />
          </li>
        ))}
      </ul>
    </section>
  );
}
