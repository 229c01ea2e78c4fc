/** Keys, the filter and topics, and the copies that the server holds. */
import { CANDIDATES } from '@sotto/shared/mail/filter/model';
import { Eraser } from 'lucide-preact';
import type { JSX } from 'preact';
import { mailActions } from '../../mail/index.ts';
import type { MailView } from '../../mail/types.ts';
import { counted, formatSize } from '../format.ts';
import { SwitchRow } from '../kit/controls.tsx';
import { ConfirmedButton } from '../kit/dialog.tsx';
import { Card } from '../kit/page.tsx';
import { toastFailure } from '../kit/toast.tsx';
import { CorrespondentsCard, KeyChange } from './correspondents.tsx';
import { OwnKeyCard } from './own-key.tsx';
import { PaneFrame } from './pane-frame.tsx';

const TOPICS = 'Let my provider learn each mail’s topic';

function FilterCard({ view: { filter, topicsOn } }: { readonly view: MailView }): JSX.Element {
  const topics = filter?.topics;
  return (
    <Card title="Spam and topics">
      <p>
        {filter?.spam === false
          ? 'There is no spam filter until whoever runs this server sets one up.'
          : 'This browser and your provider check each mail for spam together. Your provider learns neither what it says nor whether it is spam.'}
      </p>
      {(topics || topicsOn) && (
        <SwitchRow
          label={TOPICS}
          on={topicsOn}
          onChange={(on) => toastFailure(mailActions().setTopics(on))}
        />
      )}
      {filter && (
        <p class="hint">
          {topics
            ? `For each new mail it would learn one of its ${counted(topics.count, 'topic')}, which it could use for advertising. Under the mail you see the ${Math.min(CANDIDATES, topics.count)} that it could have been. Switching this on downloads ${formatSize(topics.downloadBytes)}.`
            : 'This server doesn’t ask for your mail’s topics.'}
        </p>
      )}
    </Card>
  );
}

function ServerCard({ view: { account } }: { readonly view: MailView }): JSX.Element {
  return (
    <Card title="Copies on the server">
      <p>
        {account && `They take ${formatSize(account.usedBytes)} of your ${formatSize(account.quotaBytes)}. `}
        Deleting a mail leaves its copy there, or your provider would learn which mail you don’t want. You can
        clear them all at once.
      </p>
      <div class="actions">
        <ConfirmedButton
          icon={Eraser}
          label="Clear the server"
          title="Clear the server’s copies?"
          confirm="Clear them"
          onConfirm={() => mailActions().clearServer()}
        >
          Your mail will then be only in this browser, and in exports that you make. Mail that hasn’t been
          fetched yet stays.
        </ConfirmedButton>
      </div>
    </Card>
  );
}

export function MailSettings({ view }: { readonly view: MailView }): JSX.Element {
  return (
    <PaneFrame title="Keys and mail settings">
      {view.correspondents.map(
        (person) => person.offered && <KeyChange key={person.address} person={person} />,
      )}
      <OwnKeyCard view={view} />
      <CorrespondentsCard view={view} />
      <FilterCard view={view} />
      <ServerCard view={view} />
    </PaneFrame>
  );
}
